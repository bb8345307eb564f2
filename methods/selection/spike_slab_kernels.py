"""A Markov chain over which terms are in a sparse regression, on a scale where the noise is 1.

A slope's prior, the slab, has a `variance` and a `separation`: it is an even mixture of two normals
whose centres are that many of its standard deviations either side of zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.compiled import kernel
from fanfold.methods.selection.noise_kernels import update_latents, update_outliers

# Effects are expected to be about this many standard errors, and may or may not be of like size.
EFFECT = 5.0
SEPARATIONS = (0.0, 0.85, 0.95)
SWEEPS_PER_DRAW = 4


class Model(NamedTuple):
    columns: Floats
    starts: Ints
    shares: Floats
    log_priors: Floats
    families: Ints
    periods: Ints
    """A power of two for each term: it is reconsidered once in this many sweeps."""
    inflation: Floats
    """For each term, the factor by which dependent rows raise the variance of its slopes."""
    rivals: Ints
    labels: Ints
    """Empty if the latents are the outcome itself."""
    nuisance: Floats
    """Orthonormal columns that are always in the model. Their slopes follow the terms' own."""
    nuisance_variances: Floats
    lost_freedom: int
    """The number of other columns that were taken out of the outcome beforehand."""
    largest_variance: float


class State(NamedTuple):
    latents: Floats
    residuals: Floats
    offsets: Floats
    bounds: Floats
    slopes: Floats
    included: Mask
    urn: Floats
    """For each family of terms, its prior weight plus the number included."""


@kernel(error_model="numpy")
def run_chain(model: Model, state: State, history: Mask, generator: np.random.Generator) -> None:
    """Fills `history` with draws of the terms included."""
    latents, residuals, offsets, bounds, slopes, included, _ = state
    slab = (EFFECT**2, 0.0)
    for sweep in range(SWEEPS_PER_DRAW * len(history)):
        _update_terms(model, state, slab, sweep, generator)
        for term in range(len(included)):
            history[sweep // SWEEPS_PER_DRAW, term] = included[term]

        variance = slab[0] * math.exp(0.5 * generator.standard_normal())
        offer = (variance, SEPARATIONS[int(generator.random() * len(SEPARATIONS))])
        gain = _log_slab(model, state, offer) - _log_slab(model, state, slab)
        gain += _log_prior(model, variance) - _log_prior(model, slab[0])
        if generator.random() < math.exp(gain):
            slab = offer

        # One factor for everything (Liu and Sabatti 2000) draws the level of the noise.
        squares = _update_nuisance(model, state, generator)
        freedom = len(latents) * (len(model.nuisance) - model.lost_freedom)
        scale = update_outliers(residuals, offsets, squares, freedom, generator)
        variance = slab[0] * scale**2
        if generator.random() < math.exp(_log_prior(model, variance) - _log_prior(model, slab[0])):
            slab = (variance, slab[1])
            for row in range(len(bounds)):
                bounds[row] *= scale
            for output in range(len(latents)):
                for row in range(latents.shape[1]):
                    latents[output, row] *= scale
                    residuals[output, row] *= scale
                    offsets[output, row] *= scale
                for column in range(len(slopes)):
                    slopes[column, output] *= scale
        update_latents(model.labels, bounds, latents, residuals, generator)


# Only the chain calls these, so they need no wrappers for Python, which are slow to compile.
@register_jitable(fastmath={"reassoc", "contract"}, error_model="numpy")
def _update_terms(
    model: Model,
    state: State,
    slab: tuple[float, float],
    sweep: int,
    generator: np.random.Generator,
) -> None:
    """Redraws terms given the rest: each in or out, then one or the other of two rivals."""
    columns, starts, shares, log_priors, families, periods, inflation, rivals = model[:8]
    _, residuals, _, _, slopes, included, urn = state
    for step in range(len(included) + len(rivals) // SWEEPS_PER_DRAW + 1):
        # The choice is between `held` and `offered`, where −1 is no term at all.
        held = offered = -1
        due = True
        if step < len(included):
            due = (step + sweep) & (periods[step] - 1) == 0
            if included[step]:
                held = step
            elif due:
                offered = step
        else:
            pair = (step - len(included)) * SWEEPS_PER_DRAW + sweep % SWEEPS_PER_DRAW
            if pair < len(rivals) and included[rivals[pair, 0]] != included[rivals[pair, 1]]:
                first = 0 if included[rivals[pair, 0]] else 1
                held, offered = rivals[pair, first], rivals[pair, 1 - first]
        if held < 0 and offered < 0:
            continue
        if held >= 0:
            _shift(columns, starts[held], starts[held + 1], slopes, residuals, 1.0)
            included[held] = False
            urn[families[held]] -= 1

        # Rivals share the larger inflation, so that the error in it favours neither.
        log_odds, noise = 0.0, inflation[max(held, offered)]
        if min(held, offered) >= 0:
            noise = max(noise, inflation[min(held, offered)])
        for term, sign in ((offered, 1.0), (held, -1.0)):
            if term >= 0:
                log_odds += sign * (log_priors[term] + math.log(urn[families[term]]))
                for column in range(starts[term], starts[term + 1]):
                    for output in range(len(residuals)):
                        slope = np.float32(0)
                        for row in range(columns.shape[1]):
                            slope += columns[column, row] * residuals[output, row]
                        slopes[column, output] = slope
                        log_odds += sign * slope**2 / (2 * noise)
        # The slab's density can only lower these odds, so most offers are refused without it.
        surprise = generator.standard_exponential()
        if held < 0 and log_odds < -surprise:
            continue
        for term, sign in ((offered, 1.0), (held, -1.0)):
            for column in range(starts[term], starts[term + 1] if term >= 0 else 0):
                centre, spread = _component(slab, shares[column], len(residuals))
                for output in range(len(residuals)):
                    score, middle = (
                        slopes[column, output] / math.sqrt(noise),
                        centre / math.sqrt(noise),
                    )
                    log_odds += sign * _log_mixture(score, middle, 1 + spread / noise)
        chosen = offered if due and 1 + math.exp(-log_odds) < math.exp(surprise) else held
        if chosen < 0:
            continue
        for column in range(starts[chosen], starts[chosen + 1]):
            centre, spread = _component(slab, shares[column], len(residuals))
            for output in range(len(residuals)):
                slope = slopes[column, output]
                positive = (
                    generator.random() * (1 + math.exp(-2 * slope * centre / (1 + spread))) < 1
                )
                mean = (spread * slope + (centre if positive else -centre)) / (1 + spread)
                error = math.sqrt(spread / (1 + spread)) * generator.standard_normal()
                slopes[column, output] = mean + error
        _shift(columns, starts[chosen], starts[chosen + 1], slopes, residuals, -1.0)
        included[chosen] = True
        urn[families[chosen]] += 1


@register_jitable(fastmath={"reassoc", "contract"}, error_model="numpy")
def _update_nuisance(model: Model, state: State, generator: np.random.Generator) -> float:
    """Redraws the nuisances' slopes. Returns the sum of their squares over their variances."""
    residuals, slopes, squares = state.residuals, state.slopes, 0.0
    for column in range(len(model.nuisance)):
        variance, place = model.nuisance_variances[column], len(model.columns) + column
        kept = variance / (1 + variance)
        for output in range(len(residuals)):
            old = slopes[place, output]
            new = old
            for row in range(residuals.shape[1]):
                new += model.nuisance[column, row] * residuals[output, row]
            new = kept * new + math.sqrt(kept) * generator.standard_normal()
            for row in range(residuals.shape[1]):
                residuals[output, row] += np.float32(old - new) * model.nuisance[column, row]
            slopes[place, output] = new
            squares += new**2 / variance
    return squares


@register_jitable
def _shift(
    columns: Floats, start: int, stop: int, slopes: Floats, residuals: Floats, sign: float
) -> None:
    for column in range(start, stop):
        for output in range(len(residuals)):
            slope = np.float32(sign * slopes[column, output])
            for row in range(columns.shape[1]):
                residuals[output, row] += slope * columns[column, row]


@register_jitable
def _component(slab: tuple[float, float], share: float, outputs: int) -> tuple[float, float]:
    """The centre and variance of a column's slab. Only a term with one slope has two humps."""
    separation = slab[1] if share == 1 and outputs == 1 else 0.0
    return separation * math.sqrt(slab[0]), slab[0] * share * (1 - separation**2)


@register_jitable
def _log_mixture(value: float, centre: float, variance: float) -> float:
    """The log density, less a constant, of an even mixture of normals at ±`centre`."""
    far_side = math.exp(-2 * abs(value) * centre / variance) if centre else 1.0
    return (
        math.log((1 + far_side) ** 2 / (4 * variance)) - (abs(value) - centre) ** 2 / variance
    ) / 2


@register_jitable
def _log_slab(model: Model, state: State, slab: tuple[float, float]) -> float:
    total = 0.0
    for term in range(len(state.included)):
        if state.included[term]:
            for column in range(model.starts[term], model.starts[term + 1]):
                centre, spread = _component(slab, model.shares[column], len(state.latents))
                for output in range(len(state.latents)):
                    total += _log_mixture(state.slopes[column, output], centre, spread)
    return total


@register_jitable
def _log_prior(model: Model, variance: float) -> float:
    """Of the slab's log variance: a scaled inverse χ² on one degree of freedom."""
    if variance > model.largest_variance:
        return -np.inf
    return -(math.log(variance) + EFFECT**2 / variance) / 2

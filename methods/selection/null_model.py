"""The model with no features, against which every feature is tested.

It holds the covariates, the batch and the depth, and the dependence between a subject's rows.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes.losses import Response
from fanfold.methods.outcomes.outcome import Latent
from fanfold.methods.preparation.adjustment import adjustment_columns
from fanfold.methods.selection.basis import Basis, expand, normalised, rank_shares, spanning
from fanfold.methods.selection.basis_kernels import REDUNDANT
from fanfold.methods.selection.independent_rows import IndependentRows, independent_rows
from fanfold.methods.selection.serial_correlation import DesignEffects, design_effects

# Rows are permuted among this many or more of their batch that have the nearest fitted values.
_BLOCK = 12
# A weak ridge, since a batch may hold one class only.
_RIDGE = 0.2
_NONE = np.arange(0)


@dataclass(frozen=True)
class NullModel:
    """All but `rows` is on the new rows that `independent` makes."""

    rows: Rows
    independent: IndependentRows
    nuisance: Floats
    """Orthonormal columns, beside the intercept."""
    residuals: Floats
    """The outcome as orthonormal contrasts, less what `nuisance` explains."""
    noise: Floats
    """The residuals, less what the features that clearly matter explain."""
    latent: Latent | None
    """The normal scores behind the outcome, if `residuals` only approximates them."""
    strata: Ints
    """Rows with one code are exchangeable if no feature matters."""
    variances: Floats
    """Of each residual, up to a factor. One that was censored early has little."""
    subjects: Ints | None
    """None if no subject has two rows."""

    @property
    def size(self) -> int:
        return len(self.strata)

    @property
    def freedom(self) -> int:
        return max(self.size - 1 - len(self.nuisance), 1)

    def adjusted(self, columns: Floats) -> Floats:
        """Centred columns of unit length, on the new rows and given the nuisances.

        They have unit length again, or are zero if nothing is left of them.
        """
        if not self.independent.steps and not len(self.nuisance):
            return columns
        columns = self.independent(columns)
        least = REDUNDANT * np.einsum("cn,cn->c", columns, columns) + 1e-9
        return normalised(_less(columns, self.nuisance), least)

    def adjusted_basis(self, basis: Basis) -> Basis:
        """A feature's columns are then only nearly orthogonal."""
        return replace(basis, columns=self.adjusted(basis.columns))

    def design_effects(self, columns: Floats, kinds: Numbers) -> DesignEffects | None:
        if self.subjects is None or not len(columns):
            return None
        return design_effects(columns, kinds, self.noise, self.subjects)

    def understatement(self, columns: Floats) -> Floats:
        """The factor, at least 1, by which permutation understates each column's variance."""
        if not np.ptp(self.variances):
            return np.ones(len(columns), dtype=np.float32)
        pooled = (np.bincount(self.strata, self.variances) / np.bincount(self.strata))[self.strata]
        own, permuted = np.array([self.variances, pooled], dtype=np.float32) @ columns.T**2
        return np.maximum(own / np.maximum(permuted, 1e-12), 1)

    def permutations(self, count: int, generator: np.random.Generator) -> Ints:
        """Count × rows: orders of the rows that keep each within its stratum."""
        if not self.strata.any():
            return generator.permuted(np.tile(np.arange(self.size), (count, 1)), axis=1)
        orders = (self.strata + generator.random((count, self.size))).argsort(axis=1)
        return orders[:, np.argsort(np.argsort(self.strata, kind="stable"))]

    def permuted_residuals(self, orders: Ints) -> Floats:
        """Permutations × contrasts × rows (Freedman and Lane 1983)."""
        return normalised(_less(self.residuals[:, orders].swapaxes(0, 1), self.nuisance))

    def permuted(self, order: Ints) -> "NullModel":
        residuals = spanning(self.permuted_residuals(order[None])[0])
        latent = self.latent and self.latent.of_rows(order)
        return replace(self, residuals=residuals, noise=residuals, latent=latent, subjects=None)


def null_model(rows: Rows, clear: Ints = _NONE) -> NullModel:
    """The `clear` features are kept out of the noise from which the dependence is estimated."""
    known = np.zeros((0, len(rows)), dtype=np.float32)
    if rows.adjusted:
        known = spanning(adjustment_columns(rows).T)
    scores, working = _fit(rows, known)
    variances = rows.outcome.responses(rows.batch)[0].loss(scores)[2]
    signal = expand(rows, clear, orders=2).columns if rows.subjects < len(rows) else known[:0]
    unadjusted = working if rows.outcome.ordering is not None else rows.outcome.working
    noise = _less(spanning(working), spanning(np.vstack([known, signal])))
    independent = independent_rows(rows, unadjusted, noise)
    origins, latent, nuisance = independent.origins, None, known
    if independent.steps:
        nuisance = spanning(_rounded(independent, np.vstack([np.ones(len(rows)), known])))
    if independent.keeps_outcomes and (whole := rows.outcome.latent(scores, rows.batch)):
        latent = whole.of_rows(origins)
    contrasts = spanning(independent(unadjusted if independent.matched else working))
    residuals = spanning(normalised(_less(contrasts, nuisance), 1e-8))
    explained = spanning(np.vstack([nuisance, independent(signal)]))
    subjects = np.unique(rows.groups[origins], return_inverse=True)[1]
    return NullModel(
        rows,
        independent,
        nuisance,
        residuals,
        _less(residuals, explained),
        latent,
        np.zeros_like(origins) if independent.matched else _strata(rows, scores, origins),
        variances[origins] if independent.keeps_outcomes else np.ones(len(origins)),
        subjects if subjects.max() + 1 < len(subjects) else None,
    )


def _rounded(independent: IndependentRows, columns: Floats) -> Floats:
    """The mapped columns, but for those of which the map leaves only rounding error."""
    mapped = independent(normalised(columns))
    mapped -= mapped.mean(axis=1, keepdims=True)
    return normalised(mapped, 1e-7)


def _less(columns: Floats, known: Floats) -> Floats:
    """Residuals from an intercept and from `known`, which is centred and orthonormal."""
    centred = columns - columns.mean(axis=-1, keepdims=True)
    return centred - (centred @ known.T) @ known if len(known) else centred


def _fit(rows: Rows, known: Floats) -> tuple[Floats, Floats]:
    """The first response's linear predictor, and contrasts × rows of residuals."""
    outcome = rows.outcome
    if outcome.ordering is not None:
        return _fit_measure(outcome.ordering, known)
    if not rows.adjusted:
        return np.zeros(len(rows)), outcome.working
    design = np.vstack([np.ones(len(rows)), known * np.sqrt(len(rows))])
    responses = outcome.responses(rows.batch)[: len(outcome.working)]
    scores = [_newton(response, design) for response in responses]
    residuals = [each.loss(score)[1] for each, score in zip(responses, scores, strict=True)]
    # The residuals of several classes sum to nearly zero, so the last adds nothing.
    return scores[0], np.array(residuals[: max(len(spanning(outcome.working)), 1)])


def _fit_measure(values: Floats, known: Floats) -> tuple[Floats, Floats]:
    """Normal scores, taken before or after the adjustment: whichever is nearer to being additive.

    Normal scores of an outcome with large covariate effects would make those effects interact.
    """
    scores = _normal_scores(values)
    residuals = _less(scores, known)
    if len(known) and np.ptp(values):
        raw = _less((values - np.median(values)) / np.ptp(values), known)
        if _normality(raw) > _normality(residuals):
            return scores - residuals, _normal_scores(raw)[None]
    return scores - residuals, (residuals if len(known) else scores)[None]


def _normal_scores(values: Floats) -> Floats:
    return ndtri(rank_shares(values))


def _normality(residuals: Floats) -> float:
    """The Shapiro–Francia correlation."""
    return float(normalised(residuals, 1e-12) @ normalised(_normal_scores(residuals)))


def _newton(response: Response, design: Floats) -> Floats:
    slopes, ridge = np.zeros(len(design)), _RIDGE * np.eye(len(design))
    total, residual, curvature = response.loss(slopes @ design)
    for _ in range(50):
        gradient = design @ residual - ridge @ slopes
        step = np.linalg.solve(design * curvature @ design.T + ridge, gradient)
        if step @ gradient < 1e-4:
            break
        for length in 0.5 ** np.arange(10):
            offer = slopes + length * step
            loss, residual, curvature = response.loss(offer @ design)
            if (loss := loss + offer @ ridge @ offer / 2) < total:
                break
        slopes, total = offer, loss
    return slopes @ design


def _strata(rows: Rows, scores: Floats, origins: Ints) -> Ints:
    """Batches, cut into blocks of similar fitted values, on which a residual's spread depends."""
    batch = np.zeros_like(origins) if rows.batch is None else rows.batch[origins]
    batch = np.unique(batch, return_inverse=True)[1]
    if not rows.covariates.shape[1] + rows.depth.shape[1]:
        return batch
    # Rows with equal fitted values share a block, or it would follow the order of the file.
    keys = batch * len(batch) + np.unique(scores[origins].round(4), return_inverse=True)[1]
    ordered, sizes = np.sort(keys), np.bincount(batch)
    middles = (np.searchsorted(ordered, keys) + np.searchsorted(ordered, keys, "right") - 1) // 2
    places = middles - (sizes.cumsum() - sizes)[batch]
    # Block means survive a permutation. At this size they keep under a standard error of a slope.
    block = max(_BLOCK, round(np.sqrt(len(batch))))
    blocks = places * np.maximum(sizes // block, 1)[batch] // sizes[batch]
    return np.unique(batch * len(batch) + blocks, return_inverse=True)[1]

"""A sparse Bayesian regression on latent normal scores, robust to outliers."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.outcomes.outcome import Latent
from fanfold.methods.selection.basis import sums_by
from fanfold.methods.selection.null_model import NullModel
from fanfold.methods.selection.spike_slab_kernels import EFFECT, Model, State, run_chain
from fanfold.methods.selection.terms import Shape, Terms

# The prior is a Pólya urn: the odds on a term grow with the number of its family in the model, so
# the data decide how many features matter, and in which shapes. The families are lines with
# categories, Us, curves, products, blanks and fillings.
_FAMILY_WEIGHTS = np.array([1.0, 0.2, 0.3, 0.2, 0.3, 1.0])
# Each shape's family, and the sweeps between looks at it. Curves are dear, and seldom in doubt.
_FAMILIES, _PERIODS = np.array([(0, 2), (0, 4), (1, 8), (2, 32), (0, 4), (3, 8), (4, 8), (5, 8)]).T
# Before the data, each further term is about this much less likely than one fewer.
_CONTINUATION = 0.9
# Separable classes would drive the slopes up for ever, and the chain would freeze.
_STEEPEST_PROBIT = 2.5
_NEAREST, _STRONGEST = 8, 6
_BURN_IN = 0.2


def sample_terms(
    terms: Terms,
    null: NullModel,
    width: int,
    chains: int,
    draws: int,
    generator: np.random.Generator,
) -> Mask:
    """Draws × terms: which are in the model, from one Markov chain after another."""
    latent = null.latent or Latent(null.residuals * np.sqrt(null.size), np.arange(0))
    shapes = np.repeat(terms.shapes, np.diff(terms.starts))
    effects = null.design_effects(terms.columns, shapes > Shape.CENSORED_LINE)
    inflation = effects.inflation(width) if effects else np.ones(len(shapes))
    # Classes cannot be adjusted beforehand, so the chain fits the nuisances too. Other outcomes
    # have been, at the cost of as many degrees of freedom.
    nuisance = null.nuisance if latent.classes else null.nuisance[:0]
    model = Model(
        terms.columns,
        terms.starts,
        terms.shares,
        terms.log_priors + np.log(_CONTINUATION),
        _FAMILIES[terms.shapes],
        _PERIODS[terms.shapes],
        np.add.reduceat(inflation * terms.shares, terms.starts[:-1])
        if effects
        else np.ones(len(terms.shapes)),
        _rivals(terms, null.residuals, generator),
        latent.labels.astype(np.int64),
        np.ascontiguousarray(nuisance),
        _nuisance_variances(nuisance, latent.scores),
        min(len(null.nuisance) - len(nuisance), null.size - 2),
        max(_STEEPEST_PROBIT**2 * null.size, 2 * EFFECT**2) if latent.classes else np.inf,
    )
    history = np.zeros((chains, round(draws * (1 + _BURN_IN)), len(terms.shapes)), dtype=bool)
    for chain in history:
        scores = np.array(latent.scores, dtype=np.float32, order="C")
        state = State(
            scores,
            residuals=scores.copy(),
            offsets=np.zeros_like(scores),
            bounds=scores[0] * (not latent.classes),
            slopes=np.zeros((len(terms.columns) + len(nuisance), len(scores))),
            included=np.zeros(len(terms.shapes), dtype=bool),
            urn=_FAMILY_WEIGHTS.copy(),
        )
        run_chain(model, state, chain, generator)
    return np.concatenate(history[:, -draws:])


def _nuisance_variances(nuisance: Floats, scores: Floats) -> Floats:
    """Wide beside the effects observed. A flat prior would let nuisances separate the classes."""
    return 2 + 8 * ((nuisance @ scores.T) ** 2).mean(axis=1, dtype=np.float64) / scores.var()


def _rivals(terms: Terms, residuals: Floats, generator: np.random.Generator) -> Ints:
    """Pairs of terms between which the chain may swap.

    A chain that only adds and drops would keep whichever of two similar terms it met first. Each
    term is paired with those most like it, and with the strongest of those that are at all like
    it, so that one swap can cross a large cluster.
    """
    count = len(terms.shapes)
    owners = np.repeat(np.arange(count), np.diff(terms.starts))
    places = np.arange(len(owners)) - terms.starts[owners]
    leading = places < np.where(terms.shapes == Shape.CATEGORIES, 3, 1)[owners]
    columns, owners = terms.columns[leading], owners[leading]
    shared: Floats = (columns @ columns.T) ** 2
    if len(owners) > count:
        shared = sums_by(sums_by(shared, owners, count).T, owners, count)
    same = terms.features[:, :1] == terms.features[:, 0]
    np.fill_diagonal(shared, 0)
    np.fill_diagonal(same, False)
    strengths = np.bincount(owners, ((columns @ residuals.T) ** 2).sum(axis=1)).astype(np.float32)
    near = _best_in_rows((shared + same / np.float32(4)) * ((shared > 0.09) | same), _NEAREST)
    strong = _best_in_rows((shared > 0.2) * strengths * (terms.shapes != Shape.CURVE), _STRONGEST)
    pairs = np.sort(np.vstack([near, strong]), axis=1)
    codes = generator.permutation(np.unique(pairs[:, 0] * count + pairs[:, 1]))
    return np.column_stack(np.divmod(codes, count))


def _best_in_rows(merits: Floats, count: int) -> Ints:
    """Pairs of a row and a column, for the `count` highest positive merits of each row."""
    rows, pairs = np.arange(len(merits)), []
    for _ in range(count):
        best = merits.argmax(axis=1)
        pairs.append(np.column_stack([rows, best])[merits[rows, best] > 0])
        merits[rows, best] = 0
    return np.vstack(pairs)

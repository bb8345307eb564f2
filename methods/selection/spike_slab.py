"""Judging terms jointly: a sparse Bayesian regression, probit for classes, robust to outliers."""

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.selection.spike_slab_kernels import EFFECT, Model, State, run_chain
from fanfold.methods.selection.terms import Terms

# The prior is a Pólya urn: the odds on a term grow with the number of its family in the model, so
# the data decide how many features matter, and in which shapes. The families are lines with
# categories, Us, curves and products.
_FAMILIES = np.array([0, 0, 1, 2, 0, 3])
_FAMILY_WEIGHTS = np.array([1.0, 0.2, 0.3, 0.2])
# Before the data, each further term is about this much less likely than one fewer.
_CONTINUATION = 0.9
# Sweeps between looks at a term of each shape. Curves are dear, and seldom in doubt.
_PERIODS = np.array([2, 4, 8, 32, 4, 8])
# Separable classes would drive the slopes up for ever, and the chain would freeze.
_STEEPEST_PROBIT = 2.5
_RIVALS = 12
_BURN_IN = 0.2


def sample_terms(
    terms: Terms, target: Floats, labels: Ints | None, draws: int, generator: np.random.Generator
) -> Mask:
    """Draws × terms: which are in the model, from one Markov chain.

    `target` is outputs × cases. With `labels`, it is only where the latent scores start.
    """
    model = Model(
        terms.columns,
        terms.starts,
        terms.shares,
        terms.log_priors + np.log(_CONTINUATION),
        _FAMILIES[terms.shapes],
        _PERIODS[terms.shapes],
        _rivals(terms, generator),
        np.arange(0) if labels is None else labels,
        np.inf if labels is None else max(_STEEPEST_PROBIT**2 * len(labels), 2 * EFFECT**2),
    )
    latents = np.array(target, dtype=np.float32, order="C")
    state = State(
        latents,
        residuals=latents.copy(),
        offsets=np.zeros_like(latents),
        slopes=np.zeros((len(terms.columns), len(latents))),
        included=np.zeros(len(terms.shapes), dtype=bool),
        urn=_FAMILY_WEIGHTS.copy(),
    )
    history = np.zeros((round(draws * (1 + _BURN_IN)), len(terms.shapes)), dtype=bool)
    run_chain(model, state, history, generator)
    return history[-draws:]


def _rivals(terms: Terms, generator: np.random.Generator) -> Ints:
    """Pairs of terms that may stand in for each other.

    A chain that only adds and drops would keep whichever of two similar terms it met first.
    """
    leading = terms.columns[terms.starts[:-1]]
    likeness = np.abs(leading @ leading.T)
    likeness[terms.features[:, :1] == terms.features[:, 0]] += 0.5
    np.fill_diagonal(likeness, 0)
    count = min(_RIVALS, len(likeness))
    nearest = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
    term, place = np.nonzero(np.take_along_axis(likeness, nearest, axis=1) > 0.3)
    pairs = np.sort(np.column_stack([term, nearest[term, place]]), axis=1)
    codes = generator.permutation(np.unique(pairs[:, 0] * len(likeness) + pairs[:, 1]))
    return np.column_stack(np.divmod(codes, len(likeness)))

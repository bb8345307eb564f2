"""The variances of a field's terms, estimated from binomial counts."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.small_areas.binomial_counts import NormalApproximation, pooled_log_odds
from fanfold.methods.small_areas.spatial_field import MOST_KNOTS, Kernel, spreads

LENGTHS = np.array([1 / 27, 1 / 9, 1 / 3, 1, 1 / 4, 1 / 2])
"""Of the spatial terms, in units of the sites' spread. Their variances say which the data need."""
SMOOTH = np.array([False, False, False, False, True, True])
"""With rough terms alone, sites that agree within clusters would imply too even a map."""
LEVEL_VARIANCE = 4.0
SPATIAL_VARIANCE, COVARIATE_VARIANCE, NUGGET = 1.5, 0.8, 0.1
"""Prior means, on the scale of log odds. The first two are shared out among their terms."""
PRIOR_FREEDOM = 1.0
"""Each variance has a scaled chi-squared prior with this many degrees of freedom."""
BUMPS = 9
STEPS = 20
SUBSETS, SUBSET_ROWS = 6, 400
"""Of more surveys than `MOST_KNOTS`, only this many subsets are used."""


def regression_terms(scaled: Floats) -> Floats:
    """For each covariate, scaled from 0 to 1: a straight line, then bumps that make a curve.

    The constants give the line, and the bumps together, a variance of about 1.
    """
    line = 5 * (scaled[..., None] - 0.5)
    bumps = np.exp(-((((BUMPS - 1) * scaled[..., None] - np.arange(BUMPS)) / 1.5) ** 2) / 2)
    return np.concatenate([line, bumps / 1.6], axis=-1).reshape(
        len(scaled), scaled.shape[1] * (BUMPS + 1)
    )


def prior_kernel(places: Floats, term_count: int) -> Kernel:
    space, time = spreads(places)
    rates = np.array([0, 1 / (2 * time)] if places[:, -1].any() else [0.0])
    count = len(LENGTHS) * len(rates)
    return Kernel(
        LEVEL_VARIANCE,
        np.full(count, SPATIAL_VARIANCE / count),
        np.tile(space * LENGTHS, len(rates)),
        np.tile(SMOOTH, len(rates)),
        rates.repeat(len(LENGTHS)),
        np.full(term_count, COVARIATE_VARIANCE * (BUMPS + 1) / 2 / max(term_count, 1)),
        NUGGET,
    )


def variances_of(kernel: Kernel) -> Floats:
    return np.concatenate([kernel.variances, kernel.term_variances, [kernel.nugget]])


def with_variances(kernel: Kernel, variances: Floats) -> Kernel:
    spatial, terms, [nugget] = np.split(variances, [len(kernel.variances), -1])
    return replace(kernel, variances=spatial, term_variances=terms, nugget=float(nugget))


def fit_kernel(places: Floats, terms: Floats, positive: Floats, tested: Floats) -> Kernel:
    """The posterior mode of the log variances, which is close to the variances' posterior mean.

    Maximum likelihood would set a variance that the data cannot measure to zero, as with rare
    outcomes or clustered sites, and the intervals would be too narrow. Here it keeps its prior.
    """
    kernel = prior_kernel(places, terms.shape[1])
    prior = variances_of(kernel)
    # The bumps of one covariate share a variance.
    is_own = np.ones(len(prior), dtype=bool)
    is_own[len(kernel.variances) : -1] = np.arange(terms.shape[1]) % (BUMPS + 1) < 2
    shared = is_own.cumsum() - 1
    centre = pooled_log_odds(positive, tested)
    subsets = [
        _Subset(kernel, places[rows], terms[rows], positive[rows], tested[rows])
        for rows in _subsets(places)
    ]
    for step in range(STEPS):
        sums = np.sum([subset.step(kernel, centre) for subset in subsets], axis=0)
        # The first steps only settle the normal approximation.
        if step >= 2:
            squares, expected = (np.bincount(shared, each)[shared] for each in sums)
            now = variances_of(kernel)
            change = (now * squares + PRIOR_FREEDOM) / (now * (expected + PRIOR_FREEDOM / prior))
            kernel = with_variances(kernel, now * change)
    return kernel


class _Subset:
    def __init__(
        self, kernel: Kernel, places: Floats, terms: Floats, positive: Floats, tested: Floats
    ) -> None:
        self.correlations = np.array(list(kernel.correlations(places, places)))
        self.terms, self.counts = terms, NormalApproximation.first(positive, tested)

    def step(self, kernel: Kernel, centre: float) -> Floats:
        """For each variance, the squared scores of its term, and their expectation."""
        covariance = np.tensordot(kernel.variances, self.correlations, 1) + kernel.level
        covariance += (self.terms * kernel.term_variances) @ self.terms.T
        covariance[np.diag_indices_from(covariance)] += kernel.nugget + 1 / self.counts.precision
        lower = lapack.dpotri(np.linalg.cholesky(covariance), lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        scores = inverse @ (self.counts.log_odds - centre)
        self.counts = self.counts.improved(scores, np.diag(inverse))
        squares = [self.correlations @ scores @ scores, (scores @ self.terms) ** 2, scores @ scores]
        expected = [
            np.tensordot(self.correlations, inverse),
            np.einsum("rt,rt->t", inverse @ self.terms, self.terms),
            np.trace(inverse),
        ]
        return np.array([np.hstack(squares), np.hstack(expected)])


def _subsets(places: Floats) -> list[Ints]:
    """Half are scattered, and show the wide terms. Half are compact, and show the narrow ones."""
    if len(places) <= MOST_KNOTS:
        return [np.arange(len(places))]
    count = min(SUBSETS // 2, -(-len(places) // (2 * SUBSET_ROWS)))
    order = np.random.default_rng(0).permutation(len(places))
    space = places[:, :-1]
    compact = [np.linalg.norm(space - space[row], axis=1).argsort() for row in order[:count]]
    return [rows[:SUBSET_ROWS] for rows in (*np.array_split(order, count), *compact)]

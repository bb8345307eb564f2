"""Dependence between the rows of a subject: removing most of it, and allowing for the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import digamma, polygamma

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.basis import expand, normalised, sums_by

_REFERENCE_FEATURES = 100
_MOST_COMPONENTS = 20
# Variances of a random effect, relative to that of the noise.
_RATIOS = np.append(0, np.geomspace(0.02, 100, 24))
# The random slopes must add this much to the log likelihood, or they are left out.
_CLEAR_GAIN = 2.0
_MOST_PRIOR_FREEDOM = 300.0


@dataclass(frozen=True)
class Whitening:
    directions: Any
    """A sparse matrix of orthonormal directions × rows. Each lies within one subject."""
    discounts: Floats

    def __call__(self, columns: Floats) -> Floats:
        along = self.discounts[:, None] * (self.directions @ columns.T)
        return columns - (self.directions.T @ along).T


def whitening(rows: Rows, noise: Floats) -> Whitening:
    """For a model in which each subject has a random intercept, and a random slope on each feature.

    The slopes make rows with similar features share their noise. That takes up drift and serial
    correlation wherever the features have them too, and needs neither the times of the visits nor
    their order. The two variances are fitted to `noise`, contrasts × rows, by maximum likelihood.
    """
    from scipy.sparse import csr_array, vstack

    sizes = np.bincount(rows.groups)
    heights = 1 / np.sqrt(sizes)[rows.groups]
    means = csr_array((heights, (rows.groups, np.arange(len(rows)))))
    components, spreads = _within_subject_components(rows)
    between, within = (((part @ noise.T) ** 2).sum(axis=1) for part in (means, components))
    rest = max(float((noise**2).sum()) - between.sum() - within.sum(), 0) + 1e-9
    intercepts, slopes = (1 + np.outer(_RATIOS, each) for each in (sizes, spreads))
    # The slopes are fitted within subjects, since matched sets have no variance between them.
    squares, freedom = (within / slopes).sum(axis=1) + rest, len(rows) - len(sizes)
    fits = -len(noise) * (freedom * np.log(squares) + np.log(slopes).sum(axis=1)) / 2
    slope = (fits - _CLEAR_GAIN * (_RATIOS > 0)).argmax()
    squares = squares[slope] + (between / intercepts).sum(axis=1)
    intercept = (len(rows) * np.log(squares) + np.log(intercepts).sum(axis=1)).argmin()
    discounts = 1 - 1 / np.sqrt(np.append(intercepts[intercept], slopes[slope]))
    directions = vstack([means, components], format="csr", dtype=np.float32)
    return Whitening(directions[discounts > 0], discounts[discounts > 0].astype(np.float32))


def _within_subject_components(rows: Rows) -> tuple[Any, Floats]:
    """Each subject's principal components across its rows, and their variances."""
    from scipy.sparse import csr_array, vstack

    sizes, order = np.bincount(rows.groups), np.argsort(rows.groups, kind="stable")
    spaced = np.linspace(0, rows.width - 1, min(rows.width, _REFERENCE_FEATURES)).astype(np.intp)
    columns = expand(rows, spaced, orders=1).columns.T
    columns = columns - (sums_by(columns, rows.groups, len(sizes)) / sizes[:, None])[rows.groups]
    columns = normalised(columns.T).T * np.sqrt(len(rows) / max(columns.shape[1], 1))
    parts, spreads = [csr_array((0, len(rows)))], [np.zeros(0)]
    for size in np.unique(sizes[sizes > 2]) if columns.any() else ():
        members = order[sizes[rows.groups[order]] == size].reshape(-1, size)
        axes, roots, _ = np.linalg.svd(columns[members], full_matrices=False)
        # Components that are left out count as noise, so those kept count by their excess.
        floor = roots[:, _MOST_COMPONENTS : _MOST_COMPONENTS + 1].sum(axis=1, keepdims=True)
        variances = roots**2 - floor**2
        subject, component = np.nonzero(variances > 1e-4)
        starts = size * np.arange(len(subject) + 1)
        entries = (axes[subject, :, component].ravel(), members[subject].ravel(), starts)
        parts.append(csr_array(entries, (len(subject), len(rows))))
        spreads.append(variances[subject, component])
    return vstack(parts, format="csr"), np.concatenate(spreads)


@dataclass(frozen=True)
class DesignEffects:
    """For each column: the variance of its score by subject, over that for independent rows."""

    ratios: Floats
    freedom: Floats

    def corrected(self, squares: Floats) -> Floats:
        """Squared scores as χ² statistics, through Student's distribution."""
        return (self.freedom - 0.5) * np.log1p(squares / self.ratios / self.freedom)

    def inflation(self, width: int) -> Floats:
        """The factor of that correction where it matters: at the threshold of a discovery."""
        threshold = 2 * np.log(width) + 6
        return self.ratios * self.freedom * np.expm1(threshold / (self.freedom - 0.5)) / threshold


def design_effects(
    columns: Floats, kinds: Numbers, residuals: Floats, subjects: Ints
) -> DesignEffects:
    """Cluster-robust variances (Bell and McCaffrey 2002) of columns of unit length.

    Few subjects estimate them poorly, so columns of one kind share their evidence, as limma's
    variances do (Smyth 2004). No ratio is under 1.
    """
    count = subjects.max() + 1
    leverages = sums_by(columns.T**2, subjects, count).astype(np.float64)
    variances, totals = np.zeros(len(columns)), np.full(len(columns), 1e-12)
    for residual in residuals:
        scores = sums_by(columns.T * residual[:, None], subjects, count)
        slopes = scores.sum(axis=0)
        variances += ((scores - leverages * slopes) ** 2 / np.maximum(1 - leverages, 1e-3)).sum(0)
        totals += np.maximum(residual @ residual - slopes**2, 0) / len(subjects)
    own = np.maximum(variances / totals, 1e-3)
    freedom = np.clip(1 / np.maximum((leverages**2).sum(axis=0), 1e-9) - 1, 0.01, count)
    ratios, freedoms = np.ones(len(columns)), np.full(len(columns), _MOST_PRIOR_FREEDOM)
    used = leverages.any(axis=0)
    for kind in np.unique(kinds[used]):
        chosen = used & (kinds == kind)
        ratios[chosen], freedoms[chosen] = _moderated(own[chosen], freedom[chosen])
    return DesignEffects(np.maximum(ratios, 1), np.maximum(freedoms, 2))


def _moderated(ratios: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    logs = np.log(ratios) - digamma(freedom / 2) + np.log(freedom / 2)
    noise = polygamma(1, freedom / 2)
    weights = 1 / (noise + 0.1)
    centre = np.average(logs, weights=weights)
    excess = np.average((logs - centre) ** 2 - noise, weights=weights**2)
    # With few columns the spread between them is itself in doubt, so a standard error is added.
    spread = max(excess, 0) + np.sqrt(2 / (weights**2).sum())
    prior = min(2 / spread + 1, _MOST_PRIOR_FREEDOM)
    typical = np.exp(centre + digamma(prior / 2) - np.log(prior / 2))
    # A column far above the others is of another sort, and keeps its own estimate.
    apart = logs - centre > 2.5 * np.sqrt(spread + 2 / freedom)
    priors = np.where(apart, 0, prior)
    return (priors * typical + freedom * ratios) / (priors + freedom), priors + freedom

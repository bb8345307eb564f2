"""What each feature adds, out of bag, to a ridge fit on the features already known to matter."""

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.outcomes import coded
from fanfold.methods.selection.basis import Basis, expand

BAGS = 4
_PARTS = 20
# Ridge penalties are those of a normal prior on an effect of this many standard errors.
_EFFECT = 4.0


def rotating_bags(
    outcome: Numbers, classes: int, groups: Ints, share: float, generator: np.random.Generator
) -> Mask:
    """Bags × rows: which rows each bag holds, whole groups at a time.

    The bags leave out different rows in turn, so most of the luck of any one split cancels.
    """
    parts = assign_folds(coded(outcome, classes), groups, _PARTS, generator)
    count = parts.max() + 1
    left_out = np.clip(round(count * (1 - share)), 1, max(count - 1, 1))
    return (parts + np.arange(BAGS)[:, None] * count // BAGS) % count >= left_out


def out_of_bag_credit(basis: Basis, anchors: Mask, contrasts: Floats, bags: Mask) -> Floats:
    """Features × (linear, nonlinear): rows × the log ratio of squared error without and with it.

    That is about the squared t statistic less two, so a useless feature's credit is negative.
    `anchors` marks the features that every fit holds; their own credit means nothing.
    """
    inside = bags.astype(np.float32)
    lines = basis.order == 0
    known = basis.columns[anchors[basis.source] & (basis.order <= 1)]
    targets = np.concatenate([contrasts, basis.columns[lines]])
    remains = targets - ridge_slopes(targets, known, inside[:, None]) @ known
    residuals, adjusted = remains[:, : len(contrasts)], remains[:, len(contrasts) :]

    counts = np.bincount(basis.source[lines], minlength=len(anchors))
    linear = _gains(adjusted, 1 / counts[basis.source[lines]], residuals, inside)
    curved = _gains(basis.columns, basis.shares, residuals, inside) * ~lines
    by_line = np.bincount(basis.source[lines], linear, len(anchors))
    by_curve = by_line + np.bincount(basis.source, curved, len(anchors))

    loss = max(float((residuals**2 * (1 - inside[:, None])).sum()), 1e-12)
    left = np.maximum(1 - np.column_stack([by_line, by_curve]) / loss, 1e-3)
    return -contrasts.size * np.log(left)


def marginal_evidence(values: Floats, levels: Ints, contrasts: Floats) -> Floats:
    """Outcomes × features: the log Bayes factor of each feature alone, as a line or as a curve.

    `contrasts` is outcomes × contrasts × rows.
    """
    basis = expand(values, levels)
    squares = ((contrasts @ basis.columns.T) ** 2).mean(axis=1) * len(values)
    evidence = np.full((len(contrasts), len(levels)), -np.inf)
    lines = basis.order == 0
    for part, chosen in ((basis, squares), (basis.only(lines), squares[:, lines])):
        variance = _EFFECT**2 * part.shares
        factors = (chosen * variance / (1 + variance) - np.log1p(variance)) / 2
        features, starts = np.unique(part.source, return_index=True)
        totals = np.add.reduceat(factors, starts, axis=1)
        evidence[:, features] = np.maximum(evidence[:, features], totals)
    return evidence


def ridge_slopes(targets: Floats, known: Floats, inside: Floats | float = 1.0) -> Floats:
    """Targets × known columns, for each bag if `inside` is bags × 1 × rows of zeros and ones."""
    weighted = np.swapaxes(known * inside, -1, -2)
    gram = known @ weighted + np.eye(len(known), dtype=np.float32) / _EFFECT**2
    return targets @ weighted @ np.linalg.inv(gram)


def _gains(columns: Floats, shares: Floats, residuals: Floats, inside: Floats) -> Floats:
    """The fall in squared error outside the bags when each column is fitted inside them."""
    sides = np.stack([inside, 1 - inside], axis=1)
    squares = sides @ np.swapaxes(columns**2, -1, -2)
    products = (sides[:, None] * residuals[:, :, None]).reshape(len(inside), -1, inside.shape[1])
    products = products @ np.swapaxes(columns, -1, -2)
    slopes = products[:, ::2] / (squares[:, :1] + 1 / (_EFFECT**2 * shares))
    return (2 * slopes * products[:, 1::2] - slopes**2 * squares[:, 1:]).sum(axis=(0, 1))

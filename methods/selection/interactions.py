"""Searching every pair of features for a product that predicts the outcome."""

import numpy as np

from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.selection.basis import Basis


def product_statistics(left: Basis, right: Basis, residuals: Floats) -> Floats:
    """Left × right columns: the squared score statistic of their product against the residuals.

    Each is divided by its own empirical variance, so a few extreme rows cannot make it large.
    """
    total = np.zeros((len(left.columns), len(right.columns)), dtype=np.float32)
    for residual in residuals * np.float32(residuals.shape[1]):
        weighted = left.columns * residual
        total += (weighted @ right.columns.T) ** 2 / (weighted**2 @ (right.columns**2).T + 1e-9)
    return total


def pair_log_priors(left_sure: Ints, right_sure: Ints, sure: int, width: int) -> Floats:
    """The log prior share of a pair, given whether each of its features surely matters alone.

    Equal thirds go to pairs with none, one and both of their features among the `sure` ones:
    most interactions involve a feature that also has an effect of its own.
    """
    others = width - sure
    pairs = np.maximum([others * (others - 1) / 2, others * sure, sure * (sure - 1) / 2], width)
    return -np.log(3 * pairs).astype(np.float32)[left_sure + right_sure]

"""Searching every pair of features for a product that predicts the outcome."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask

_SHORTLISTED = 300


def promising_products(left: Floats, right: Floats, residuals: Floats, allowed: Mask) -> Ints:
    """Pairs × 2: for the columns of `left` that have the best products, their partners in `right`.

    This takes one matrix product, since it allows only for each column's own tails.
    """
    weights = (residuals**2).sum(axis=0)
    left, right = (each / np.sqrt(each**2 @ weights + 1e-12)[:, None] for each in (left, right))
    total = None
    for residual in residuals:
        scores = (left * residual) @ right.T
        scores *= scores
        total = scores if total is None else total + scores
    assert total is not None
    total *= allowed
    partners = total.argmax(axis=1)
    best = np.argsort(-total[np.arange(len(left)), partners], kind="stable")[:_SHORTLISTED]
    return np.column_stack([best, partners[best]])


def product_statistics(left: Floats, right: Floats, residuals: Floats) -> Floats:
    """For columns paired in order: the squared score statistic of their product.

    Each is divided by its own empirical variance, so a few extreme rows cannot make it large.
    """
    products = left * right * np.float32(left.shape[1])
    return ((products @ residuals.T) ** 2 / (products**2 @ residuals.T**2 + 1e-12)).sum(axis=1)


def pair_log_priors(clear_members: Ints, clear: int, width: int) -> Floats:
    """The log prior share of a pair, given how many of its features clearly matter alone.

    Equal thirds go to pairs with none, one and both of their features among the `clear` ones:
    most interactions involve a feature that also has an effect of its own.
    """
    others = width - clear
    pairs = np.maximum([others * (others - 1) / 2, others * clear, clear * (clear - 1) / 2], width)
    return -np.log(3 * pairs).astype(np.float32)[clear_members]

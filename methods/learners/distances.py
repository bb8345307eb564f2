"""Euclidean distances between rows, by matrix product: for small jobs, scikit-learn's cost more to
import and to call than to compute."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints

_ROWS_AT_ONCE = 512


def squared_distances(rows: Floats, reference: Floats) -> Floats:
    distances = rows @ reference.T
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", reference, reference)
    return np.maximum(distances, 0, out=distances)


def nearest(rows: Floats, reference: Floats, count: int) -> Ints:
    """For each row, its `count` nearest rows of `reference`, in no particular order."""
    found = np.empty((len(rows), count), dtype=np.intp)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        piece = slice(start, start + _ROWS_AT_ONCE)
        distances = squared_distances(rows[piece], reference)
        found[piece] = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return found

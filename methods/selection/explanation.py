"""Which discovery accounts for the association of a feature that was not itself discovered."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.selection.basis import Basis, expand, spanning
from fanfold.methods.selection.null_model import NullModel

NONE, TOGETHER = -1, -2
# An association is explained if no more than this share of it is left.
_LEFT = 0.5


def explaining_discoveries(null: NullModel, features: Ints, discoveries: Ints) -> Ints:
    """For each feature: the discovery that best explains it, `TOGETHER` or `NONE`."""
    if not len(discoveries) or not len(features):
        return np.full(len(features), NONE)
    tested, found = (null.adjusted_basis(expand(null.rows, f, 2)) for f in (features, discoveries))
    given = [found.columns[found.source == place] for place in range(len(discoveries))]
    alone, together, *each = (
        _strengths(tested, len(features), null.residuals, spanning(columns))
        for columns in (found.columns[:0], found.columns, *given)
    )
    jointly = np.where(together <= _LEFT * alone, TOGETHER, NONE)
    return np.where(np.min(each, 0) <= _LEFT * alone, discoveries[np.argmin(each, 0)], jointly)


def _strengths(tested: Basis, count: int, residuals: Floats, given: Floats) -> Floats:
    """The sum of squares that each feature's best column explains beyond the `given` ones."""
    scores = tested.columns @ (residuals - residuals @ given.T @ given).T
    left = np.maximum(1 - ((tested.columns @ given.T) ** 2).sum(axis=1), 0.01)
    strengths = np.zeros(count)
    np.maximum.at(strengths, tested.source, (scores**2).sum(axis=1) / left)
    return strengths

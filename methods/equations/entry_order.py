"""Ranking features by when they enter an elastic net, as its penalty is lowered."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.learners.penalised import with_intercept

# Only this many of the columns that are strongest alone take part, or four for each place.
_FEWEST_COLUMNS = 400
# As a share of a column's sum of squares. It lets a feature in beside one that it correlates with.
_RIDGE = 0.3
_PATH = np.geomspace(0.95, 0.02, 30)


def entry_order(design: Floats, residuals: Floats, source: Ints, count: int) -> Ints:
    """The first `count` features. `source` gives each column's; `residuals` is responses × rows.

    The net is fitted by least squares, which near the start of the path is as good as any loss.
    """
    from fanfold.methods.learners.descent_kernel import descend

    residuals = residuals - residuals.mean(axis=1, keepdims=True)
    residuals /= np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-300)
    alone = np.abs(residuals @ design).max(axis=0)
    order = np.argsort(-alone, kind="stable")
    columns, rest = np.split(order, [max(_FEWEST_COLUMNS, 4 * count)])
    terms = with_intercept(design[:, columns])
    hessian = terms.T @ terms + _RIDGE * len(design) * np.eye(len(columns) + 1)
    pulls, points = residuals @ terms, np.zeros((len(residuals), len(hessian)))
    # A column's later coefficients only break ties between those that entered at one step.
    steps, sizes = np.full(len(columns), len(_PATH)), np.zeros(len(columns))
    for step, share in enumerate(_PATH):
        for pull, point in zip(pulls, points, strict=True):
            descend(hessian, pull, point, share * alone.max(), 1e-6)
        size = np.abs(points[:, 1:]).max(axis=0)
        entering = (size > 0) & (steps > step)
        steps[entering], sizes[entering] = step, size[entering]
        if len(np.unique(source[columns[steps <= step]])) >= count:
            break
    features = source[np.append(columns[np.lexsort((-sizes, steps))], rest)]
    return features[np.sort(np.unique(features, return_index=True)[1])][:count]

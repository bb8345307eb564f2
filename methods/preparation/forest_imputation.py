"""Imputation in the manner of missForest (Stekhoven and Bühlmann 2012), kept as a map for new rows.

It works on the prepared design, whose gaps already hold medians and commonest categories.
"""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.learners.forest import grow_forest
from fanfold.methods.learners.trees import TreeSum

_SWEEPS = 2
_TREES = 20
_MOST_PREDICTORS = 30
_MOST_ROWS = 2_000


@dataclass(frozen=True)
class ImputingForest:
    """Predicts one feature's columns from others."""

    feature: int
    columns: Ints
    predictors: Ints
    forest: TreeSum

    def apply(self, design: Floats, missing: Mask) -> None:
        rows = np.flatnonzero(missing[:, self.feature])[:, None]
        design[rows, self.columns] = self.forest.predict(design[rows, self.predictors])


def fit_imputing_forests(
    design: Floats, missing: Mask, source: Ints, generator: np.random.Generator
) -> tuple[ImputingForest, ...]:
    """Refines the gaps of `design` in place, and returns the steps to replay on new rows."""
    gaps = missing.sum(axis=0)
    features = [f for f in np.argsort(gaps, kind="stable") if 0 < gaps[f] < len(design) - 1]
    if len(np.unique(source)) < 2:
        return ()
    refills = []
    for feature in features * _SWEEPS:
        columns = np.flatnonzero(source == feature)
        rows = generator.permutation(np.flatnonzero(~missing[:, feature]))[:_MOST_ROWS]
        known = design[rows]
        predictors = _predictors(known, columns)
        forest, _ = grow_forest(known[:, predictors], known[:, columns], False, _TREES, generator)
        refills.append(ImputingForest(int(feature), columns, predictors, forest))
        refills[-1].apply(design, missing)
    return tuple(refills)


def _predictors(known: Floats, columns: Ints) -> Ints:
    """The other columns; of a wide table, those most correlated with the feature."""
    centred = known - known.mean(axis=0)
    length = np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    closeness = np.abs(centred[:, columns].T @ centred).max(axis=0) / length
    order = np.argsort(-closeness, kind="stable")
    return order[~np.isin(order, columns)][:_MOST_PREDICTORS]

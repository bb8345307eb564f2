"""Gradient boosting by xgboost. The trees are read out, so predicting does not need the library."""

import json
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fanfold.methods.common.arrays import Floats, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.trees import TreeSum, single_precision
from fanfold.methods.learners.xgboost_library import import_xgboost
from fanfold.methods.outcomes.losses import Response


@dataclass(frozen=True)
class Boosted:
    start: Floats
    trees: TreeSum
    logistic: bool

    def predict(self, design: Floats) -> Floats:
        scores = self.start + self.trees.predict(design)
        return expit(scores) if self.logistic else scores


def fit_boosting(rows: Rows, rounds: int, generator: np.random.Generator) -> Boosted:
    logistic, means = rows.outcome.responses()[0].logistic, rows.outcome.targets.mean(axis=0)
    start = logit(means) if logistic else means
    booster = train_booster(rows, start, rounds, generator)
    return Boosted(start, read_booster(booster, len(start)), logistic)


def train_booster(rows: Rows, start: Floats, rounds: int, generator: np.random.Generator) -> Any:
    logistic = rows.outcome.responses()[0].logistic
    objective = {"objective": "binary:logistic" if logistic else "reg:squarederror"}
    margins = np.tile(start, (len(rows), 1))
    booster, data = _booster(rows, rows.outcome.targets, margins, rounds, generator, objective)
    for number in range(rounds):
        booster.update(data, number)
    return booster


def boost_scores(rows: Rows, rounds: int, generator: np.random.Generator) -> TreeSum:
    """Trees that add to the baseline's scores, under the outcome's own loss."""
    assert rows.baseline
    offsets, responses = rows.baseline.scores(rows), rows.outcome.responses(rows.batch)
    # Half the usual rate: these scores are not squashed, and their link is fitted in sample.
    slow = {"eta": min(0.3, rounds**-0.5) / 2, "min_child_weight": 2}
    booster, data = _booster(rows, 0 * offsets, 0 * offsets, rounds, generator, slow)
    for number in range(rounds):
        added = booster.predict(data, output_margin=True, training=True).reshape(offsets.shape)
        losses = map(Response.loss, responses, (offsets + added).T)
        _, residuals, curvatures = zip(*losses, strict=True)
        booster.boost(data, number, grad=-np.transpose(residuals), hess=np.transpose(curvatures))
    return read_booster(booster, len(responses))


def _booster(
    rows: Rows,
    targets: Floats,
    margins: Floats,
    rounds: int,
    generator: np.random.Generator,
    more: dict[str, Any],
) -> tuple[Any, Any]:
    xgboost = import_xgboost()
    data = xgboost.DMatrix(single_precision(rows.values), targets, base_margin=margins, nthread=1)
    parameters = {
        # Trees get deeper and finer only as the rows can support it.
        "max_depth": 3 if len(rows) < 500 else 4 if len(rows) < 5000 else 6,
        "max_bin": int(np.clip(len(rows) // 8, 16, 256)),
        "eta": min(0.3, rounds**-0.5),
        "colsample_bytree": 0.5 if rows.width > 30 else 1.0,
        "subsample": 0.8,
        "seed": int(generator.integers(2**31)),
        "nthread": 1,
    }
    return xgboost.Booster(parameters | more, [data]), data


def read_booster(booster: Any, targets: int) -> TreeSum:
    """The sum of a booster's trees, without its base margin."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = model["trees"]

    def joined(key: str, dtype: type) -> Numbers:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    splits = [joined(key, np.int32) for key in ("split_indices", "left_children", "right_children")]
    # At a leaf, this field holds the leaf's value.
    conditions = joined("split_conditions", np.float32).astype(np.float64)
    values = conditions[:, None] * np.eye(targets)[np.repeat(model["tree_info"], sizes)]
    return TreeSum(np.cumsum([0, *sizes[:-1]]), np.column_stack(splits), conditions, values)

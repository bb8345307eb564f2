"""Gradient boosting by xgboost. The trees are read out, so predicting does not need the library."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fanfold.methods.arrays import Floats
from fanfold.methods.learners.task import Task
from fanfold.methods.learners.trees import Tree, TreeSum, join_trees, single_precision
from fanfold.methods.learners.xgboost_library import import_xgboost


@dataclass(frozen=True)
class Boosted:
    start: Floats
    trees: TreeSum
    logistic: bool

    def predict(self, design: Floats) -> Floats:
        scores = self.start + self.trees.predict(design)
        return expit(scores) if self.logistic else scores


def fit_boosting(task: Task, rounds: int, generator: np.random.Generator) -> Boosted:
    means = task.targets.mean(axis=0)
    start = logit(means) if task.classes else means
    booster = train_booster(task, start, rounds, generator)
    return Boosted(start, read_booster(booster, len(start)), task.classes > 0)


def train_booster(task: Task, start: Floats, rounds: int, generator: np.random.Generator) -> Any:
    xgboost = import_xgboost()

    rows = len(task.design)
    data = xgboost.DMatrix(
        single_precision(task.design),
        task.targets,
        base_margin=np.tile(start, (rows, 1)),
        nthread=1,
    )
    parameters = {
        "objective": "binary:logistic" if task.classes else "reg:squarederror",
        # Trees get deeper and finer only as the rows can support it.
        "max_depth": 3 if rows < 500 else 4 if rows < 5000 else 6,
        "max_bin": int(np.clip(rows // 8, 16, 256)),
        "eta": min(0.3, rounds**-0.5),
        "colsample_bytree": 0.5 if task.design.shape[1] > 30 else 1.0,
        "subsample": 0.8,
        "seed": int(generator.integers(2**31)),
        "nthread": 1,
    }
    booster = xgboost.Booster(parameters, [data])
    for number in range(rounds):
        booster.update(data, number)
    return booster


def read_booster(booster: Any, targets: int) -> TreeSum:
    """The sum of a booster's trees, without its base margin."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    indicators = np.eye(targets)
    trees = [
        _read_tree(tree, indicators[target])
        for tree, target in zip(model["trees"], model["tree_info"], strict=True)
    ]
    return join_trees(trees)


def _read_tree(tree: dict[str, Any], indicator: Floats) -> Tree:
    splits = np.array([tree["split_indices"], tree["left_children"], tree["right_children"]]).T
    # At a leaf, this field holds the leaf's value.
    conditions = np.array(tree["split_conditions"], dtype=np.float32)
    return Tree(splits, conditions, conditions[:, None] * indicator)

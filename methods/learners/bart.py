"""Bayesian additive regression trees (Chipman, George and McCulloch 2010), sampled by stochtree."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.trees import Tree, TreeSum, join_trees, single_precision

_TREES, _BURN_IN, _DRAWS, _THINNING = 50, 100, 50, 4


@dataclass(frozen=True)
class Posterior:
    offsets: Floats
    draws: tuple[tuple[TreeSum, ...], ...]
    """For each target."""
    probit: bool

    def predict(self, design: Floats) -> Floats:
        columns = []
        for offset, draws in zip(self.offsets, self.draws, strict=True):
            scores = offset + np.hstack([draw.predict(design) for draw in draws])
            columns.append((ndtr(scores) if self.probit else scores).mean(axis=1))
        return np.column_stack(columns)


def fit_bart(rows: Rows, generator: np.random.Generator) -> Posterior:
    probit, targets = rows.outcome.responses()[0].logistic, rows.outcome.targets.T
    models = [sample_bart(rows.values, target, probit, generator) for target in targets]
    offsets = np.array([float(model.y_bar) for model in models])
    return Posterior(offsets, tuple(map(_read_draws, models)), probit)


def sample_bart(
    design: Floats, target: Floats, probit: bool, generator: np.random.Generator
) -> Any:
    from stochtree import BARTModel, OutcomeModel

    general = {
        "random_seed": int(generator.integers(2**31)),
        "keep_every": _THINNING,
        "num_threads": 1,
    }
    binary = {"outcome_model": OutcomeModel("binary", "probit"), "sample_sigma2_global": False}
    model = BARTModel()
    model.sample(
        single_precision(design).astype(float),
        target.copy(),
        num_gfr=0,
        num_burnin=_BURN_IN,
        num_mcmc=_DRAWS,
        general_params={**general, **binary} if probit else general,
        mean_forest_params={"num_trees": _TREES, "sample_sigma2_leaf": False},
    )
    return model


def _read_draws(model: Any) -> tuple[TreeSum, ...]:
    saved = json.loads(model.forest_container_mean.dump_json_string())
    forests = (saved[f"forest_{draw}"] for draw in range(saved["num_samples"]))
    return tuple(
        join_trees([_read_tree(forest[f"tree_{n}"]) for n in range(_TREES)], float(model.y_std))
        for forest in forests
    )


def _read_tree(tree: dict[str, Any]) -> Tree:
    """Renumbers the nodes, since the sampler reuses the numbers of those that it has pruned."""
    nodes, splits = [0], []
    for node in nodes:
        if tree["left"][node] < 0:
            splits.append((0, 0, 0))
        else:
            splits.append((tree["split_index"][node], len(nodes), len(nodes) + 1))
            nodes += [tree["left"][node], tree["right"][node]]
    # stochtree sends a value that equals the threshold to the left.
    threshold = np.nextafter(np.take(tree["threshold"], nodes), np.inf)
    return Tree(np.array(splits), threshold, np.take(tree["leaf_value"], nodes)[:, None])

"""Nested models on the top j features, and the rules that choose j.

Cross-validating the final ranking would reward size, because the held-out rows helped to put each
lucky feature there: on pure noise it picks dozens of features and shows 66% accuracy. Rescoring
the jobs without a fold is no cure, since they were also fitted to it. So for each fold the same
subsamples are ranked afresh, by their features' associations on the rows outside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtrc

from fanfold.jobs.cbda.paper.subsample import MEASURES, row_scores
from fanfold.jobs.supervised.cross_validation import covariates_alone
from fanfold.jobs.supervised.settings import AFTER_SEARCH
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.intervals import clustered_variance
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.super_learner import fit_super_learner
from fanfold.pipeline.stage import Output, Stage

_SIZES = (5, 7, 10, 15, 20, 30, 40, 50, 75, 100)
_LEAST_GAIN = 0.005
_F_LEVEL = 0.05


@dataclass(frozen=True)
class Nesting:
    rows: Rows
    folds: Ints
    """A fold for each of the rows."""
    orders: Sequence[Ints]
    """For each fold, the leading features by a ranking that never saw its rows."""
    options: Options

    @property
    def sizes(self) -> list[int]:
        return nested_sizes(self.rows.width)


@dataclass(frozen=True)
class Curve:
    sizes: Ints
    mse: Floats
    standard_errors: Floats
    """Of each size's excess over the lowest squared error."""
    accuracy: Floats
    groups: int
    beats_no_features: bool
    """Whether the best size leads a model with no features by over a standard error."""

    @classmethod
    def of(cls, inputs: Nesting, scores: Floats) -> "Curve":
        """From sizes × measures × rows."""
        rows, (mse, accuracy) = inputs.rows, scores.mean(axis=2).T
        no_features = np.tile(rows.outcome.average, (len(rows), 1))
        if rows.covariates.size:
            no_features = covariates_alone(rows, rows)
        excess = np.vstack([row_scores(rows, no_features)[0], scores[:, 0]])
        excess -= scores[mse.argmin(), 0]
        influence = (excess - excess.mean(axis=1, keepdims=True)) / len(rows)
        errors = np.sqrt([clustered_variance(row, rows.groups) for row in influence])
        groups, useful = rows.subjects, bool(excess[0].mean() > errors[0])
        return cls(np.array(inputs.sizes), mse, errors[1:], accuracy, groups, useful)

    def chosen_size(self, rule: str) -> int:
        if rule == "one-standard-error":
            # On noise, large models can win just because their learners give up and use the mean.
            close = self.mse <= self.mse.min() + self.standard_errors
            return int(self.sizes[close.argmax() if self.beats_no_features else 0])
        improves = (
            np.diff(self.accuracy) > _LEAST_GAIN
            if rule == "accuracy-gain"
            else self._f_tests() < _F_LEVEL
        )
        return int(self.sizes[np.append(~improves, True)][0])

    def _f_tests(self) -> Floats:
        """The p-value of each step's fall in squared error."""
        added, left = np.diff(self.sizes), np.maximum(self.groups - self.sizes[1:] - 1, 1)
        fall = np.maximum(-np.diff(self.mse), 0) / np.maximum(self.mse[1:], 1e-300)
        return fdtrc(added, left, fall * left / added)


def nested_sizes(width: int) -> list[int]:
    return sorted({min(size, width) for size in _SIZES})


def nested_stage(inputs: Nesting, seconds: float) -> Stage[Nesting]:
    return Stage(
        "nested",
        len(inputs.sizes),
        cross_validate_size,
        inputs,
        {"scores": Output("float64", {"measure": MEASURES, "row": len(inputs.rows)})},
        seconds,
        unaffected_by=("fdr", "rank_by", "stopping_rule", "true_features", *AFTER_SEARCH),
    )


def cross_validate_size(
    inputs: Nesting, job: int, generator: np.random.Generator
) -> dict[str, ArrayLike]:
    scores = np.empty((len(MEASURES), len(inputs.rows)))
    for fold in np.unique(inputs.folds):
        features = inputs.orders[fold][: inputs.sizes[job]]
        held_out = inputs.folds == fold
        cases, scored = inputs.rows[~held_out], inputs.rows[held_out]
        stack = fit_super_learner(cases.only(features), generator, inputs.options)
        scores[:, held_out] = row_scores(scored, stack.predict(scored.only(features).inputs))
    return {"scores": scores}

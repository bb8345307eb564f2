"""Every method's held-out predictions, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.stats import rankdata

from fanfold.jobs.comparison.contest import Contest
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.intervals import (
    CROSS_VALIDATION_INFLATION,
    Interval,
    clustered_variance,
    interval,
)
from fanfold.methods.evaluation.metrics import (
    auroc,
    auroc_influence,
    brier,
    performance,
    squared_errors,
)
from fanfold.methods.evaluation.significance import Difference, corrected_t_test
from fanfold.pipeline.stage import Results


@dataclass(frozen=True)
class Scores:
    """Scores are taken within each fold: two folds' models need not share a scale."""

    contest: Contest
    folds: Ints
    """Repeats × rows."""
    predictions: Floats
    """Methods × repeats × rows × classes, NaN where a method cannot predict a row."""

    @cached_property
    def aurocs(self) -> Floats:
        """Methods × repeats × folds, NaN for a fold that holds one class."""
        return self._by_fold(auroc)

    @cached_property
    def repeat_aurocs(self) -> Floats:
        return np.nanmean(self.aurocs, axis=2)

    @cached_property
    def briers(self) -> Floats:
        return self._by_fold(brier)

    @cached_property
    def performances(self) -> dict[str, dict[str, Interval]]:
        return {name: self._performance(name) for name in self.contest.names}

    def stacked(self, name: str, rows: Mask | None = None) -> tuple[Ints, Floats, Ints]:
        """Outcome, predictions and groups, repeat after repeat. By default, of compared rows."""
        rows = self.contest.compared if rows is None else rows
        repeats = len(self.folds)
        return (
            np.tile(self.contest.outcome.values[rows], repeats),
            np.vstack(self.predictions[self.contest.names.index(name)][:, rows]),
            np.tile(self.contest.study.groups[rows], repeats),
        )

    def area(self, name: str, rows: Mask) -> Interval:
        """The mean of the folds' AUROCs on these rows, NaN if no fold has two classes of them."""
        outcome, predictions, groups = self.stacked(name, rows)
        splits = self.splits(rows)
        areas = np.array([auroc(outcome[split], predictions[split]) for split in splits])
        if np.isnan(areas).all():
            return interval(np.nan, np.nan, np.nan)
        # Places within each fold pool to nearly the mean of the folds' areas; probabilities do not.
        places = np.empty_like(predictions)
        for split in splits:
            places[split] = (rankdata(predictions[split], axis=0) - 0.5) / len(split)
        pooled = performance(outcome, places, groups, CROSS_VALIDATION_INFLATION)["auroc"]
        area = np.nanmean(areas)
        return interval(area, min(pooled["low"], area), max(pooled["high"], area))

    def splits(self, rows: Mask | None = None) -> list[Ints]:
        """For each fold of each repeat, its places in what `stacked` returns."""
        chosen = self.folds[:, self.contest.compared if rows is None else rows]
        return [
            repeat * len(folds) + np.flatnonzero(folds == fold)
            for repeat, folds in enumerate(chosen)
            for fold in np.unique(folds)
        ]

    def difference(self, measure: Literal["auroc", "brier"], a: int, b: int) -> Difference:
        """Method number a less method number b, and its corrected test."""
        by_fold = self.aurocs if measure == "auroc" else self.briers
        influences = self._auroc_influences if measure == "auroc" else self._brier_influences
        differences = by_fold[a] - by_fold[b]
        groups = self.contest.study.groups[self.contest.compared]
        return corrected_t_test(
            differences[~np.isnan(differences)],
            self.contest.settings.folds,
            CROSS_VALIDATION_INFLATION * clustered_variance(influences[a] - influences[b], groups),
            min(self.contest.subjects_by_class),
        )

    @cached_property
    def _auroc_influences(self) -> Floats:
        """Methods × compared rows: each row's part in the error of the mean over all folds."""
        outcome, classes = self.contest.outcome.values, self.predictions.shape[-1]
        total, count = np.zeros((len(self.predictions), len(outcome))), 0
        for repeat, fold in np.ndindex(self.aurocs.shape[1:]):
            rows = np.flatnonzero(self.contest.compared & (self.folds[repeat] == fold))
            seen = np.unique(outcome[rows])
            for code in (seen[1:] if classes == 2 else seen) if len(seen) > 1 else ():
                scores = self.predictions[:, repeat, rows, code]
                total[:, rows] += [auroc_influence(each, outcome[rows] == code) for each in scores]
                count += 1
        return total[:, self.contest.compared] / count

    @cached_property
    def _brier_influences(self) -> Floats:
        stacked = [squared_errors(*self.stacked(name)[:2]) for name in self.contest.names]
        errors = np.reshape(stacked, (len(stacked), len(self.folds), -1)).mean(axis=1)
        return (errors - errors.mean(axis=1, keepdims=True)) / errors.shape[1]

    def _performance(self, name: str) -> dict[str, Interval]:
        scores = performance(*self.stacked(name), CROSS_VALIDATION_INFLATION)
        return scores | {"auroc": self.area(name, self.contest.compared)}

    def _by_fold(self, metric: Callable[[Ints, Floats], float]) -> Floats:
        splits = self.splits()
        scores = [
            [metric(outcome[rows], predictions[rows]) for rows in splits]
            for outcome, predictions, _ in map(self.stacked, self.contest.names)
        ]
        return np.reshape(scores, (len(scores), len(self.folds), -1))


def gather(contest: Contest, results: Results) -> Scores:
    methods, rows, classes = results.outputs["predictions"].shape
    folds = np.empty((contest.settings.repeats, rows), dtype=np.int64)
    predictions = np.empty((methods, contest.settings.repeats, rows, classes))
    for block in results.blocks("held_out", "predictions"):
        for job, held_out, predicted in zip(
            block["job"], block["held_out"], block["predictions"], strict=True
        ):
            repeat, fold = divmod(job, contest.settings.folds)
            folds[repeat, held_out] = fold
            predictions[:, repeat, held_out] = predicted[:, held_out]
    return Scores(contest, folds, predictions)

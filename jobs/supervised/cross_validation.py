"""The one cross-validation. A job fits on the training rows of a split, and predicts the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fanfold.jobs.supervised.model import fit_covariates_alone
from fanfold.jobs.supervised.panels import PanelFit, Panels, threshold_outputs
from fanfold.jobs.supervised.settings import AT_THRESHOLDS
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.stack import Stack
from fanfold.pipeline.stage import Output, Results, Stage, job_generator

PREVALENCE = "prevalence"
"""Always predicts the training rows' average."""
COVARIATES_ALONE, FEATURES_ALONE = "covariates_alone", "features_alone"

_MOST_SCORED = 100_000
# Batches are left out in turn if there are this many, and then only the largest of them.
_FEWEST_BATCHES, _MOST_BATCHES, _FEWEST_BATCH_ROWS = 3, 12, 10


class SplitFit(NamedTuple):
    predictions: Mapping[str, Floats]
    """Of the held-out rows, by each method."""
    details: Mapping[str, ArrayLike]
    blend: Stack
    """The first method."""
    panels: PanelFit


class Procedure(Protocol):
    """Everything that a kind fits and chooses. It is given nothing but a split's training rows."""

    @property
    def names(self) -> tuple[str, ...]:
        """Its methods. The first is the one that `predict` applies."""

    @property
    def details(self) -> Mapping[str, Output]:
        """What else is kept of each fold."""

    @property
    def panels(self) -> Panels: ...

    def recommended(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> Floats:
        """The first method's predictions."""

    def all_methods(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> SplitFit: ...


@dataclass(frozen=True)
class CrossValidation:
    """Splits are numbered fold by fold through the repeats, and then come the left-out batches."""

    rows: Rows
    folds: Ints
    """Repeats × rows."""
    compared: Mask
    """The rows on which every method can be scored. Others serve the methods that can use them."""
    scored: Ints
    """The rows that are predicted: all of them, up to a bound."""

    @classmethod
    def deal(
        cls, rows: Rows, folds: int, repeats: int, seed: int, compared: Mask | None = None
    ) -> "CrossValidation":
        """The compared rows are dealt first, so that they are in balance."""
        compared = np.ones(len(rows), dtype=bool) if compared is None else compared
        of_group = np.empty((repeats, rows.subjects), dtype=np.int16)
        for repeat, dealt in enumerate(of_group):
            generator = job_generator(seed, "/splits", repeat)
            for some in (compared, ~np.isin(rows.groups, rows.groups[compared])):
                if some.any():
                    dealt[rows.groups[some]] = rows[some].folds(folds, generator)
        order = job_generator(seed, "/scored", 0).permutation(len(rows))
        return cls(rows, of_group[:, rows.groups], compared, np.sort(order[:_MOST_SCORED]))

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def fold_splits(self) -> int:
        return len(self.folds) * self.fold_count

    @cached_property
    def batches(self) -> Ints:
        return batches_to_leave_out(self.rows, self.compared)

    def held_out(self, split: int) -> Mask:
        if split >= self.fold_splits:
            return self.rows.batch == self.batches[split - self.fold_splits]
        repeat, fold = divmod(split, self.fold_count)
        return self.folds[repeat] == fold

    def training(self, split: int) -> Mask:
        """A subject who was seen in a left-out batch is left out of the others too."""
        return ~np.isin(self.rows.groups, self.rows.groups[self.held_out(split)])

    def trainings(self) -> list[Rows]:
        splits = range(self.fold_splits + len(self.batches))
        return [self.rows[self.training(split)] for split in splits]

    def divided(self, split: int) -> tuple[Rows, Rows, Mask]:
        """The rows to fit on, those to predict, and the places of the latter among the scored."""
        unseen = self.held_out(split)[self.scored]
        training = self.rows[self.training(split)].judging_blanks()
        return training, self.rows[self.scored[unseen]], unseen

    def method_names(self, own: Sequence[str]) -> tuple[str, ...]:
        references = (COVARIATES_ALONE, FEATURES_ALONE) if self.rows.covariates.size else ()
        return (*own, *references, PREVALENCE)

    def stages(
        self, name: str, procedure: Procedure, seconds: float, unaffected_by: Sequence[str]
    ) -> list[Stage[tuple["CrossValidation", Procedure]]]:
        """One for the folds and, if there are batches to leave out, one for those."""
        row, column = {"row": len(self.scored)}, {"class": self.rows.outcome.columns}
        outputs = {
            "held_out": Output("bool", row),
            "predictions": Output(
                "float64", {"method": self.method_names(procedure.names), **row, **column}
            ),
            "linear_predictions": Output(
                "float64", {"linear_model": procedure.panels.names, **row, **column}
            ),
            **threshold_outputs(self.rows),
            **procedure.details,
        }
        unaffected_by = (*unaffected_by, *AT_THRESHOLDS)
        inputs, of_batch = (self, procedure), {"predictions": Output("float64", row | column)}
        stages = [
            Stage(name, self.fold_splits, _fold, inputs, outputs, seconds, False, unaffected_by),
            Stage(
                "batches",
                len(self.batches),
                _batch,
                inputs,
                of_batch,
                seconds,
                False,
                unaffected_by,
            ),
        ]
        return [stage for stage in stages if stage.jobs]

    def gathered(self, results: Results, output: str = "predictions") -> dict[str, Floats]:
        """By method, repeats × scored rows × columns: NaN where it cannot predict a row."""
        methods, rows, columns = results.outputs[output].shape
        names = next(iter(results.outputs[output].dimensions.values()))
        assert not isinstance(names, int)
        predictions = np.empty((methods, len(self.folds), rows, columns))
        for block in results.blocks("held_out", output):
            jobs = zip(block["job"], block["held_out"], block[output], strict=True)
            for job, held_out, predicted in jobs:
                predictions[:, job // self.fold_count, held_out] = predicted[:, held_out]
        return dict(zip(names, predictions, strict=True))


def batches_to_leave_out(rows: Rows, compared: Mask) -> Ints:
    """Those that can be scored alone, and that leave `compared` rows of every class to train on."""
    if rows.batch is None or len(np.unique(rows.batch)) < _FEWEST_BATCHES:
        return np.arange(0)
    sizes, outcome, chosen = np.bincount(rows.batch), rows.outcome, []
    measure = outcome.headline
    for batch in np.argsort(-sizes, kind="stable")[: 4 * _MOST_BATCHES]:
        inside = rows.batch == batch
        rest = compared & ~np.isin(rows.groups, rows.groups[inside])
        if sizes[batch] < _FEWEST_BATCH_ROWS or rest.sum() < _FEWEST_BATCH_ROWS:
            continue
        own, one = outcome[inside], np.zeros(sizes[batch], dtype=np.intp)
        scorable = np.isfinite(own.measures()[measure].estimate(own.ideal, one, one).value)
        if scorable and all(each[rest].any() for each in outcome.needed().values()):
            chosen.append(batch)
    return np.sort(np.array(chosen[:_MOST_BATCHES] if len(chosen) > 1 else [], dtype=np.intp))


def covariates_alone(training: Rows, held_out: Rows) -> Floats:
    return fit_covariates_alone(training).predict(np.hstack([held_out.covariates, held_out.depth]))


def _fold(
    inputs: tuple[CrossValidation, Procedure], split: int, generator: np.random.Generator
) -> dict[str, ArrayLike]:
    validation, procedure = inputs
    rows, kept = validation.rows, validation.training(split)
    training, held_out, unseen = validation.divided(split)
    found, details, blend, panels = procedure.all_methods(training, held_out, split, generator)
    # Those who lack a modality may have another prevalence, and make the reference too easy.
    predicted = {**found, PREVALENCE: rows.outcome[kept & validation.compared].average}
    if rows.covariates.size:
        predicted[COVARIATES_ALONE] = covariates_alone(training, held_out)
        predicted[FEATURES_ALONE] = procedure.recommended(
            training.without_covariates(), held_out.without_covariates(), split, generator
        )

    def placed(by_name: Mapping[str, Floats], names: Sequence[str]) -> Floats:
        predictions = np.full((len(names), len(unseen), len(rows.outcome.columns)), np.nan)
        for position, name in enumerate(names):
            predictions[position, unseen] = by_name[name]
        return predictions

    linear = panels.predictions(held_out, generator)
    return {
        "held_out": unseen,
        "predictions": placed(predicted, validation.method_names(procedure.names)),
        "linear_predictions": placed(linear, procedure.panels.names),
        **({"thresholds": panels.thresholds(blend)} if training.outcome.risks() else {}),
        **details,
    }


def _batch(
    inputs: tuple[CrossValidation, Procedure], job: int, generator: np.random.Generator
) -> dict[str, ArrayLike]:
    validation, procedure = inputs
    rows, split = validation.rows, validation.fold_splits + job
    training, held_out, unseen = validation.divided(split)
    predictions = np.full((len(unseen), len(rows.outcome.columns)), np.nan)
    predictions[unseen] = procedure.recommended(training, held_out, split, generator)
    return {"predictions": predictions}

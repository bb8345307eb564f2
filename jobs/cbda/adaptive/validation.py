"""The final model, and the cross-validation of everything that leads to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.cbda.adaptive.alone import q_values_alone
from fanfold.jobs.cbda.adaptive.selection import Selection, select
from fanfold.jobs.cbda.adaptive.training import Training
from fanfold.jobs.cbda.rows import Rows
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.evaluation.intervals import CROSS_VALIDATION_INFLATION, Interval
from fanfold.methods.evaluation.metrics import performance
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.super_learner import SuperLearner
from fanfold.methods.outcomes import coded
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.pipeline.stage import Arrays, Output, Run, Stage
from fanfold.tables.study import Study

MOST_ROWS = 20_000
# With none, all predictions would tie, and folds would be ranked by their shares of the classes.
_LEAST_TRUST = 0.1


@dataclass(frozen=True)
class Analysis:
    training: Training
    """All rows, with the fold of each."""
    settings: Settings
    selection: Selection
    fold_selections: Sequence[Selection]
    q_values_alone: Floats
    panel: Ints
    learner: SuperLearner
    held_out: Rows
    predictions: Floats
    performance: dict[str, Interval]

    @property
    def study(self) -> Study:
        return self.training.study

    @property
    def discoveries(self) -> Ints:
        """The head of each selected group, best first."""
        order = self.selection.order
        heads = self.selection.heads[order] == order
        return order[heads & (self.selection.q_values[order] <= self.settings.fdr)]

    @property
    def stability(self) -> Floats:
        """The share of folds that selected each feature, or any of its near-copies."""
        heads, fdr = self.selection.heads, self.settings.fdr
        found = [
            np.bincount(heads, fold.q_values <= fdr)[heads] > 0 for fold in self.fold_selections
        ]
        return np.mean(found, axis=0)

    def names(self, features: Sequence[int] | Ints) -> list[str]:
        return [self.study.features[position].name for position in features]


@dataclass(frozen=True)
class _Model:
    """All that is needed to fit one training set's model."""

    training: Training
    panel: Ints
    certainty: float
    """The mean probability of the panel's features."""
    any_signal: float
    options: Options

    @classmethod
    def of(cls, training: Training, selection: Selection, settings: Settings) -> "_Model":
        assert settings.top
        panel = selection.panel(settings.top)
        certainty = float(selection.probabilities[panel].mean())
        # Without a refit every learner is kept, so the weights can still be changed.
        options = settings.ensemble(Options(refit=False, trees=100))
        return cls(training, panel, certainty, selection.any_signal, options)

    def fit(self, generator: np.random.Generator) -> SuperLearner:
        sample = self.training.draw(MOST_ROWS, generator, balance=False)
        learner = sample.fit(sample.values(self.panel), self.panel, self.options, generator)
        return replace(learner, weights=self._tempered(learner))

    def _tempered(self, learner: SuperLearner) -> Floats:
        """Weights that allow for the panel having been chosen on the rows that set them.

        Those rows flatter whichever learner trusts a lucky panel most. So the weights move towards
        equal ones as far as the panel is in doubt, and towards the mean if there may be no signal.
        """
        working = np.array([not error for error in learner.errors])
        working[0] = not working[1:].any()
        weights = self.certainty * learner.weights + (1 - self.certainty) * working / working.sum()
        trust = max(self.any_signal, _LEAST_TRUST)
        return trust * weights + (1 - trust) * (np.arange(len(weights)) == 0)


def draw_folds(study: Study, count: int, run: Run) -> Ints:
    outcome = Training(study).outcome
    classes, generator = len(outcome.classes), run.generator("folds")
    return assign_folds(coded(outcome.values, classes), study.groups, count, generator).astype(
        np.int8
    )


def model_seconds(rows: int) -> float:
    return 0.2 + 5e-4 * min(rows, MOST_ROWS)


def validates_on_workers(rows: int, folds: int) -> bool:
    """A few small models take less time to fit than each worker would take to import XGBoost."""
    return folds * model_seconds(rows) > 3


def mine_and_validate(study: Study, settings: Settings, run: Run) -> Analysis:
    folds = draw_folds(study, settings.validation_folds, run)
    trainings = [Training(study, folds, left_out) for left_out in range(-1, folds.max() + 1)]
    selections = select(run, trainings, settings)
    final, *models = (
        _Model.of(training, found, settings)
        for training, found in zip(trainings, selections, strict=True)
    )
    rows, predictions = _predict_folds(run, models, folds)
    held_out = Rows.of(study)[rows]
    return Analysis(
        trainings[0],
        settings,
        selections[0],
        selections[1:],
        q_values_alone(study, run),
        final.panel,
        final.fit(run.generator("final-model")),
        held_out,
        predictions,
        performance(held_out.outcome, predictions, held_out.groups, CROSS_VALIDATION_INFLATION),
    )


def _predict_folds(run: Run, models: Sequence[_Model], folds: Ints) -> tuple[Ints, Floats]:
    """Rows in order, and what the model that never saw each of them predicts."""
    order = run.generator("held-out").permutation(len(folds))
    scored = [np.sort(order[folds[order] == fold][:MOST_ROWS]) for fold in range(len(models))]
    columns = max(len(models[0].training.outcome.classes), 1)
    outputs = {"prediction": Output("float64", {"row": max(map(len, scored)), "column": columns})}
    inputs, seconds = (models, scored), model_seconds(len(folds))
    [results] = (run if validates_on_workers(len(folds), len(models)) else MemoryRun(run.seed))(
        Stage("validation", len(models), _predict, inputs, outputs, seconds, unaffected_by=["fdr"])
    )
    padded, rows = results["prediction"], np.concatenate(scored)
    predictions = np.concatenate([padded[fold, : len(some)] for fold, some in enumerate(scored)])
    return np.sort(rows), predictions[np.argsort(rows)]


def _predict(
    inputs: tuple[Sequence[_Model], Sequence[Ints]], fold: int, generator: np.random.Generator
) -> Arrays:
    models, scored = inputs
    model, rows = models[fold], scored[fold]
    predictions = model.fit(generator).predict(model.training.study.values(model.panel, rows))
    padding = ((0, max(map(len, scored)) - len(rows)), (0, 0))
    return {"prediction": np.pad(predictions, padding, constant_values=np.nan)}

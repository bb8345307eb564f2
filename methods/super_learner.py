"""The super learner (van der Laan, Polley and Hubbard 2007): learners weighted by cross-validation.

Imputation, scaling and SMOTE are redone inside each fold, on its training rows alone.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from fanfold.methods.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.convex import (
    least_squares_weights,
    log_likelihood_weights,
    pool_log_odds,
    trimmed_log,
)
from fanfold.methods.learners.fitting import LEARNER_TYPES, Learner, fit_learner
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.penalised import platt_scaling
from fanfold.methods.learners.task import as_probabilities, as_targets, expected_targets
from fanfold.methods.preparation import PREPARATION_TYPES, Preparation, fit_preparation
from fanfold.methods.resampling import assign_folds
from fanfold.methods.smote import shortfalls, smote
from fanfold.methods.state import from_state, to_state

Mapper = Callable[[Callable[[int], Any], Sequence[int]], Iterable[Any]]

_NO_FOLD = -1


@dataclass(frozen=True)
class Library:
    """The learners as fitted to one set of rows; None for one that failed."""

    preparation: Preparation
    learners: tuple[Learner | None, ...]


@dataclass(frozen=True)
class SuperLearner:
    names: tuple[str, ...]
    weights: Floats
    errors: tuple[str, ...]
    """For each learner, why it was dropped. Empty if it was not."""
    classes: int
    pools_log_odds: bool
    libraries: tuple[Library, ...]
    """Their predictions are averaged."""
    recalibration: Floats | None
    """After SMOTE: learners × targets × (intercept, slope), on the scale of log odds."""
    out_of_fold: Floats
    """Learners × rows × columns, NaN for a dropped learner. Not saved.

    The weights and the recalibration were fitted to these, so they flatter the ensemble.
    """

    @property
    def failures(self) -> dict[str, str]:
        return {name: error for name, error in zip(self.names, self.errors, strict=True) if error}

    def predict(self, values: Floats) -> Floats:
        used = self.weights > 0
        each = self._predict(values, used)[used]
        if self.pools_log_odds:
            return pool_log_odds(each, self.weights[used])
        mixed = np.tensordot(self.weights[used], each, 1)
        return np.minimum(mixed, 1) if self.classes else mixed

    def predict_each(self, values: Floats) -> Floats:
        """Learners × rows × columns, NaN for a dropped learner."""
        return self._predict(values, np.array([not error for error in self.errors]))

    def _predict(self, values: Floats, wanted: Mask) -> Floats:
        each = np.zeros((len(self.names), len(values), max(self.classes, 1)))
        each[~wanted] = np.nan
        for library in self.libraries:
            design = library.preparation.apply(values)
            for index, learner in enumerate(library.learners):
                if learner and wanted[index]:
                    predictions = learner.predict(design)
                    if self.recalibration is not None:
                        predictions = _recalibrated(predictions, self.recalibration[index])
                    each[index] += predictions / len(self.libraries)
        return each

    def state(self) -> dict[str, Any]:
        return to_state(replace(self, out_of_fold=self.out_of_fold[:, :0]))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "SuperLearner":
        return from_state(state, (cls, Library, *PREPARATION_TYPES, *LEARNER_TYPES))


@dataclass(frozen=True)
class _FoldResult:
    library: Library | None
    """None if it will never predict again."""
    predictions: Floats
    errors: list[str]


@dataclass(frozen=True)
class _Training:
    values: Floats
    levels: Ints
    outcome: Numbers
    classes: int
    groups: Ints
    folds: Ints
    options: Options
    seed: int

    @property
    def balances(self) -> bool:
        # With a single group there are no folds, and so no way to recalibrate afterwards.
        possible = self.options.balance and self.classes and self.folds.any()
        return bool(possible and shortfalls(self.outcome).any())

    def fit_without(self, fold: int) -> _FoldResult:
        held_out = self.folds == fold
        preparation, design, rows = self._prepare(np.flatnonzero(~held_out), fold)
        unseen = preparation.apply(self.values[held_out])
        data = design, self.outcome[rows], self.classes, self.groups[rows]
        choices = self.options.library
        predictions = np.full((len(choices), len(unseen), max(self.classes, 1)), np.nan)
        learners: list[Learner | None] = [None] * len(choices)
        errors = [""] * len(choices)
        for index, choice in enumerate(choices):
            try:
                learner = fit_learner(choice, *data, self._generator(fold, index + 1), self.options)
                # The last fit holds out no row, but must be seen to predict like the others.
                made = learner.predict(unseen if len(unseen) else design[:1])
                if not np.isfinite(made).all():
                    raise ValueError("its predictions are not finite")
                learners[index], predictions[index] = learner, made
            except (MemoryError, ImportError):
                # Faults of the machine. Dropping the learner would make results depend on it.
                raise
            except Exception as error:
                errors[index] = f"{type(error).__name__}: {error}"
        kept = fold == _NO_FOLD or not self.options.refit
        library = Library(preparation, tuple(learners)) if kept else None
        return _FoldResult(library, predictions, errors)

    def _prepare(self, rows: Ints, fold: int) -> tuple[Preparation, Floats, Ints]:
        """The preparation, the design to train on, and the input row behind each of its rows."""
        values, generator = self.values[rows], self._generator(fold, 0)
        preparation = fit_preparation(values, self.levels, self.options.imputation, generator)
        design = preparation.apply(values)
        if not self.balances:
            return preparation, design, rows
        # Which classes are short is decided once, so that one recalibration suits every fit.
        wanted = shortfalls(self.outcome) * len(rows) // len(self.outcome)
        numeric = preparation.category < 0
        design, parents = smote(design, self.outcome[rows], wanted, numeric, generator)
        return preparation, design, rows[parents]

    def _generator(self, fold: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, fold - _NO_FOLD, purpose])


def fit_super_learner(
    values: Floats,
    levels: Ints,
    outcome: Numbers,
    classes: int,
    groups: Ints,
    generator: np.random.Generator,
    options: Options,
    mapper: Mapper = map,
) -> SuperLearner:
    """Takes raw values. `mapper` runs the folds, wherever it likes, with the same result.

    Rows that are all of one group cannot be cross-validated, and give the learners equal weights.
    """
    outcome = outcome.astype(np.intp if classes else float)
    folds = assign_folds(outcome, classes, groups, options.folds, generator)
    seed = int(generator.integers(2**63))
    training = _Training(values, levels, outcome, classes, groups, folds, options, seed)
    held_out = list(range(folds.max() + 1)) if folds.any() else []
    fits = [*held_out, _NO_FOLD] if options.refit or not held_out else held_out
    results: list[_FoldResult] = list(mapper(training.fit_without, fits))

    by_learner = zip(*(result.errors for result in results), strict=True)
    errors = tuple(next(filter(None, messages), "") for messages in by_learner)
    working = np.array([not error for error in errors])
    if errors[0]:
        raise ValueError(f"Not even the mean of the outcome could be fitted. {errors[0]}")
    out_of_fold = np.full((len(errors), len(outcome), max(classes, 1)), np.nan)
    for fold, result in zip(fits, results, strict=True):
        out_of_fold[:, folds == fold] = result.predictions
    out_of_fold[~working] = np.nan

    recalibration = None
    if training.balances:
        recalibration = np.zeros((len(errors), classes if classes > 2 else 1, 2))
        for index in np.flatnonzero(working):
            recalibration[index] = _fit_recalibration(out_of_fold[index], outcome)
            out_of_fold[index] = _recalibrated(out_of_fold[index], recalibration[index])

    pools = options.weighting == "log_likelihood" and classes > 0
    weights = working / working.sum()
    if held_out:
        weights[working] = _weigh(out_of_fold[working], outcome, classes, pools)
    libraries = tuple(result.library for result in results if result.library)
    return SuperLearner(
        options.names, weights, errors, classes, pools, libraries, recalibration, out_of_fold
    )


def _weigh(out_of_fold: Floats, outcome: Numbers, classes: int, pools_log_odds: bool) -> Floats:
    if pools_log_odds:
        return log_likelihood_weights(out_of_fold, outcome)
    target = np.eye(classes)[outcome] if classes else outcome[:, None]
    return least_squares_weights(out_of_fold, target)


def _log_odds(probabilities: Floats) -> Floats:
    expected = expected_targets(probabilities)
    return trimmed_log(expected) - trimmed_log(1 - expected)


def _fit_recalibration(out_of_fold: Floats, outcome: Ints) -> Floats:
    """Brings a learner trained on balanced rows back to the real rows' risks.

    Shifting by the known change of prevalence would overcorrect a forest, which SMOTE moves less.
    """
    targets = as_targets(outcome, out_of_fold.shape[1])
    return np.array(list(map(platt_scaling, _log_odds(out_of_fold).T, targets.T)))


def _recalibrated(probabilities: Floats, lines: Floats) -> Floats:
    return as_probabilities(expit(lines[:, 0] + lines[:, 1] * _log_odds(probabilities)))

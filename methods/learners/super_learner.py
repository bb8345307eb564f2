"""The super learner (van der Laan, Polley and Hubbard 2007): learners weighted by cross-validation.

Imputation, scaling and SMOTE are redone inside each fold, on its training rows alone.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.learners.convex import (
    least_squares_weights,
    log_likelihood_weights,
    pool_log_odds,
)
from fanfold.methods.learners.fitting import LEARNER_TYPES, Learner, fit_learner
from fanfold.methods.learners.options import Options
from fanfold.methods.outcomes import coded
from fanfold.methods.preparation.design import PREPARATION_TYPES, Preparation, fit_preparation
from fanfold.methods.preparation.smote import fit_recalibration, recalibrated, shortfalls, smote
from fanfold.methods.state import from_state, to_state

Mapper = Callable[[Callable[[int], Any], Sequence[int]], Iterable[Any]]

_NO_FOLD = -1


@dataclass(frozen=True)
class Library:
    """The learners as fitted to one set of rows; None for one that failed or has no weight."""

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
        each = self.predict_each(values)[used]
        if self.pools_log_odds:
            return pool_log_odds(each, self.weights[used])
        mixed = np.tensordot(self.weights[used], each, 1)
        return np.minimum(mixed, 1) if self.classes else mixed

    def predict_each(self, values: Floats) -> Floats:
        """Learners × rows × columns, NaN for a learner with no weight."""
        each = np.zeros((len(self.names), len(values), max(self.classes, 1)))
        each[self.weights == 0] = np.nan
        for library in self.libraries:
            design = library.preparation.apply(values)
            for index, learner in enumerate(library.learners):
                if learner and self.weights[index]:
                    predictions = learner.predict(design)
                    if self.recalibration is not None:
                        predictions = recalibrated(predictions, self.recalibration[index])
                    each[index] += predictions / len(self.libraries)
        return each

    def state(self) -> dict[str, Any]:
        return to_state(replace(self, out_of_fold=self.out_of_fold[:, :0]))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "SuperLearner":
        return from_state(state, (cls, Library, *PREPARATION_TYPES, *LEARNER_TYPES))


class _Fits(NamedTuple):
    held_out: Floats
    """Learners × rows × columns."""
    errors: dict[int, str]
    libraries: tuple[Library, ...]
    """Only those that will predict again."""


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

    @property
    def pools_log_odds(self) -> bool:
        return self.options.weighting == "log_likelihood" and self.classes > 0

    def cross_validate(self, mapper: Mapper) -> _Fits:
        learners = range(len(self.options.library))
        folds = list(range(self.folds.max() + 1)) if self.folds.any() else []
        results: list[_Fits] = list(mapper(partial(self.fit_without, learners=learners), folds))
        held_out = np.full((len(learners), len(self.folds), max(self.classes, 1)), np.nan)
        for fold, result in enumerate(results):
            held_out[:, self.folds == fold] = result.held_out
        errors = {index: error for result in results for index, error in result.errors.items()}
        return _Fits(held_out, errors, tuple(x for result in results for x in result.libraries))

    def fit_without(self, fold: int, learners: Sequence[int]) -> _Fits:
        preparation, design, rows = self._prepare(np.flatnonzero(self.folds != fold), fold)
        unseen = preparation.apply(self.values[self.folds == fold])
        data = design, self.outcome[rows], self.classes, self.groups[rows]
        choices, synthetic = self.options.library, len(rows) + len(unseen) - len(self.values)
        held_out = np.full((len(choices), len(unseen), max(self.classes, 1)), np.nan)
        fitted: list[Learner | None] = [None] * len(choices)
        errors = {}
        for index in learners:
            generator = self._generator(fold, index + 1)
            try:
                learner = fit_learner(choices[index], *data, generator, self.options, synthetic)
                # The last fit holds out no row, but must be seen to predict like the others.
                predictions = learner.predict(unseen if len(unseen) else design[:1])
                if not np.isfinite(predictions).all():
                    raise ValueError("its predictions are not finite")
                fitted[index], held_out[index] = learner, predictions
            except (MemoryError, ImportError):
                # Faults of the machine. Dropping the learner would make results depend on it.
                raise
            except Exception as error:
                errors[index] = f"{type(error).__name__}: {error}"
        kept = fold == _NO_FOLD or not self.options.refit
        return _Fits(held_out, errors, (Library(preparation, tuple(fitted)),) if kept else ())

    def weigh(self, out_of_fold: Floats, errors: Mapping[int, str]) -> Floats:
        if 0 in errors:
            raise ValueError(f"Not even the mean of the outcome could be fitted. {errors[0]}")
        working = [index for index in range(len(out_of_fold)) if index not in errors]
        weights = np.zeros(len(out_of_fold))
        if not self.folds.any():
            weights[working] = 1 / len(working)
        elif self.pools_log_odds:
            weights[working] = log_likelihood_weights(out_of_fold[working], self.outcome)
        else:
            target = np.eye(self.classes)[self.outcome] if self.classes else self.outcome[:, None]
            weights[working] = least_squares_weights(out_of_fold[working], target)
        return weights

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
    folds = assign_folds(coded(outcome, classes), groups, options.folds, generator)
    seed = int(generator.integers(2**63))
    training = _Training(values, levels, outcome, classes, groups, folds, options, seed)
    out_of_fold, errors, libraries = training.cross_validate(mapper)

    recalibration = None
    if training.balances:
        recalibration = np.zeros((len(out_of_fold), classes if classes > 2 else 1, 2))
        for index in set(range(len(out_of_fold))) - set(errors):
            recalibration[index] = fit_recalibration(out_of_fold[index], outcome)
            out_of_fold[index] = recalibrated(out_of_fold[index], recalibration[index])

    weights = training.weigh(out_of_fold, errors)
    while not libraries:
        last = partial(training.fit_without, learners=np.flatnonzero(weights).tolist())
        [result] = mapper(last, [_NO_FOLD])
        if result.errors:
            errors |= result.errors
            weights = training.weigh(out_of_fold, errors)
        else:
            libraries = result.libraries
    out_of_fold[list(errors)] = np.nan
    return SuperLearner(
        names=options.names,
        weights=weights,
        errors=tuple(errors.get(index, "") for index in range(len(weights))),
        classes=classes,
        pools_log_odds=training.pools_log_odds,
        libraries=libraries,
        recalibration=recalibration,
        out_of_fold=out_of_fold,
    )

"""The super learner (van der Laan, Polley and Hubbard 2007): a stack of the user's learners.

Imputation, scaling and SMOTE are redone inside each fold, on its training rows alone.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.baseline import training_context, with_baseline
from fanfold.methods.learners.convex import log_likelihood_weights
from fanfold.methods.learners.encoding import Encoding, prepare
from fanfold.methods.learners.fitting import fit_learner
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.stack import Fit, Member, OutOfFold, Stack
from fanfold.methods.preparation.smote import fit_recalibration, recalibrated, shortfalls, smote

Mapper = Callable[[Callable[[int], Any], Sequence[int]], Iterable[Any]]

_NO_FOLD = -1


class _Fits(NamedTuple):
    held_out: Floats
    """Learners × rows × columns."""
    failures: dict[int, str]
    fits: dict[int, Fit]
    """By learner, and only if they will predict again."""


def is_balanced_by_smote(rows: Rows, options: Options) -> bool:
    """Synthetic rows have no covariates or batch of their own, so those rule SMOTE out."""
    possible = options.balance and rows.outcome.classes and not rows.adjusted
    return bool(possible and shortfalls(rows.outcome.strata).any())


@dataclass(frozen=True)
class _Folding:
    rows: Rows
    folds: Ints
    options: Options
    seed: int

    @cached_property
    def balances(self) -> bool:
        # With a single group there are no folds, and so no way to recalibrate afterwards.
        return bool(self.folds.any()) and is_balanced_by_smote(self.rows, self.options)

    @property
    def pools_log_odds(self) -> bool:
        return self.options.weighting == "log_likelihood" and bool(self.rows.outcome.classes)

    def fit_without(self, fold: int, learners: Sequence[int]) -> _Fits:
        encoding, training = self._prepare(fold)
        # The last fit holds out no row, but must be seen to predict like the others.
        unseen = self.rows[self.folds == fold] if fold != _NO_FOLD else self.rows[:1]
        design, context = encoding(unseen.values), training_context(unseen)
        synthetic = len(training) - int(np.count_nonzero(self.folds != fold))
        choices = self.options.library
        held_out = np.full((len(choices), len(unseen), len(unseen.outcome.columns)), np.nan)
        fits, failures = {}, {}
        for index in learners:
            generator = self._generator(fold, index + 1)
            try:
                learner = fit_learner(choices[index], training, generator, self.options, synthetic)
                held_out[index] = learner.predict(design, context)
                if not np.isfinite(held_out[index]).all():
                    raise ValueError("its predictions are not finite")
                fits[index] = Fit(encoding, learner)
            except (MemoryError, ImportError):
                # Faults of the machine. Dropping the learner would make results depend on it.
                raise
            except Exception as error:
                failures[index] = f"{type(error).__name__}: {error}"
        kept = fold == _NO_FOLD or not self.options.refit
        return _Fits(held_out, failures, fits if kept else {})

    def weigh(self, out_of_fold: OutOfFold, failures: Mapping[int, str]) -> Floats:
        if 0 in failures:
            raise ValueError(f"Not even the mean of the outcome could be fitted. {failures[0]}")
        working = ~np.isin(np.arange(len(out_of_fold.predictions)), list(failures))
        if not self.folds.any():
            return working / working.sum()
        if not self.pools_log_odds:
            return out_of_fold.weights(working)
        weights, codes = np.zeros(len(working)), self.rows.outcome.strata
        weights[working] = log_likelihood_weights(out_of_fold.predictions[working], codes)
        return weights

    def _prepare(self, fold: int) -> tuple[Encoding, Rows]:
        """The encoding, and the rows to train on, holding their design."""
        rows, generator = self.rows[self.folds != fold], self._generator(fold, 0)
        preparation, design = prepare(rows, self.options.imputation, generator)
        context = rows.baseline.context if rows.baseline else None
        encoding = Encoding((np.arange(rows.width),), (preparation,), context=context)
        if not self.balances:
            return encoding, rows.holding(design)
        # Which classes are short is decided once, so that one recalibration suits every fit.
        wanted = shortfalls(self.rows.outcome.strata) * len(rows) // len(self.rows)
        design, parents = smote(design, rows.outcome.strata, wanted, preparation.numeric, generator)
        return encoding, rows[parents].holding(design)

    def _generator(self, fold: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, fold - _NO_FOLD, purpose])


def fit_super_learner(
    rows: Rows, generator: np.random.Generator, options: Options, mapper: Mapper = map
) -> Stack:
    """`rows` hold raw values in memory. `mapper` runs the folds wherever it likes.

    Rows that are all of one group cannot be cross-validated, and give the learners equal weights.
    """
    folds, outcome = rows.folds(options.folds, generator), rows.outcome
    folding = _Folding(with_baseline(rows), folds, options, int(generator.integers(2**63)))
    learners = range(len(options.library))
    numbers = list(range(folds.max() + 1)) if folds.any() else []
    results: list[_Fits] = list(mapper(partial(folding.fit_without, learners=learners), numbers))
    predictions = np.full((len(learners), len(rows), len(outcome.columns)), np.nan)
    for fold, result in enumerate(results):
        predictions[:, folds == fold] = result.held_out
    failures = {index: text for result in results for index, text in result.failures.items()}
    lines = {}
    for index in set(learners) - set(failures) if folding.balances else ():
        lines[index] = fit_recalibration(predictions[index], outcome)
        predictions[index] = recalibrated(predictions[index], lines[index])
    out_of_fold = OutOfFold.of(predictions, outcome, np.zeros(len(learners)))
    weights = folding.weigh(out_of_fold, failures)
    while not any(result.fits for result in results):
        last = partial(folding.fit_without, learners=np.flatnonzero(weights).tolist())
        [result] = mapper(last, [_NO_FOLD])
        failures |= result.failures
        weights = folding.weigh(out_of_fold, failures) if result.failures else weights
        results = [] if result.failures else [result]
    predictions[list(failures)] = np.nan
    members = tuple(
        Member(
            name,
            () if index in failures else tuple(r.fits[index] for r in results if index in r.fits),
            recalibration=lines.get(index),
            failure=failures.get(index, ""),
        )
        for index, name in enumerate(options.names)
    )
    return Stack(members, weights, out_of_fold, folding.pools_log_odds)

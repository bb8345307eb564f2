"""The training rows of one fit. What several methods need of them is worked out once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from zlib import crc32

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.resampling import assign_folds, dense_codes
from fanfold.methods.fusion.strategy import DIMENSIONS, NEIGHBOURS
from fanfold.methods.learners.fitting import Learner, fit_learner
from fanfold.methods.learners.options import Imputation, Options
from fanfold.methods.learners.task import Model
from fanfold.methods.outcomes import coded
from fanfold.methods.preparation.design import Preparation, fit_preparation

INNER_FOLDS = 5
FOREST = "random_forest"


@dataclass(frozen=True)
class Modality:
    columns: Ints
    imputation: Imputation = "median"
    dimensions: int = DIMENSIONS
    neighbours: int = NEIGHBOURS
    bandwidth: float = 1.0


@dataclass(frozen=True)
class Reading:
    """From the raw values of all features to the design of some modalities, side by side."""

    parts: tuple[Ints, ...]
    """The columns of each."""
    preparations: tuple[Preparation, ...]
    may_be_absent: bool
    """Not so for the only modality: there, a row with no values is imputed like any other."""

    @property
    def numeric(self) -> Mask:
        return np.concatenate([preparation.category < 0 for preparation in self.preparations])

    def usable(self, values: Floats) -> Mask:
        return has_all(values, self.parts if self.may_be_absent else ())

    def __call__(self, values: Floats) -> Floats:
        pairs = zip(self.parts, self.preparations, strict=True)
        return np.hstack([preparation.apply(values[:, columns]) for columns, preparation in pairs])


def has_all(values: Floats, parts: Iterable[Ints]) -> Mask:
    """A row has a modality if it has any value of it."""
    complete = np.ones(len(values), dtype=bool)
    for columns in parts:
        complete &= ~np.isnan(values[:, columns]).all(axis=1)
    return complete


@dataclass(frozen=True)
class Training:
    values: Floats
    levels: Ints
    modalities: Mapping[str, Modality]
    outcome: Ints
    classes: int
    groups: Ints
    seed: int
    trees: int

    @cached_property
    def sources(self) -> list["Source"]:
        """Each modality, on the rows that have it."""
        return [self._prepare(name, modality) for name, modality in self.modalities.items()]

    @cached_property
    def joined(self) -> "Source":
        """All modalities side by side, on the rows that have every one."""
        if len(self.sources) == 1:
            return self.sources[0]
        reading = Reading(
            tuple(source.reading.parts[0] for source in self.sources),
            tuple(source.reading.preparations[0] for source in self.sources),
            may_be_absent=True,
        )
        return self._source(tuple(self.modalities), reading)

    def _prepare(self, name: str, modality: Modality) -> "Source":
        columns, several = modality.columns, len(self.modalities) > 1
        rows = has_all(self.values, [columns] if several else [])
        preparation = fit_preparation(
            self.values[np.ix_(rows, columns)],
            self.levels[columns],
            modality.imputation,
            seeded(self.seed, "imputation", name),
        )
        return self._source((name,), Reading((columns,), (preparation,), several))

    def _source(self, names: tuple[str, ...], reading: Reading) -> "Source":
        rows = reading.usable(self.values)
        return Source(
            names=names,
            reading=reading,
            rows=rows,
            design=reading(self.values[rows]),
            outcome=self.outcome[rows],
            classes=self.classes,
            groups=dense_codes(self.groups[rows]),
            seed=self.seed,
            options=Options(trees=self.trees),
        )


@dataclass(frozen=True)
class Source:
    """Prepared training rows of one modality, or of several side by side."""

    names: tuple[str, ...]
    reading: Reading
    rows: Mask
    design: Floats
    outcome: Ints
    classes: int
    groups: Ints
    seed: int
    options: Options
    _learners: dict[str, Learner] = field(default_factory=dict, init=False)
    _held_out: dict[str, Floats] = field(default_factory=dict, init=False)

    def learner(self, choice: str) -> Learner:
        """On the design as it is. Fitted once, for all the methods that ask."""
        if choice not in self._learners:
            self._learners[choice] = self.fit(choice, self.design)
        return self._learners[choice]

    def held_out(self, choice: str) -> Floats:
        """The same learner's out-of-fold predictions."""
        if choice not in self._held_out:
            fit = partial(self.fit, choice, self.design)
            self._held_out[choice] = self.out_of_fold(self.design, fit)
        return self._held_out[choice]

    def fit(self, choice: str, design: Floats, rows: Mask | None = None) -> Learner:
        """A learner on any columns derived from the design, and on all its rows or some."""
        chosen = slice(None) if rows is None else rows
        outcome, groups = self.outcome[chosen], self.groups[chosen]
        generator = seeded(self.seed, choice, self.names, b"" if rows is None else rows.tobytes())
        return fit_learner(
            choice, design[chosen], outcome, self.classes, groups, generator, self.options
        )

    def out_of_fold(self, design: Floats, fit: Callable[[Mask], Model]) -> Floats:
        """Each row's prediction by a fit to the inner folds that it is not in."""
        generator = seeded(self.seed, "inner folds")
        folds = assign_folds(coded(self.outcome, self.classes), self.groups, INNER_FOLDS, generator)
        predictions = np.full((len(design), self.classes), 1 / self.classes)
        # Rows that are all of one group have no others to be predicted from.
        for fold in np.unique(folds) if folds.any() else ():
            predictions[folds == fold] = fit(folds != fold).predict(design[folds == fold])
        return predictions

    def spread_out(self, predictions: Floats) -> Floats:
        """A row for every training row, NaN for those that this source lacks."""
        spread = np.full((len(self.rows), predictions.shape[1]), np.nan)
        spread[self.rows] = predictions
        return spread


def seeded(seed: int, *purpose: object) -> np.random.Generator:
    """The same draws for the same purpose, whichever other methods are fitted."""
    return np.random.default_rng([seed, crc32(repr(purpose).encode())])

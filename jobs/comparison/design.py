"""Which methods are compared, on which rows, and what that will cost."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fanfold.errors import InputError
from fanfold.jobs.comparison.settings import ComparisonSettings
from fanfold.jobs.supervised.cross_validation import CrossValidation, SplitFit
from fanfold.jobs.supervised.panels import PanelFit, Panels
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.auto import fit_auto
from fanfold.methods.learners.modalities import Modalities, Modality
from fanfold.methods.learners.stack import Stack
from fanfold.methods.preparation.design import design_width
from fanfold.phrases import counted, joined
from fanfold.pipeline.findings import Plan
from fanfold.pipeline.stage import Output

AUTO = "auto"


@dataclass(frozen=True)
class Methods(ABC):
    """The methods that a kind compares."""

    modalities: Mapping[str, Modality]
    trees: int

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """`auto` first."""

    @property
    @abstractmethod
    def details(self) -> Mapping[str, Output]: ...

    @abstractmethod
    def predictions(
        self, training: Modalities, auto: Stack, held_out: Floats
    ) -> tuple[Mapping[str, Floats], Mapping[str, ArrayLike]]:
        """The other methods' predictions for the held-out inputs, and the details."""

    def prepared(self, rows: Rows, generator: np.random.Generator) -> Modalities:
        in_memory = rows.only(np.arange(rows.width))
        return Modalities(in_memory, self.modalities, int(generator.integers(2**63)), self.trees)


@dataclass(frozen=True)
class Compared:
    """The methods as a procedure to cross-validate. A chosen panel restricts `auto` alone."""

    methods: Methods
    panels: Panels

    @property
    def names(self) -> tuple[str, ...]:
        return self.methods.names

    @property
    def details(self) -> Mapping[str, Output]:
        return self.methods.details

    def fit(self, rows: Rows, generator: np.random.Generator) -> tuple[Stack, Ints, PanelFit]:
        """The recommended model, the features that it reads, and the linear models."""
        prepared = self.methods.prepared(rows, generator)
        linear = self.panels.fit(prepared.rows, generator)
        return *self._auto(prepared, linear), linear

    def recommended(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> Floats:
        if self.panels.chosen is None:
            return fit_auto(self.methods.prepared(training, generator)).predict(held_out.inputs)
        auto, features, _ = self.fit(training, generator)
        return auto.predict(held_out.only(features).inputs)

    def all_methods(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> SplitFit:
        prepared = self.methods.prepared(training, generator)
        linear = self.panels.fit(prepared.rows, generator)
        auto, features = self._auto(prepared, linear)
        whole = auto if self.panels.chosen is None else fit_auto(prepared)
        others, details = self.methods.predictions(prepared, whole, held_out.inputs)
        predictions = {AUTO: auto.predict(held_out.only(features).inputs), **others}
        return SplitFit(predictions, details, auto, linear)

    def _auto(self, prepared: Modalities, linear: PanelFit) -> tuple[Stack, Ints]:
        if self.panels.chosen is None:
            return fit_auto(prepared), np.arange(prepared.rows.width)
        panel = {"panel": Modality(np.arange(len(linear.panel)), self.panels.imputation)}
        rows = prepared.given.only(linear.panel)
        return fit_auto(replace(prepared, given=rows, settings=panel)), linear.panel


@dataclass(frozen=True)
class Design:
    kind: str
    rows: Rows
    settings: ComparisonSettings
    methods: Methods
    compared: Mask
    """The rows on which every method can be scored."""
    binary_seconds: float
    """The CPU time of one fold, for two classes and no covariates."""

    @property
    def seconds(self) -> float:
        responses = 0.3 + 0.7 * len(self.rows.outcome.responses())
        return self.binary_seconds * responses * (1.7 if self.rows.covariates.size else 1)

    def validation(self, seed: int) -> CrossValidation:
        settings = self.settings
        return CrossValidation.deal(
            self.rows, settings.folds, settings.repeats, seed, self.compared
        )

    def plan(self) -> Plan:
        self._check_classes()
        validation, rows = self.validation(0), self.rows
        names = validation.method_names(self.methods.names)
        for name in set(self.settings.primary or ()) - set(names):
            raise InputError(
                f'{self.kind}.primary: there is no method "{name}". Name two of {joined(names)}.'
            )
        jobs = validation.fold_splits + len(validation.batches)
        cells, repeats = (
            (len(names) + 9) * len(rows) * len(rows.outcome.columns),
            self.settings.repeats,
        )
        return Plan(
            self.settings,
            jobs=jobs,
            seconds=jobs * self.seconds,
            disk=8 * cells * repeats,
            memory=64 * len(rows) * design_width(rows.levels) + 16 * cells + 50_000_000,
            reduce_seconds=2 + self.seconds + 4e-7 * cells * repeats,
        )

    def _check_classes(self) -> None:
        folds, rows = self.settings.folds, self.rows[self.compared]
        among = "" if self.compared.all() else " with every modality"
        for name, members in rows.outcome.needed().items():
            if (count := len(np.unique(rows.groups[members]))) < folds:
                lower = f"Set {self.kind}.folds to {count}, or merge" if count >= 2 else "Merge"
                raise InputError(
                    f'Column "{rows.outcome.name}": class "{name}" has {counted(count, "subject")}'
                    f"{among}, but each of the {folds} folds needs one.\n"
                    f"{lower} the class with another, or remove its rows."
                )

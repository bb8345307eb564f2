"""Which methods are compared, on which rows, and what that will cost."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fanfold.errors import InputError
from fanfold.jobs.comparison.settings import ComparisonSettings
from fanfold.jobs.supervised.cross_validation import CrossValidation
from fanfold.methods.arrays import Floats, Mask
from fanfold.methods.learners.auto import fit_auto
from fanfold.methods.learners.modalities import Modalities, Modality
from fanfold.methods.preparation.design import design_width
from fanfold.methods.rows import Rows
from fanfold.phrases import counted, joined
from fanfold.pipeline.findings import Plan
from fanfold.pipeline.stage import Output

AUTO = "auto"


@dataclass(frozen=True)
class Methods(ABC):
    """The methods that a kind compares, as a procedure to cross-validate."""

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
        self, training: Modalities, held_out: Floats
    ) -> tuple[Mapping[str, Floats], Mapping[str, ArrayLike]]:
        """Each method's predictions for the held-out inputs, and the details."""

    def prepared(self, rows: Rows, generator: np.random.Generator) -> Modalities:
        in_memory = rows.only(np.arange(rows.width))
        return Modalities(in_memory, self.modalities, int(generator.integers(2**63)), self.trees)

    def recommended(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> Floats:
        return fit_auto(self.prepared(training, generator)).predict(held_out.inputs)

    def all_methods(
        self, training: Rows, held_out: Rows, split: int, generator: np.random.Generator
    ) -> tuple[Mapping[str, Floats], Mapping[str, ArrayLike]]:
        return self.predictions(self.prepared(training, generator), held_out.inputs)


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
        names = validation.method_names(self.methods)
        for name in set(self.settings.primary or ()) - set(names):
            raise InputError(
                f'{self.kind}.primary: there is no method "{name}". Name two of {joined(names)}.'
            )
        jobs = validation.fold_splits + len(validation.batches)
        cells, repeats = len(names) * len(rows) * len(rows.outcome.columns), self.settings.repeats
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

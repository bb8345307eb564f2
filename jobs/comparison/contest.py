"""Repeated cross-validation as a stage: a job is one fold, and fits every method on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from fanfold.errors import InputError
from fanfold.jobs.comparison.settings import ComparisonSettings
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.methods.fusion.training import Modality, Training
from fanfold.methods.outcomes import coded
from fanfold.methods.preparation.design import design_width
from fanfold.pipeline.findings import Plan
from fanfold.pipeline.stage import Output, Stage, job_generator
from fanfold.tables.study import OutcomeColumn, Study

AUTO = "auto"
PREVALENCE = "prevalence"
STAGE = "folds"


class Entrants(Protocol):
    """The methods that a kind compares, `auto` first."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def details(self) -> Mapping[str, Output]:
        """What else is kept of each fold."""

    def compete(
        self, training: Training, held_out: Floats
    ) -> tuple[Mapping[str, Floats], Mapping[str, ArrayLike]]:
        """Each method's predictions for the held-out values, and the details."""


@dataclass(frozen=True)
class Contest:
    study: Study
    settings: ComparisonSettings
    entrants: Entrants
    modalities: Mapping[str, Modality]
    compared: Mask
    """The rows on which every method can be scored. Others serve the methods that can use them."""
    seconds: float
    """The CPU time of one fold."""

    @property
    def outcome(self) -> OutcomeColumn:
        assert self.study.outcome is not None
        return self.study.outcome

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.entrants.names, PREVALENCE)

    @cached_property
    def subjects_by_class(self) -> list[int]:
        """Among the compared rows."""
        groups, outcome = self.study.groups[self.compared], self.outcome.values[self.compared]
        return [
            len(np.unique(groups[outcome == code])) for code in range(len(self.outcome.classes))
        ]

    def training(self, rows: Ints | None, generator: np.random.Generator) -> Training:
        chosen = slice(None) if rows is None else rows
        return Training(
            values=self.study.values(rows=rows),
            levels=self.study.levels,
            modalities=self.modalities,
            outcome=self.outcome.values[chosen],
            classes=len(self.outcome.classes),
            groups=self.study.groups[chosen],
            seed=int(generator.integers(2**63)),
            trees=self.settings.trees,
        )

    def folds(self, seed: int, repeat: int) -> Ints:
        """Each row's fold. The compared rows are dealt first, so that they are in balance."""
        generator = job_generator(seed, "/splits", repeat)
        groups, classes = self.study.groups, len(self.outcome.classes)
        of_group = np.empty(groups.max() + 1, dtype=np.int64)
        for rows in (self.compared, ~np.isin(groups, groups[self.compared])):
            if rows.any():
                of_group[groups[rows]] = assign_folds(
                    coded(self.outcome.values[rows], classes),
                    groups[rows],
                    self.settings.folds,
                    generator,
                )
        return of_group[groups]

    def stage(self, seed: int) -> Stage[tuple["Contest", int]]:
        rows, classes = self.study.rows, self.outcome.classes
        outputs = {
            "held_out": Output("bool", {"row": rows}),
            "predictions": Output("float64", {"method": self.names, "row": rows, "class": classes}),
            **self.entrants.details,
        }
        jobs = self.settings.repeats * self.settings.folds
        return Stage(
            STAGE, jobs, run_fold, (self, seed), outputs, self.seconds, unaffected_by=["repeats"]
        )

    def plan(self, kind: str) -> Plan:
        self._check_classes(kind)
        jobs = self.settings.repeats * self.settings.folds
        cells = len(self.names) * self.study.rows * len(self.outcome.classes)
        return Plan(
            self.settings,
            jobs=jobs,
            seconds=jobs * self.seconds,
            disk=8 * cells * self.settings.repeats,
            memory=64 * self.study.rows * design_width(self.study.levels) + 16 * cells + 50_000_000,
            reduce_seconds=2 + self.seconds + 4e-7 * cells * self.settings.repeats,
        )

    def _check_classes(self, kind: str) -> None:
        folds, outcome = self.settings.folds, self.outcome
        among = "" if self.compared.all() else " with every modality"
        for name, count in zip(outcome.classes, self.subjects_by_class, strict=True):
            if count < folds:
                lower = f"Set {kind}.folds to {count}, or merge" if count >= 2 else "Merge"
                raise InputError(
                    f'Column "{outcome.name}": class "{name}" has {count} '
                    f"subject{'' if count == 1 else 's'}{among}, but each of the {folds} folds "
                    f"needs one.\n{lower} the class with another, or remove its rows."
                )


def class_factor(study: Study) -> float:
    """How many times longer a fold takes than with two classes."""
    assert study.outcome is not None
    return 1 + 0.7 * (len(study.outcome.classes) - 2)


def run_fold(
    inputs: tuple[Contest, int], job: int, generator: np.random.Generator
) -> dict[str, ArrayLike]:
    contest, seed = inputs
    repeat, fold = divmod(job, contest.settings.folds)
    held_out = contest.folds(seed, repeat) == fold
    training = contest.training(np.flatnonzero(~held_out), generator)
    predicted, details = contest.entrants.compete(
        training, contest.study.values(rows=np.flatnonzero(held_out))
    )
    # Those who lack a modality may have another prevalence, and make the reference too easy.
    peers = contest.outcome.values[contest.compared & ~held_out]
    shares = np.bincount(peers, minlength=training.classes) / len(peers)
    predictions = np.full((len(contest.names), len(held_out), training.classes), np.nan)
    for position, name in enumerate(contest.names):
        predictions[position, held_out] = shares if name == PREVALENCE else predicted[name]
    return {"held_out": held_out, "predictions": predictions, **details}

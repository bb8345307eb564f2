"""What a table offers: the columns that can serve as scores, and the contrasts to score."""

from dataclasses import dataclass

import numpy as np

from fanfold.errors import InputError
from fanfold.jobs.dirac.settings import Settings
from fanfold.jobs.dirac.sizes import Size
from fanfold.jobs.named_columns import named_table
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.tables.study import Feature, Study

SMALLEST_CLASS = 5
CUT_NAMES = {2: "half", 3: "tertile", 4: "quartile", 5: "quintile"}


@dataclass(frozen=True)
class FusionAnalysis:
    """One contrast of cases with controls."""

    target: str
    quantiles: int | None
    """None for a binary outcome."""
    rows: Ints
    """The controls, then the cases."""
    size: Size
    systems: Ints
    """Positions in `ScoreColumns.names`. A target is never among its own."""

    def __str__(self) -> str:
        if self.quantiles is None:
            return self.target
        cut = CUT_NAMES.get(self.quantiles, f"1/{self.quantiles}")
        return f"{self.target} (top against bottom {cut})"

    @property
    def is_case(self) -> Mask:
        return np.arange(len(self.rows)) >= self.size.controls


@dataclass(frozen=True)
class ScoreColumns:
    """Numeric and two-valued features, and the targets. More categories than two have no order."""

    study: Study
    names: tuple[str, ...]
    columns: Ints
    """For each name its feature's number, or −1 for a target."""

    @classmethod
    def of(cls, study: Study, settings: Settings) -> "ScoreColumns":
        found = {
            study.features[column].name: int(column) for column in np.flatnonzero(study.levels <= 2)
        }
        if settings.targets_as_scores:
            found |= dict.fromkeys(settings.targets, -1)
        names = tuple(sorted(found))
        return cls(study, names, np.array([found[name] for name in names], dtype=np.int64))

    def feature(self, system: int) -> Feature:
        column = self.columns[system]
        return self.study.features[column] if column >= 0 else Feature(self.names[system])

    def target(self, name: str) -> Floats:
        return named_table(self.study)[name].to_numpy(dtype=np.float64)

    def values(self, systems: Ints, rows: Ints) -> Floats:
        """Systems × rows."""
        columns = self.columns[systems]
        values = np.empty((len(systems), len(rows)))
        if (columns >= 0).any():
            values[columns >= 0] = self.study.values(columns[columns >= 0], rows).T
        for position in np.flatnonzero(columns < 0):
            values[position] = self.target(self.names[systems[position]])[rows]
        return values


def analyses_of(scores: ScoreColumns, settings: Settings) -> list[FusionAnalysis]:
    if not settings.targets:
        return [_binary_analysis(scores)]
    return [
        _analysis(scores, target, quantiles, *extremes(scores.target(target), quantiles))
        for target in settings.targets
        for quantiles in settings.quantiles
    ]


def extremes(values: Floats, quantiles: int) -> tuple[Mask, Mask]:
    """The bottom and the top quantile. Equal values stay together; missing ones are left out."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return np.zeros(len(values), dtype=bool), np.zeros(len(values), dtype=bool)
    # The values that np.quantile's cuts would take in, found without its rounding errors.
    depth = (len(known) - 1) // quantiles
    bottom, top = values <= known[depth], values >= known[-1 - depth]
    if known[depth] < known[-1 - depth]:
        return bottom, top
    # One value fills the middle and both cuts. It joins the side that has less beyond it.
    below, above = bottom & ~top, top & ~bottom
    return (bottom, above) if above.sum() >= below.sum() else (below, top)


def _binary_analysis(scores: ScoreColumns) -> FusionAnalysis:
    outcome = scores.study.outcome
    assert outcome is not None
    if len(outcome.classes) != 2:
        raise InputError(
            f'data.outcome: "{outcome.name}" must have two classes for dirac. Recode it as two, '
            "or, if it is a measurement, remove data.outcome and name it in dirac.targets."
        )
    return _analysis(scores, outcome.name, None, outcome.values == 0, outcome.values == 1)


def _analysis(
    scores: ScoreColumns, target: str, quantiles: int | None, controls: Mask, cases: Mask
) -> FusionAnalysis:
    rows = np.concatenate([np.flatnonzero(controls), np.flatnonzero(cases)]).astype(np.int32)
    systems = np.flatnonzero([name != target for name in scores.names])
    size = Size(int(controls.sum()), int(cases.sum()))
    analysis = FusionAnalysis(target, quantiles, rows, size, systems)
    if len(systems) < 2:
        raise InputError(
            f'Fusion needs two columns to score "{target}" with, numeric or two-valued, and the '
            f"table has {len(systems)}. Add columns, or take some out of data.drop."
        )
    subjects = min(len(np.unique(scores.study.groups[side])) for side in (controls, cases))
    if subjects < SMALLEST_CLASS:
        key, remedy = (
            ("dirac.targets", "Lower dirac.quantiles, or leave this target out.")
            if quantiles
            else ("data.outcome", "Add subjects of that class.")
        )
        raise InputError(
            f"{key}: the smaller class of {analysis} has {subjects} independent subjects, and "
            f"testing a fusion takes at least {SMALLEST_CLASS}. {remedy}"
        )
    return analysis

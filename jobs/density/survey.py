"""The measured people, by stratum, and the families that can describe them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.density.settings import Settings
from fanfold.jobs.named_columns import named_table, refuse_rows
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.densities.kolmogorov import Empirical
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.tables.study import Study

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Survey:
    values: Floats
    weights: Floats
    stratum: Ints
    groups: Ints
    strata: pd.DataFrame
    """A row of labels for each stratum. With no `by`, one row and no columns."""
    unused_rows: int

    def samples(self, rows: Mask | None = None) -> list[Empirical | None]:
        """Of each stratum; None where these rows hold fewer than two different values."""
        chosen = np.arange(len(self.values)) if rows is None else np.flatnonzero(rows)
        chosen = chosen[np.argsort(self.stratum[chosen], kind="stable")]
        ends = np.searchsorted(self.stratum[chosen], np.arange(1, len(self.strata)))
        return [
            Empirical.of(self.values[own], self.weights[own])
            if len(own) and np.ptp(self.values[own]) > 0
            else None
            for own in np.split(chosen, ends)
        ]

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.stratum)

    @property
    def shares(self) -> Floats:
        """Of the population, in each stratum."""
        return np.bincount(self.stratum, self.weights) / self.weights.sum()

    def name(self, stratum: int) -> str:
        return ", ".join(self.strata.iloc[stratum]) or "all"


def read_survey(study: Study, settings: Settings) -> Survey:
    table = named_table(study)
    used = table[[settings.value, *settings.by]].notna().all(axis=1).to_numpy()
    weights = np.ones(len(table))
    if settings.weight:
        weights = table[settings.weight].to_numpy(float)
        refuse_rows(study, settings.weight, used & np.isnan(weights), "is empty", "Fill it in")
        refuse_rows(study, settings.weight, weights < 0, "is negative")
    used = used & (weights > 0)
    if not used.any():
        raise InputError(
            f'density.value: no row has a value in column "{settings.value}", with a stratum and '
            "a weight above zero. Check the columns that [density] names."
        )
    stratum, strata = np.zeros(used.sum(), dtype=np.int64), pd.DataFrame(index=[0])
    if settings.by:
        grouped = table[used].groupby(settings.by, observed=True)
        stratum, strata = grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False)
    values = table[settings.value].to_numpy(float)[used]
    survey = Survey(values, weights[used], stratum, study.groups[used], strata, int((~used).sum()))
    _check_strata(survey, settings)
    return survey


def left_out(samples: list[Empirical]) -> dict[str, str]:
    """The families that cannot describe all of these samples, and why."""
    reasons = {}
    for name, family in FAMILIES.items():
        if min(sample.values[0] for sample in samples) < family.lowest:
            reasons[name] = f"it has no values below {family.lowest:g}"
        elif max(sample.values[-1] for sample in samples) > family.highest:
            reasons[name] = f"it has no values above {family.highest:g}"
        elif not all(family.admits(np.array(each.mean), np.array(each.sd)) for each in samples):
            reasons[name] = "it cannot have so large an SD with this mean"
    return reasons


def _check_strata(survey: Survey, settings: Settings) -> None:
    for stratum, (sample, size) in enumerate(zip(survey.samples(), survey.sizes, strict=True)):
        where = f' in stratum "{survey.name(stratum)}"' if settings.by else ""
        remedy = (
            "Use fewer or broader strata." if settings.by else "Check that it is the right one."
        )
        if size < FEWEST_ROWS:
            problem = f"has {size} values{where}, and a distribution needs at least {FEWEST_ROWS}"
        elif sample is None:
            problem = f"has only one value{where}, so it has no distribution"
        else:
            continue
        raise InputError(f'density.value: column "{settings.value}" {problem}. {remedy}')
    if len(np.unique(survey.groups)) < 2:
        raise InputError(
            "data.group: all rows are in one group, so none can be held out. Remove it."
        )

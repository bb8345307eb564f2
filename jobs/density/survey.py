"""The measured people, by stratum, and how they were sampled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.density.sample import Sample
from fanfold.jobs.density.settings import Settings
from fanfold.jobs.named_columns import named_table, refuse_rows
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.densities.survey_design import Domain
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.tables.study import Study

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Survey:
    values: Floats
    weights: Floats
    stratum: Ints
    groups: Ints
    """Rows that share one are held out together."""
    strata: pd.DataFrame
    """A row of labels for each stratum. With no `by`, one row and no columns."""
    used: Mask
    """The rows of the table that these arrays hold."""
    cluster: Ints
    design_stratum: Ints
    clusters_in: Ints
    """For each sampling stratum."""

    def rows_by_stratum(self, rows: Mask | None = None) -> list[Ints]:
        chosen = np.arange(len(self.values)) if rows is None else np.flatnonzero(rows)
        chosen = chosen[np.argsort(self.stratum[chosen], kind="stable")]
        return np.split(chosen, np.searchsorted(self.stratum[chosen], range(1, len(self.strata))))

    def samples(self, rows: Mask | None = None) -> list[Sample | None]:
        """Of each stratum; None where these rows hold fewer than two different values."""
        return [
            Sample.of(self.values[own], self.weights[own], dense_codes(self.groups[own]))
            if len(own) and np.ptp(self.values[own]) > 0
            else None
            for own in self.rows_by_stratum(rows)
        ]

    def domain(self, rows: Ints | slice = slice(None)) -> Domain:
        design = (self.cluster[rows], self.design_stratum[rows], self.clusters_in)
        return Domain(self.values[rows], self.weights[rows], *design)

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
    weights = np.minimum(weights, settings.max_weight or np.inf)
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
    cluster, design_stratum, clusters_in = _design(study, settings, weights > 0)
    groups = (cluster if settings.cluster else study.groups)[used]
    design = (cluster[used], design_stratum[used], clusters_in)
    survey = Survey(values, weights[used], stratum, groups, strata, used, *design)
    _check_strata(survey, settings)
    return survey


def _design(study: Study, settings: Settings, sampled: Mask) -> tuple[Ints, Ints, Ints]:
    """Each row's cluster and sampling stratum, and the number of clusters in each stratum."""
    table, stratum, cluster = named_table(study), np.zeros(study.rows, np.int64), study.groups
    for name in filter(None, (settings.design_strata, settings.cluster)):
        refuse_rows(study, name, sampled & table[name].isna(), "is empty", "Fill it in")
    if settings.design_strata:
        stratum = pd.factorize(table[settings.design_strata], use_na_sentinel=False)[0]
    if settings.cluster:
        cluster = pd.factorize(table[settings.cluster], use_na_sentinel=False)[0]
    # Surveys often number their clusters afresh in each stratum.
    cluster = np.unique(stratum * study.rows + cluster, return_inverse=True)[1]
    first = np.unique(cluster[sampled], return_index=True)[1]
    return cluster, stratum, np.bincount(stratum[sampled][first])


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
        key = "density.cluster" if settings.cluster else "data.group"
        raise InputError(f"{key}: all rows are in one group, so none can be held out. Remove it.")

"""From the rows of a table to a panel."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.codem.ages import sorted_ages
from fanfold.jobs.codem.counts import Counts
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.settings import Settings
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.small_areas.hierarchy import Parents


def build_panel(
    table: pd.DataFrame,
    settings: Settings,
    deaths: Counts,
    all_deaths: Counts,
    completeness: Floats,
) -> MortalityPanel:
    """Without its covariates."""
    parents, location = _tiers(table, settings.location)
    age, sex = age_codes(table, settings), sex_codes(table, settings)
    ages, sexes = int(age.max()) + 1, int(sex.max()) + 1
    years, year = np.unique(table[settings.year].to_numpy(float), return_inverse=True)
    codes, series = np.unique((location * sexes + sex) * ages + age, return_inverse=True)
    return MortalityPanel(
        parents=parents,
        sexes=sexes,
        ages=ages,
        years=years,
        location=codes // (sexes * ages),
        stratum=codes % (sexes * ages),
        covariates=np.zeros((len(codes), len(years), 0)),
        cell=series * len(years) + year,
        deaths=deaths.least,
        deaths_width=deaths.width,
        all_deaths=all_deaths.least,
        all_deaths_width=all_deaths.width,
        population=table[settings.population].to_numpy(float),
        completeness=completeness,
    ).without(completeness == 0)


def with_covariates(
    panel: MortalityPanel, table: pd.DataFrame, names: list[str]
) -> tuple[MortalityPanel, dict[str, Mask]]:
    """Also, by covariate, the rows that are far outside its range among the rows with data.

    They are held at the end of that range: a slope says nothing about what happens beyond it.
    """
    covariates, held = np.zeros((*panel.shape, len(names))), {}
    for position, name in enumerate(names):
        column, seen = table[name], table[name][panel.observed]
        if seen.nunique() < 2:
            raise InputError(
                f'codem.covariates: column "{name}" has fewer than two different values in the '
                "rows with data, so it can explain nothing. Remove it."
            )
        low, high = seen.min(), seen.max()
        far = ((column - (low + high) / 2).abs() > high - low).to_numpy()
        if far.any():
            column, held[name] = column.mask(far, column.clip(low, high)), far
        covariates[..., position] = _covariate(column, panel.cell, panel.shape[0], panel.years)
    return replace(panel, covariates=covariates), held


def age_codes(table: pd.DataFrame, settings: Settings) -> Ints:
    if not settings.age:
        return np.zeros(len(table), dtype=np.int64)
    labels = table[settings.age]
    return pd.Index(sorted_ages(list(labels.unique()))).get_indexer(labels)


def sex_codes(table: pd.DataFrame, settings: Settings) -> Ints:
    if not settings.sex:
        return np.zeros(len(table), dtype=np.int64)
    return pd.factorize(table[settings.sex], sort=True)[0]


def _tiers(table: pd.DataFrame, columns: list[str]) -> tuple[Parents, Ints]:
    """A place is its whole path, so two states may each have a Washington County."""
    parents, above = [], np.zeros(len(table), dtype=np.int64)
    for name in columns:
        codes, labels = pd.factorize(table[name], sort=True)
        paths, above = np.unique(above * len(labels) + codes, return_inverse=True)
        parents.append(paths // len(labels))
    return parents, above


def _covariate(column: pd.Series, cell: Ints, series: int, years: Floats) -> Floats:
    """Series × years, standardised. A gap takes its nearby years, or else the year's mean."""
    by_cell = ((column - column.mean()) / column.std()).groupby(cell).mean()
    grid = by_cell.reindex(range(series * len(years))).to_numpy(copy=True).reshape(series, -1)
    for values in grid:
        known = ~np.isnan(values)
        if known.any():
            values[:] = np.interp(years, years[known], values[known])
    return np.where(np.isnan(grid), np.nanmean(grid, axis=0), grid)

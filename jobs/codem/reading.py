"""From the named columns to a panel, refusing the rows that cannot be right."""

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.codem.ages import sorted_ages
from fanfold.jobs.codem.panel import Panel
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.named_columns import named_table, refuse_empty, refuse_rows
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.small_areas.hierarchy import Parents
from fanfold.tables.study import Study

FEWEST_CELLS = 20
MOST_YEARS = 300


def read_panel(study: Study, settings: Settings) -> Panel:
    table = named_table(study)
    _check_rows(study, settings)
    parents, location = _tiers(table, settings.location)
    age, sex = age_codes(table, settings), sex_codes(table, settings)
    ages, sexes = int(age.max()) + 1, int(sex.max()) + 1
    years, year = np.unique(table[settings.year].to_numpy(float), return_inverse=True)
    codes, series = np.unique((location * sexes + sex) * ages + age, return_inverse=True)
    cell = series * len(years) + year
    covariates = np.zeros((len(codes), len(years), len(settings.covariates)))
    for position, name in enumerate(sorted(settings.covariates)):
        covariates[..., position] = _covariate(table[name], cell, len(codes), years)
    panel = Panel(
        parents=parents,
        sexes=sexes,
        ages=ages,
        years=years,
        location=codes // (sexes * ages),
        stratum=codes % (sexes * ages),
        covariates=covariates,
        cell=cell,
        deaths=table[settings.deaths].to_numpy(float),
        population=table[settings.population].to_numpy(float),
        all_deaths=(
            table[settings.all_deaths].to_numpy(float)
            if settings.all_deaths
            else np.full(len(table), np.nan)
        ),
    )
    _check_enough(panel, settings)
    return panel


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
    if column.nunique() < 2:
        raise InputError(
            f'codem.covariates: column "{column.name}" has fewer than two different values, so it '
            "can explain nothing. Remove it."
        )
    by_cell = ((column - column.mean()) / column.std()).groupby(cell).mean()
    grid = by_cell.reindex(range(series * len(years))).to_numpy(copy=True).reshape(series, -1)
    for values in grid:
        known = ~np.isnan(values)
        if known.any():
            values[:] = np.interp(years, years[known], values[known])
    return np.where(np.isnan(grid), np.nanmean(grid, axis=0), grid)


def _check_rows(study: Study, settings: Settings) -> None:
    table = named_table(study)
    refuse_empty(study, [*settings.keys, settings.population])
    counts = [name for name in (settings.deaths, settings.all_deaths) if name]
    for name in (*counts, settings.population):
        refuse_rows(study, name, table[name] < 0, "is negative")
    for name in counts:
        too_many = table[name] > table[settings.population]
        refuse_rows(study, name, too_many, f'is more deaths than people in "{settings.population}"')
    if settings.all_deaths:
        too_many = table[settings.deaths] > table[settings.all_deaths]
        problem = f'is more than the deaths from all causes in "{settings.all_deaths}"'
        refuse_rows(study, settings.deaths, too_many, problem)


def _check_enough(panel: Panel, settings: Settings) -> None:
    cells = len(np.unique(panel.cell[panel.observed]))
    if cells < FEWEST_CELLS:
        raise InputError(
            f'codem.deaths: column "{settings.deaths}" has data for {cells} cells. Ranking and '
            f"testing the models needs at least {FEWEST_CELLS}: add years, ages or locations."
        )
    if not panel.deaths[panel.observed].any():
        raise InputError(
            f'codem.deaths: column "{settings.deaths}" is zero wherever it is filled in, so there '
            "is no rate to model. Check that it is the right column."
        )
    if settings.all_deaths and (panel.all_deaths[panel.observed] > 0).sum() < FEWEST_CELLS:
        raise InputError(
            f'codem.all_deaths: column "{settings.all_deaths}" is above zero in fewer than '
            f"{FEWEST_CELLS} of the rows with data. Fill it in, or remove the key."
        )
    if len(panel.years) > MOST_YEARS:
        raise InputError(
            f'codem.year: column "{settings.year}" has {len(panel.years)} different values, and '
            f"at most {MOST_YEARS} can be modelled. Round them to whole years."
        )

"""Folding the draws into estimates for each row, and totals up the hierarchy."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fanfold.jobs.codem.intervals import DrawSummary
from fanfold.jobs.codem.panel import Panel
from fanfold.jobs.codem.settings import Settings
from fanfold.methods.arrays import Numbers
from fanfold.methods.small_areas.hierarchy import ancestors
from fanfold.pipeline.stage import Results


@dataclass(frozen=True)
class Totals:
    keys: pd.DataFrame
    """The key columns, empty where they are summed over."""
    people: sparse.csr_array
    """Totals × rows of the table."""


def fold_draws(
    table: pd.DataFrame, panel: Panel, settings: Settings, draws: Results
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of estimates and of totals."""
    keys = table[settings.keys].reset_index(drop=True)
    if (panel.years % 1 == 0).all():
        keys = keys.astype({settings.year: np.int64})
    totals = _totals(keys, panel, settings)
    rate, deaths, summed = (
        DrawSummary(rows, settings.draws) for rows in (len(keys), len(keys), len(totals.keys))
    )
    for block in draws.blocks("rate", "deaths"):
        for rates, counts in zip(block["rate"], block["deaths"], strict=True):
            rate.add(rates)
            deaths.add(counts)
            summed.add(totals.people @ rates)

    estimates = keys.assign(
        rate=rate.mean,
        rate_low=rate.low,
        rate_high=rate.high,
        deaths_low=deaths.low,
        deaths_high=deaths.high,
        expected_deaths=rate.mean * panel.population,
        extrapolated=_extrapolated(keys[settings.year], panel),
    )
    population = totals.people.sum(axis=1)
    people = np.where(population > 0, population, np.nan)
    return estimates, totals.keys.assign(
        population=population,
        expected_deaths=summed.mean,
        expected_deaths_low=summed.low,
        expected_deaths_high=summed.high,
        rate=summed.mean / people,
        rate_low=summed.low / people,
        rate_high=summed.high / people,
        extrapolated=_extrapolated(totals.keys[settings.year], panel),
    )


def _extrapolated(year: pd.Series, panel: Panel) -> pd.Series:
    with_data = panel.years[panel.year[panel.observed]]
    return ~year.between(with_data.min(), with_data.max())


def _totals(keys: pd.DataFrame, panel: Panel, settings: Settings) -> Totals:
    """Every place by year; those above the last tier also by age and sex."""
    # Sources for one cell describe the same people: count the largest of their populations, once.
    order = np.lexsort((-panel.population, panel.cell))
    rows = order[np.unique(panel.cell[order], return_index=True)[1]]
    location, stratum, year = (index[rows] for index in panel.grid_index)
    strata = [name for name in (settings.age, settings.sex) if name]
    frames, matrices = [], []
    for depth, unit in enumerate(reversed(ancestors(panel.parents))):
        place_and_year = unit[location] * len(panel.years) + year
        groupings: list[tuple[list[str], Numbers]] = [([], place_and_year)]
        if strata and depth < len(panel.parents):
            groupings.append((strata, place_and_year * panel.strata + stratum))
        for columns, codes in groupings:
            _, first, total = np.unique(codes, return_index=True, return_inverse=True)
            shown = [*settings.location[:depth], settings.year, *columns]
            frames.append(keys.loc[rows[first], shown])
            shape = (len(first), len(keys))
            matrices.append(sparse.csr_array((panel.population[rows], (total, rows)), shape=shape))
    labels = pd.concat(frames, ignore_index=True).reindex(columns=settings.keys)
    return Totals(labels, sparse.vstack(matrices, format="csr"))

"""Coverage of cells and areas, and error beside a random forest, over many simulated maps.

python benchmarks/geostack_maps.py [MAPS [SCENARIO...]]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from fanfold.jobs.geostack.areas import area_table
from fanfold.jobs.geostack.cells import PrevalenceMap
from fanfold.jobs.geostack.example import simulate_surveys
from fanfold.jobs.geostack.fitting import fit_stack
from fanfold.jobs.geostack.saved_model import save
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.surveys import read_surveys
from fanfold.tables.study import MemoryMatrix, Study

SITES = {
    "plain": 120,
    "few sites": 25,
    "far from data": 80,
    "1% prevalence": 120,
    "one-person surveys": 400,
    "clustered sites": 120,
    "an empty covariate": 120,
    "15 years later": 120,
}
SIDE = 24


def simulated(scenario, generator):
    """The surveys, and a grid in 16 areas."""
    count = SITES[scenario]
    sites, cells = generator.random((count, 2)), (np.indices((SIDE, SIDE)).reshape(2, -1).T + 0.5)
    area, cells = cells // (SIDE // 4) @ [4, 1], cells / SIDE
    if scenario == "far from data":
        sites[:, 0], cells[:, 0] = sites[:, 0] / 2, 0.6 + 0.4 * cells[:, 0]
    if scenario == "clustered sites":
        sites = sites[np.arange(count) % 8] + generator.normal(0, 0.02, sites.shape)
    year = np.append(generator.integers(2000, 2011, count), np.full(len(cells), 2025))
    shift = {"1% prevalence": -3.6, "15 years later": generator.normal(0, 0.1) * (year - 2005)}
    table = simulate_surveys(np.vstack([sites, cells]), generator, shift.get(scenario, 0))
    if scenario == "one-person surveys":
        table = table.assign(tested=1, positive=generator.binomial(1, table["true_prevalence"]))
    table["year"] = year
    grid = table[count:].assign(area=area, people=generator.lognormal(5, 1, len(cells)))
    if scenario == "an empty covariate":
        grid["vegetation"] = np.nan
    return table[:count], grid.reset_index(drop=True)


def fitted_map(table, settings, seed):
    study = Study((), MemoryMatrix(np.empty(0)), np.arange(len(table)), named=table)
    surveys = read_surveys(study, settings)
    stack = fit_stack(surveys, settings.folds, np.random.default_rng(seed))
    return PrevalenceMap(save(stack, settings.predictors, surveys.reach))


def forest(table, new, settings, seed):
    peer = RandomForestRegressor(300, max_features=1 / 3, random_state=seed)
    peer.fit(table[settings.predictors], table[settings.positive] / table[settings.tested])
    return peer.predict(new[settings.predictors])


def measured(scenario, number):
    table, grid = simulated(scenario, np.random.default_rng([list(SITES).index(scenario), number]))
    settings = Settings(
        coordinates=["longitude", "latitude"],
        covariates=["elevation", "vegetation"],
        time="year" if scenario == "15 years later" else None,
    )
    values, truth = grid[[*settings.predictors, "people"]].to_numpy(), grid["true_prevalence"]

    def mapped(seed):
        surface = fitted_map(table, settings, seed)
        areas = area_table(surface, [(grid, values)], ["area"], "people", 0).set_index("area")
        return surface.cells(values[:, :-1]).table, areas

    cells, areas = mapped(0)
    true_areas = (truth * grid["people"]).groupby(grid["area"]).sum() / areas["population"]
    row = {
        "cells": truth.between(cells["low"], cells["high"]).mean(),
        "areas": true_areas.between(areas["low"], areas["high"]).mean(),
        "stack": np.mean((cells["prevalence"] - truth) ** 2) ** 0.5,
        "forest": np.mean((forest(table, grid, settings, 0) - truth) ** 2) ** 0.5,
    }
    if number % 8 == 0:
        moved = (mapped(1)[1] - areas)[["low", "high"]].abs()
        row["ends move"] = moved.div(areas["high"] - areas["low"], axis=0).mean(axis=None)
    return row | {"maps won": row["stack"] < row["forest"]}


if __name__ == "__main__":
    maps = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    means = {
        scenario: pd.DataFrame(measured(scenario, number) for number in range(maps)).mean()
        for scenario in sys.argv[2:] or SITES
    }
    print(pd.DataFrame(means).T.round(4).to_string())

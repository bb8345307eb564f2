"""Geostatistical stacking against its components and a forest; a million cells.

python benchmarks/geostack.py loaloa DATA | few DATA | million
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from geostack_maps import fitted_map, forest
from measure import measure

import fanfold
from fanfold.jobs.geostack.example import simulate_surveys
from fanfold.jobs.geostack.settings import Settings

LOALOA = {
    "coordinates": ["LONGITUDE", "LATITUDE"],
    "positive": "NO_INF",
    "tested": "NO_EXAM",
    "covariates": ["ELEVATION", "MEAN9901", "MAX9901", "MIN9901", "STDEV9901"],
}
SIMULATED = {"coordinates": ["longitude", "latitude"], "covariates": ["elevation", "vegetation"]}


def run(table, settings, folder, seed=1):
    folder = Path(tempfile.mkdtemp(dir=folder))
    table.to_csv(folder / "surveys.csv", index=False)
    data = {"path": str(folder / "surveys.csv")}
    config = {"kind": "geostack", "seed": seed, "data": data, "geostack": settings}
    return fanfold.run(config, out=folder / "run", workers=0), folder / "run"


def forest_rmse(table, held_out, seed):
    """On the campaign's own folds: `held_out` is folds × surveys."""
    observed = (table["NO_INF"] / table["NO_EXAM"]).to_numpy()
    predicted = np.empty(len(table))
    for held in held_out:
        predicted[held] = forest(table[~held], table[held], Settings(**LOALOA), seed)
    return np.sqrt(np.mean((observed - predicted) ** 2))


def loaloa(data, folder):
    table, results = pd.read_csv(data / "loaloa.csv.gz"), []
    for seed in range(1, 6):
        campaign, _ = run(table, LOALOA, folder, seed)
        held_out = campaign.results["validation"]["log_odds"].to_numpy()[:, 1] > 0
        forests = [forest_rmse(table, folds, seed) for folds in np.split(held_out, 2)]
        peer = pd.DataFrame({"folds": ["random", "blocked"], "model": "forest", "rmse": forests})
        results += [campaign.tables["validation"], peer]
    print(pd.concat(results).groupby(["folds", "model"]).mean().round(4))


def few(data, _):
    """Fitted to a few villages, and scored on all of the others."""
    table, settings, rows = pd.read_csv(data / "loaloa.csv.gz"), Settings(**LOALOA), []
    for count in (30, 65):
        for seed in range(20):
            known = table.sample(count, random_state=seed)
            new = table.drop(known.index)
            cells = fitted_map(known, settings, seed).cells(
                new[settings.predictors].to_numpy(float)
            )
            both = {
                "stack": cells.table["prevalence"],
                "forest": forest(known, new, settings, seed),
            }
            observed = (new["NO_INF"] / new["NO_EXAM"]).to_numpy()
            errors = {name: np.mean((x - observed) ** 2) ** 0.5 for name, x in both.items()}
            rows.append({"villages": count, **errors, "won": errors["stack"] < errors["forest"]})
    print(pd.DataFrame(rows).groupby("villages").mean().round(4))


def million(_, folder):
    generator = np.random.default_rng(0)
    table = simulate_surveys(generator.random((1_000_200, 2)), generator).round(5)
    _, campaign = run(table[:200], SIMULATED, folder)
    for cells in (100_000, 1_000_000):
        table[200:][:cells].to_csv(folder / "grid.csv", index=False)
        command = [Path(sys.executable).with_name("fanfold"), "predict", campaign, "grid.csv"]
        cost = measure([*command, "--out", f"map-{cells}.csv"], cwd=folder)
        print(f"{cells:,} cells: {cost.cpu:.0f} CPU s, {cost.peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (loaloa, few, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public datasets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments.data, Path(scratch))

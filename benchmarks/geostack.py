"""Geostatistical stacking against its components and a forest; coverage; a million cells.

python benchmarks/geostack.py loaloa DATA | simulated | million
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure
from sklearn.ensemble import RandomForestRegressor

import fanfold
from fanfold.jobs.geostack.example import simulate_surveys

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
    features = table[LOALOA["coordinates"] + LOALOA["covariates"]].to_numpy()
    observed = (table["NO_INF"] / table["NO_EXAM"]).to_numpy()
    predicted = np.empty(len(table))
    for held in held_out:
        forest = RandomForestRegressor(300, max_features=1 / 3, random_state=seed)
        predicted[held] = forest.fit(features[~held], observed[~held]).predict(features[held])
    return np.sqrt(np.mean((observed - predicted) ** 2))


def loaloa(data, folder):
    table, results = pd.read_csv(data / "loaloa.csv.gz"), []
    for seed in range(1, 6):
        campaign, _ = run(table, LOALOA, folder, seed)
        held_out = campaign.results["validation"]["log_odds"].to_numpy()[:, 1] > 0
        forests = [forest_rmse(table, folds, seed) for folds in np.split(held_out, 2)]
        forest = pd.DataFrame({"folds": ["random", "blocked"], "model": "forest", "rmse": forests})
        results += [campaign.tables["validation"], forest]
    print(pd.concat(results).groupby(["folds", "model"]).mean().round(4))


def simulated(_, folder):
    coverage = []
    for seed in range(8):
        generator = np.random.default_rng(seed)
        table = simulate_surveys(generator.random((1200, 2)), generator)
        campaign, _ = run(table[:200], SIMULATED, folder)
        cells = campaign.predict(table[200:])
        coverage.append(cells["true_prevalence"].between(cells["low"], cells["high"]).mean())
    print(f"coverage {np.mean(coverage):.3f}, from {min(coverage):.3f} to {max(coverage):.3f}")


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
    parts = {part.__name__: part for part in (loaloa, simulated, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public datasets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments.data, Path(scratch))

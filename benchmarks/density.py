"""Density ensembles on NHANES, against the best single family and against Nelder–Mead.

python benchmarks/density.py DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import fanfold
from fanfold.jobs.density.sample import family_cdfs
from fanfold.methods.densities.kolmogorov import Empirical


def nelder_mead(values, weights):
    """The least KS of five starts."""
    sample = Empirical.of(values, weights)
    cdfs = family_cdfs(sample, sample.values)
    cdfs = cdfs[~np.isnan(cdfs[:, 0])]

    def distance(raw):
        return sample.distance(np.abs(raw) @ cdfs / np.abs(raw).sum())

    starts = np.random.default_rng(0).dirichlet(np.ones(len(cdfs)), 5)
    return min(minimize(distance, start, method="Nelder-Mead").fun for start in starts)


def measured(path, value, weight):
    settings = {"value": value, "repeats": 60} | ({"weight": weight} if weight else {})
    config = {"kind": "density", "data": {"path": str(path)}, "density": settings}
    with tempfile.TemporaryDirectory() as folder:
        campaign = fanfold.run(config, out=Path(folder) / "run", workers=0)
        fit, halves = campaign.tables["fit"].iloc[0], campaign.results["halves"]
        gains = (halves["best_family_ks"] - halves["ks"]).to_numpy()
    table = pd.read_csv(path).dropna(subset=value)
    weights = table[weight].to_numpy() if weight else np.ones(len(table))
    return {
        "value": value,
        "weighted": bool(weight),
        **fit[["ks", "best_family_ks", "held_out_ks", "best_family_held_out_ks"]].astype(float),
        "nelder_mead_ks": nelder_mead(table[value].to_numpy(), weights),
        "gain": gains.mean(),
        "its standard error": gains.std() / len(gains) ** 0.5,
    }


if __name__ == "__main__":
    survey = Path(sys.argv[1]).resolve() / "nhanes_2017_2018.csv.gz"
    rows = [
        measured(survey, value, weight)
        for value in ("bmi", "sbp", "blood_lead")
        for weight in ("exam_weight", None)
    ]
    print(pd.DataFrame(rows).round(4).to_string(index=False))

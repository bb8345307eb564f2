"""Density ensembles on NHANES, against the best single family.

python benchmarks/density.py DATA
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import fanfold


def measured(path, value, weight):
    settings = {"value": value, "repeats": 60} | ({"weight": weight} if weight else {})
    config = {"kind": "density", "data": {"path": str(path)}, "density": settings}
    with tempfile.TemporaryDirectory() as folder:
        campaign = fanfold.run(config, out=Path(folder) / "run", workers=0)
        fit, halves = campaign.tables["fit"].iloc[0], campaign.results["halves"]
        gains = (halves["best_family_ks"] - halves["ks"]).to_numpy()
    return {
        "value": value,
        "weighted": bool(weight),
        **fit[["ks", "best_family_ks", "held_out_ks", "best_family_held_out_ks"]].astype(float),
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

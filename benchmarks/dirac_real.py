"""Calls of gain or loss on every pair of two real tables.

python benchmarks/dirac_real.py DATA_FOLDER OUT_FOLDER [WORKERS]
"""

import json
import sys
from pathlib import Path

import pandas as pd
from measure import measure

ANSUR_TARGETS = 39


def studies(data):
    measurements = pd.read_csv(data / "ansur2.csv.gz", nrows=0).columns[3:]
    spread_out = [number * len(measurements) // ANSUR_TARGETS for number in range(ANSUR_TARGETS)]
    return {
        "bodyfat_women": ([], ["BFat"]),
        "ansur2": (["sex", "age"], list(measurements[spread_out])),
    }


if __name__ == "__main__":
    data, out = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    workers = sys.argv[3] if len(sys.argv) > 3 else "2"
    out.mkdir(parents=True)
    for name, (dropped, targets) in studies(data).items():
        config = out / f"{name}.toml"
        config.write_text(
            f'kind = "dirac"\n[data]\npath = {json.dumps(str(data / f"{name}.csv.gz"))}\n'
            f'id = "id"\ndrop = {json.dumps(dropped)}\n[dirac]\ntargets = {json.dumps(targets)}\n'
        )
        command = [sys.executable, "-m", "fanfold", "run", config, "--out", out / name]
        cost = measure([*command, "--workers", workers])
        print(
            f"{name}: {cost.cpu:.0f} CPU s, {cost.wall:.0f} s wall, {cost.peak_bytes / 1e6:.0f} MB"
        )
        accuracy = pd.read_csv(out / name / "tables" / "pair_accuracy.csv")
        print(accuracy.round(4).to_string(index=False), flush=True)

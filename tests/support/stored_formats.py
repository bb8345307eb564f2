"""Stores tiny campaigns in the present format: python tests/support/stored_formats.py

Run it once, when the format's number has been raised. Earlier formats' archives never change.
"""

import json
import shutil
import tarfile
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

import fanfold
from fanfold.pipeline.kinds import find_kind
from fanfold.pipeline.storage.record import FORMAT

ARCHIVES = Path(__file__).parents[1] / "formats"

CHEAP = {"learners": ["logistic", "random_forest"]}
TINY = {
    "cbda": {"jobs": 40, "validation_folds": 2, "permutations": 20, "finalists": 10, **CHEAP},
    "cbda-paper": {"protocol": "paper", "jobs": 60, **CHEAP},
    "clinical": {"repeats": 1, "folds": 2, "trees": 5, "top": [2]},
    "multimodal": {"repeats": 1, "folds": 2, "trees": 5},
    "dirac": {"fusions": 4000, "families": ["gaussian"], "cases_per_class": [20]},
    "codem": {"draws": 100, "knockouts": 2, "covariate_sets": 1},
    "geostack": {"folds": 2},
    "density": {"repeats": 2},
}
SURVIVAL = {"time": "months", "positive": "relapse", "competing": ["death"], "horizons": [6, 12]}
ADJUSTED = {"covariates": ["age", "stage"], "batch": "site"}
# The [data] keys of each sort of study that format 2 brought.
SORTS = {
    "cbda-survival": {**SURVIVAL, **ADJUSTED},
    "cbda-counts": {"counts": True, **ADJUSTED},
    "cbda-paper-survival": SURVIVAL,
    "clinical-survival": {**SURVIVAL, **ADJUSTED},
    "multimodal-adjusted": ADJUSTED,
}
NEW_ROWS = {"dirac": "auroc_a,auroc_b,correlation\n0.7,0.75,0.2\n"}


def store(name, folder):
    kind = name.partition("-")[0]
    example = find_kind(kind).load("example").example()
    config = tomllib.loads(example.config)
    config[kind] = config.get(kind, {}) | TINY[name]
    data = config["data"]
    # Tables from Python, so that the folder names no file and must stand alone.
    tables = {file: table.iloc[:800, :25] for file, table in example.tables.items()}
    if kind == "cbda":
        whole = example.tables[data["path"]]
        tables[data["path"]] = whole[list(dict.fromkeys([*whole.columns[:25], data["outcome"]]))]
    rows = data["path"] = tables[data["path"]]
    for key, file in data.get("tables", {}).items():
        data["tables"][key] = tables[file]
        rows = rows.merge(tables[file], on=data["id"])
    run_and_predict(config, rows, folder / name)


def store_sort(name, folder):
    generator, size, keys = np.random.default_rng(0), 120, SORTS[name]
    values = generator.normal(size=(size, 12))
    months = generator.exponential(12 * np.exp(-1.5 * values[:, 0])).round(2) + 0.1
    status = generator.choice(["relapse", "death", "censored"], size, p=[0.6, 0.2, 0.2])
    if keys.get("counts"):
        values = generator.poisson(50 * np.exp(values / 2))
    else:
        values = np.where(values < -1.5, np.nan, values)
    markers = pd.DataFrame(values).add_prefix("marker_")
    subjects = pd.DataFrame({"patient": [f"P{row}" for row in range(size)]})
    facts = subjects.assign(status=status, months=months)
    if "time" not in keys:
        facts = subjects.assign(status=np.where(months < 10, "yes", "no"))
    if "batch" in keys:
        facts["age"] = generator.normal(60, 8, size).round()
        facts["stage"] = generator.choice(["early", "late"], size)
        facts["site"] = generator.choice(["north", "south", "west"], size)
    tables = {
        "blood": subjects.join(markers.iloc[:, :6]),
        "scan": subjects.join(markers.iloc[:, 6:]),
    }
    kind = name.partition("-")[0]
    data = {"path": facts, "tables": tables, "id": "patient", "outcome": "status", **keys}
    config = {"kind": kind, "data": data, kind: TINY[name.rpartition("-")[0]]}
    run_and_predict(config, facts.join(markers), folder / name)


def run_and_predict(config, rows, out):
    campaign = fanfold.run(config, out, workers=0, quiet=True)
    if find_kind(config["kind"]).has("predict"):
        new = out.with_suffix(".csv")
        new.write_text(NEW_ROWS.get(config["kind"]) or rows.head(3).to_csv(index=False))
        campaign.predict(new).to_csv(f"{out}-predicted.csv", index=False)


def interrupt(finished, folder):
    """As a kill leaves it: a block without its marker, later stages absent and no findings."""
    outputs = shutil.ignore_patterns("tables", "figures", "model.*", "summary.json", "report.html")
    shutil.copytree(finished, folder, ignore=outputs)
    first, *later = json.loads((folder / "state.json").read_text())["stages"]
    for stage in later:
        shutil.rmtree(folder / "ledger" / stage)
        shutil.rmtree(folder / "results.zarr" / stage)
    max((folder / "ledger" / first).glob("[0-9]*.json")).unlink()
    (folder / "state.json").write_text('{"state": "running"}')


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in TINY:
            store(name, Path(scratch))
        for name in SORTS:
            store_sort(name, Path(scratch))
        interrupt(Path(scratch, "cbda-paper"), Path(scratch, "interrupted"))
        with tarfile.open(ARCHIVES / f"{FORMAT}.tar.xz", "x:xz") as archive:
            archive.add(scratch, ".")

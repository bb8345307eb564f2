"""Harrell's C on five public omics cohorts, beside glmnet, ranger and coxph on the same folds."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fanfold
from fanfold.jobs.supervised.cross_validation import CrossValidation
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.outcomes import Survival

COHORTS = ("nki70", "sorlie", "beer_lung", "dlbcl_rosenwald", "tcga_ov_mirna")
FOLDS, SEED = 5, 1


def peers(table, folds, rscript, saved):
    """Each peer's scores, as repeats × rows."""
    if not saved.exists():
        with tempfile.TemporaryDirectory() as scratch:
            files = Path(scratch, "table.csv"), Path(scratch, "folds.csv")
            pd.get_dummies(table, drop_first=True, dtype=float).to_csv(files[0], index=False)
            np.savetxt(files[1], folds.T, "%d", ",")
            script = Path(__file__).with_name("survival_peers.R")
            subprocess.run([rscript, script, *files, saved], check=True)
    scores = pd.read_csv(saved).set_index(["r", "row"]).sort_index()
    return {name: column.to_numpy().reshape(folds.shape) for name, column in scores.items()}


def ours(table, folds, methods):
    """`auto` through its estimator, and the panel through a whole campaign."""
    covariates = [name for name in table if name.startswith("clin_")]
    X, found = table.drop(columns=["time", "event"]), {}
    y = np.rec.fromarrays([table["event"], table["time"]], names="event,time")
    if "auto" in methods:
        found["auto"] = np.empty(folds.shape)
        for repeat, fold in np.ndindex(len(folds), FOLDS):
            test = folds[repeat] == fold
            model = fanfold.FusionClassifier(covariates=covariates).fit(X[~test], y[~test])
            found["auto"][repeat, test] = model.predict(X[test])
    return found, covariates


def panel(table, covariates, repeats):
    data = {"outcome": "event", "time": "time", "positive": 1, "covariates": covariates}
    config = {"kind": "cbda", "seed": SEED, "data": data, "cbda": {"validation_repeats": repeats}}
    with tempfile.TemporaryDirectory() as scratch:
        done = fanfold.run(config, Path(scratch, "out"), data=table, workers=0, quiet=True)
        return done.summary["performance"]["c_index"]["estimate"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--keep", type=Path, help="a folder in which R's scores are kept")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--methods", nargs="*", default=["auto", "panel"])
    arguments = parser.parse_args()
    lines = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in COHORTS:
            table = pd.read_csv(arguments.data / f"{name}.csv.gz", index_col="sample_id")
            table = table[["time", "event", *table.columns.drop(["time", "event"])]]
            rows = Rows.of(np.zeros((len(table), 1)), Survival.of(table["time"], table["event"]))
            folds = CrossValidation.deal(rows, FOLDS, arguments.repeats, SEED).folds
            saved = (arguments.keep or Path(scratch)) / f"{name}-{arguments.repeats}.csv"
            scores, covariates = ours(table, folds, arguments.methods)
            scores |= peers(table, folds, arguments.rscript, saved)
            held_out = HeldOut.of(rows, folds)
            lines[name] = {
                method: held_out.score(held_out.measures["c_index"], each[..., None])["estimate"]
                for method, each in scores.items()
            }
            if "panel" in arguments.methods:
                lines[name]["panel"] = panel(table, covariates, arguments.repeats)
            print(name, {method: round(c, 3) for method, c in lines[name].items()}, flush=True)
    table = pd.DataFrame(lines).T
    table.loc["mean"] = table.mean(skipna=False)
    print(table.round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()

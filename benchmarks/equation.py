"""The equation beside the blend and glmnet's tuned lasso, on the same folds of public cohorts."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.jobs.cbda import campaign as cbda
from fanfold.jobs.cbda.adaptive.validation import mine_and_validate
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.clinical.compared import ClinicalMethods
from fanfold.jobs.comparison.design import Compared
from fanfold.jobs.supervised.panels import EQUATION, Panels
from fanfold.methods.learners.modalities import Modality
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import Feature, MemoryMatrix, OutcomeColumn, Study

# The outcome, and the columns that are no features.
COHORTS = {
    "colon_alon": ("tissue",),
    "ssi_proteomics": ("ssi",),
    "brca_mirna": ("her2",),
    "pbc": ("death_2y", "time", "status"),
    "csf_bader": ("AD", "site"),
    "crc_5cohorts": ("y", "cohort"),
    "nki70": ("event",),
    "sorlie": ("event",),
    "beer_lung": ("event",),
    "dlbcl_rosenwald": ("event",),
    "tcga_ov_mirna": ("event",),
    "gbsg": ("event",),
}


def study_of(folder, name):
    table, (outcome, *others) = pd.read_csv(folder / f"{name}.csv.gz"), COHORTS[name]
    if outcome not in table:
        table = table.merge(
            pd.read_csv(folder / f"{name.split('_')[0]}_outcome.csv.gz")[["id", outcome]]
        )
    table = table.dropna(subset=outcome).drop(columns=["id", "sample_id", *others], errors="ignore")
    codes, labels = pd.factorize(table.pop(outcome), sort=True)
    time = table.pop("time").to_numpy(float) if outcome == "event" else None
    values = pd.get_dummies(table.loc[:, table.nunique() > 1], drop_first=True, dtype=float)
    column = OutcomeColumn(outcome, codes, tuple(map(str, labels)), time, "time")
    features, matrix = tuple(map(Feature, values)), MemoryMatrix(values.to_numpy(float))
    return Study(features, matrix, np.arange(len(codes)), column)


def lasso(study, folds, rscript, saved):
    """Repeats × rows × 1."""
    if not saved.exists():
        with tempfile.TemporaryDirectory() as scratch:
            files, outcome = (Path(scratch, "table.csv"), Path(scratch, "folds.csv")), study.outcome
            known = pd.DataFrame({"outcome": outcome.values, "time": outcome.time})
            pd.concat([known, pd.DataFrame(study.values())], axis=1).to_csv(files[0], index=False)
            np.savetxt(files[1], folds.T, "%d", ",")
            family = "binomial" if outcome.time is None else "cox"
            script = Path(__file__).with_name("equation_lasso.R")
            subprocess.run([rscript, script, *files, family, saved], check=True)
    return np.loadtxt(saved, delimiter=",", ndmin=2).T[:, :, None]


def without_search(study, validation, settings):
    """The held-out predictions of `clinical`'s blend and of its equation."""
    rows, generator = validation.rows, np.random.default_rng(0)
    methods = ClinicalMethods({"all": Modality(np.arange(rows.width))}, 100, rows.outcome, (), ())
    compared = Compared(methods, Panels.of(study, rows, settings, "auto", 0))
    found = np.empty((2, *validation.folds.shape, len(rows.outcome.columns)))
    for split in range(validation.fold_splits):
        test = validation.held_out(split)
        auto, _, linear = compared.fit(rows[~test], generator)
        for own, model in zip(found, (auto, linear.equation.equation), strict=True):
            own[split // validation.fold_count, test] = model.predict(rows[test].inputs)
    return {"clinical blend": found[0], "clinical equation": found[1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--keep", type=Path, help="a folder in which R's scores are kept")
    parser.add_argument("--repeats", type=int, default=1)
    arguments, lines = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in COHORTS:
            study = study_of(arguments.data, name)
            settings = cbda.plan(study, Settings(validation_repeats=arguments.repeats)).settings
            analysis = mine_and_validate(study, settings, MemoryRun(1))
            linear, validation = analysis.assessment.linear, analysis.validation
            saved = Path(arguments.keep or scratch, f"{name}.csv")
            peer = lasso(study, validation.folds, arguments.rscript, saved)
            scores = linear.beside(
                {
                    "cbda equation": linear.predictions[EQUATION],
                    **without_search(study, validation, settings),
                    "lasso": peer.repeat(len(linear.outcome.columns), axis=2),
                }
            )
            lines[name] = {each: scores.by_repeat(each).mean() for each in scores.predictions}
            print(name, *(f"{value:.3f}" for value in lines[name].values()), flush=True)
    table = pd.DataFrame(lines).T.rename(columns={linear.recommended: "cbda blend"})
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()

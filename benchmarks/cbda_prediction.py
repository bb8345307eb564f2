"""Adaptive CBDA on four real studies, with their outcomes as they are and shuffled.

python benchmarks/cbda_prediction.py DATA panel      # against all-feature baselines, on its folds
python benchmarks/cbda_prediction.py DATA shuffled   # what it reports when there is nothing
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from fanfold.jobs.cbda.adaptive.defaults import resolved
from fanfold.jobs.cbda.adaptive.validation import mine_and_validate
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.methods.evaluation.concordance import auroc
from fanfold.methods.preparation.design import fit_preparation
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.pipeline.settings import Needs
from fanfold.tables.load import load_study
from fanfold.tables.settings import Data

STUDIES = {
    "colon": (["colon_alon"], "tissue", []),
    "BRCA": (
        ["brca_outcome", "brca_mrna", "brca_mirna", "brca_protein"],
        "her2",
        ["subtype", "source_split"],
    ),
    "SSI": (["ssi_outcome", "ssi_cytof", "ssi_proteomics"], "ssi", []),
    "PBC": (["pbc"], "death_2y", ["time", "status"]),
}


def read_study(name, folder, scratch):
    """The subjects who have every table."""
    files, outcome, dropped = STUDIES[name]
    tables = [pd.read_csv(folder / f"{file}.csv.gz", index_col="id") for file in files]
    path = scratch / f"{name}.csv"
    pd.concat(tables, axis=1, join="inner").drop(columns=dropped).to_csv(path)
    data = Data(path=str(path), outcome=outcome, id="id")
    return load_study(data, Needs(), scratch / name, lambda message: None)


def analysed(study, seed):
    return mine_and_validate(
        study, resolved(study_rows(study), Settings(validation_repeats=1)), MemoryRun(seed)
    )


def panel(study, seed):
    """Mean AUROC over the folds."""
    analysis, outcome, values = analysed(study, seed), study.outcome.values, study.values()
    baselines = {
        "logistic": LogisticRegression(max_iter=2000),
        "forest": RandomForestClassifier(200, random_state=seed),
    }
    areas = []
    for test in analysis.validation.folds[0] == np.arange(5)[:, None]:
        design = fit_preparation(values[~test], study.levels).apply(values)
        predictions = {
            name: baseline.fit(design[~test], outcome[~test]).predict_proba(design[test])
            for name, baseline in baselines.items()
        }
        predictions["panel"] = analysis.assessment.scores.predictions["panel"][0][test]
        areas.append(
            {name: auroc(outcome[test] == 1, each[:, 1]) for name, each in predictions.items()}
        )
    return {**pd.DataFrame(areas).mean(), "features": len(analysis.panel)}


def shuffled(study, seed):
    outcome = np.random.default_rng(seed).permutation(study.outcome.values)
    analysis = analysed(replace(study, outcome=replace(study.outcome, values=outcome)), seed)
    area = analysis.assessment.summary()["performance"]["auroc"]
    return {
        "selected any": len(analysis.discoveries) > 0,
        "auroc": area["estimate"],
        "interval holds 0.5": area["low"] <= 0.5 <= area["high"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("question", choices=["panel", "shuffled"])
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    measure, seeds = (panel, 3) if arguments.question == "panel" else (shuffled, 10)
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        studies = {name: read_study(name, arguments.data, Path(scratch)) for name in STUDIES}
        runs = []
        for seed in range(arguments.seeds or seeds):
            for name, study in studies.items():
                runs.append({"study": name, **measure(study, seed)})
                print(seed, runs[-1], flush=True)
    table = pd.DataFrame(runs).set_index("study").astype(float)
    means = table.groupby("study", sort=False).mean()
    means.loc["all"], means.loc["standard error"] = table.mean(), table.sem()
    print(means.round(3))


if __name__ == "__main__":
    main()

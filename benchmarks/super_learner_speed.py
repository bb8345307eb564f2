"""CPU per CBDA job and held-out Brier score, beside R's SuperLearner and knockoff.

    python benchmarks/super_learner_speed.py FOLDER --rscript PATH

R needs SuperLearner, knockoff, glmnet, e1071, randomForest, xgboost and jsonlite (all on
conda-forge). Its results are kept in FOLDER, so a second run repeats only fanfold's side.
Neither side is charged for loading its libraries.
"""

import argparse
import json
import os
import subprocess
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fanfold.jobs.cbda.paper.design import job_options, resolved
from fanfold.jobs.cbda.paper.protocol import subsample_stages
from fanfold.jobs.cbda.paper.split import split_rows
from fanfold.jobs.cbda.paper.subsample import Subsampling, draw_subsample, score_subsample
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.methods.learners.super_learner import fit_super_learner
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays

ROWS, FEATURES, TRUE_FEATURES = 300, 900, 10
# Scoring on new rows from the same source measures a difference of 0.01; 70 undrawn rows cannot.
FRESH_ROWS = 2000
SETTINGS = Settings(protocol="paper", feature_range=(0.05, 0.15), case_range=(0.6, 0.8))
R_SIZES = {"job_folds": 10, "job_trees": 1000, "job_boosting_rounds": 1000}


def linear(x):
    return 10 * x.sum(axis=1)


def nonlinear(x):
    curves = x[:, 0] ** 2 - 1 + 2 * np.sin(2 * x[:, 1]) + 2 * (np.abs(x[:, 2]) - 0.8)
    steps = np.sign(x[:, 3]) + np.sign(x[:, 4]) * (x[:, 5] > 0)
    return 3 * (curves + steps + x[:, 6] * x[:, 7] + 0.5 * (x[:, 8] + x[:, 9]))


# A random subsample holds one true feature on average, so any cautious model would match R on it.
# The subsamples that hold all ten are the real test.
PROBLEMS = {
    "linear": (linear, False),
    "linear, all true features": (linear, True),
    "nonlinear": (nonlinear, False),
    "nonlinear, all true features": (nonlinear, True),
}


@dataclass(frozen=True)
class Job:
    inputs: Subsampling
    seed: list[int]
    fresh_values: np.ndarray
    fresh_outcome: np.ndarray

    def cpu(self, **changes):
        inputs = replace(self.inputs, settings=self.inputs.settings.model_copy(update=changes))
        start = process_time()
        score_subsample(inputs, 0, np.random.default_rng(self.seed))
        return process_time() - start

    def brier(self):
        """Of the very model that the job fits."""
        generator = np.random.default_rng(self.seed)
        features, cases, _ = draw_subsample(self.inputs, generator)
        options = job_options(self.inputs.settings)
        model = fit_super_learner(cases.only(features), generator, options)
        return np.mean(
            (model.predict(self.fresh_values[:, features])[:, 1] - self.fresh_outcome) ** 2
        )

    def in_r(self, folder, rscript):
        features, cases, undrawn = draw_subsample(self.inputs, np.random.default_rng(self.seed))
        tables = {
            "drawn": np.column_stack([cases.outcome.values, cases.columns(features)]),
            "undrawn": np.column_stack([undrawn.outcome.values, undrawn.columns(features)]),
            "fresh": np.column_stack([self.fresh_outcome, self.fresh_values[:, features]]),
        }
        folder = folder / sha256(tables["drawn"].tobytes()).hexdigest()[:12]
        if not (folder / "r.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            for name, table in tables.items():
                np.savetxt(folder / f"{name}.csv", table, delimiter=",")
            script = Path(__file__).with_name("super_learner_job.R")
            one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            subprocess.run([rscript, script, folder], check=True, env=one_thread)
        return json.loads((folder / "r.json").read_text())


def job_inputs(values, outcome):
    study = study_from_arrays(values[:ROWS], outcome[:ROWS], 2)
    settings = resolved(study, study_rows(study), SETTINGS)
    training, _ = split_rows(study_rows(study), settings.test_share, np.random.default_rng(0))
    [stage] = subsample_stages(training, settings, MemoryRun(0))
    return stage.inputs


def make_job(problem, repeat):
    signal, holds_truth = PROBLEMS[problem]
    seed = [list(PROBLEMS).index(problem), repeat]
    generator = np.random.default_rng([*seed, 1])
    values = generator.standard_normal((ROWS + FRESH_ROWS, FEATURES))
    candidates = np.arange(FEATURES)
    if holds_truth:
        # A job draws its features before it looks at the outcome, so any outcome reveals them.
        inputs = job_inputs(values, np.arange(ROWS) % 2)
        candidates, _, _ = draw_subsample(inputs, np.random.default_rng(seed))
    true = generator.choice(candidates, TRUE_FEATURES, replace=False)
    risk = expit(signal(values[:, true]) + generator.standard_normal(len(values)))
    outcome = (generator.random(len(values)) < risk).astype(int)
    return Job(job_inputs(values, outcome), seed, values[ROWS:], outcome[ROWS:])


def compare(problem, repeat, folder, rscript):
    job = make_job(problem, repeat)
    in_r, ours = job.in_r(folder, rscript), job.brier()
    return {
        "problem": problem,
        "r_cpu": in_r["cpu"],
        "cpu": job.cpu(),
        "cpu_at_r_sizes": job.cpu(**R_SIZES),
        "r_brier": in_r["brier"],
        "brier": ours,
        "excess": ours - in_r["brier"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--repeats", type=int, default=6)
    arguments = parser.parse_args()
    make_job("linear", 0).cpu()
    threadpool_limits(1)
    jobs = pd.DataFrame(
        compare(problem, repeat, arguments.folder, arguments.rscript)
        for repeat in range(arguments.repeats)
        for problem in PROBLEMS
    )
    by_problem = jobs.groupby("problem")
    print(by_problem.mean().assign(worst_excess=by_problem.excess.max()).round(4).to_string())
    for column in ("cpu", "cpu_at_r_sizes"):
        ours, theirs = jobs[column].mean(), jobs.r_cpu.mean()
        print(f"{column}: {ours:.3f} s a job against R's {theirs:.1f} s, {theirs / ours:.1f} times")


if __name__ == "__main__":
    main()

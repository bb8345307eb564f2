"""Real matrices with outcomes made from a site, a depth or a curved covariate alone.

No campaign should predict within a site or a depth, or claim a gain over the covariate.
"""

import argparse
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from selection_problems import confounded

from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import BatchColumn, Feature, MemoryMatrix, OutcomeColumn, Study

KINDS = {"cbda": {}, "clinical": {"repeats": 1, "top": ()}}


def as_study(problem):
    rows, width = problem.values.shape
    design = {}
    if problem.batch is not None:
        labels, codes = np.unique(problem.batch, return_inverse=True)
        design["batch"] = BatchColumn("site", codes, tuple(map(str, labels)))
    if problem.covariates is not None:
        design["covariates"] = (Feature("age"),)
        design["covariate_values"] = np.reshape(problem.covariates, (rows, 1)).astype(float)
    features = tuple(Feature(f"x{n:05d}", counts=problem.counts) for n in range(width))
    outcome = OutcomeColumn("y", problem.outcome.astype(int), ("0", "1"))
    return Study(features, MemoryMatrix(problem.values * 1.0), np.arange(rows), outcome, **design)


def trial(kind, problem, seed):
    campaign, study = import_module(f"fanfold.jobs.{kind}.campaign"), as_study(problem)
    settings = import_module(f"fanfold.jobs.{kind}.settings").Settings(**KINDS[kind])
    findings = campaign.analyse(study, campaign.plan(study, settings).settings, MemoryRun(seed))
    scores = findings.summary["performance"]
    score, chance = (scores["gain"], 0) if "gain" in scores else (scores["auroc"], 0.5)
    return {"AUROC, or the gain": score["estimate"], "claimed": score["low"] > chance}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    arguments = parser.parse_args()
    lines = []
    for seed in range(arguments.seeds):
        for by in ("site", "depth", "age"):
            problem = confounded(np.random.default_rng(seed), arguments.data, by, true=0)
            for kind in arguments.kinds:
                lines.append({"kind": kind, "outcome from": by, **trial(kind, problem, seed)})
                print(seed, lines[-1], flush=True)
    print(pd.DataFrame(lines).groupby(["kind", "outcome from"]).agg(["mean", "sem"]).round(3))


if __name__ == "__main__":
    main()

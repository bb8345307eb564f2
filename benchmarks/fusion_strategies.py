"""Every fusion strategy on the simulated problem built to suit each: AUROC on 1,000 new rows."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.jobs.multimodal.compared import FusionMethods
from fanfold.methods.fusion.strategy import DIMENSIONS, STRATEGIES
from fanfold.methods.learners.auto import fit_auto

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from fusion_problems import SUITED, as_training
from samples import auroc

ROWS = 120


def score(problem, seed):
    tables, outcome = problem(np.random.default_rng(seed), ROWS + 1000)
    training = as_training(tables, outcome, ROWS)
    methods = FusionMethods(training.settings, training.trees, STRATEGIES, DIMENSIONS)
    auto, new = fit_auto(training), np.hstack(tables)[ROWS:]
    predictions = {"auto": auto.predict(new), **methods.predictions(training, auto, new)[0]}
    return {name: auroc(outcome[ROWS:], each) for name, each in predictions.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    rows = {}
    for suited, problem in SUITED.items():
        means = pd.DataFrame([score(problem, seed) for seed in seeds]).mean()
        single = means.filter(regex="^.$")
        rows[suited] = {"best single": single.max(), **means.filter(regex="^(?!auto_)..")}
    print(pd.DataFrame(rows).T.round(3).rename_axis("built for").to_string())


if __name__ == "__main__":
    main()

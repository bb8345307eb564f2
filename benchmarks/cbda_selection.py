"""True and false discoveries of adaptive CBDA and its peers, at a nominal FDR of 0.1.

    pip install ipss        # and R with susieR, for the suite "sets"
    python benchmarks/cbda_selection.py DATA RESULTS.jsonl [--suites features sets]

A discovery is a set of features, often of one. It is false if it holds no true feature, and
otherwise scores 1 ÷ its size. A true feature is missed if it is in no set.
Each run is added to RESULTS.jsonl, and runs that are already there are not repeated.
"""

import argparse
import json
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import selection_peers as peers
from selection_problems import suites
from threadpoolctl import threadpool_limits

METHODS = {
    "features": {"adaptive": peers.adaptive, "IPSS": peers.stability_paths, "lasso": peers.lasso},
    "sets": {"adaptive": peers.adaptive_sets, "susieR": peers.susie},
    "survival": {"adaptive": peers.adaptive, "IPSS": peers.stability_paths},
    "confounding": {
        "adaptive": peers.adaptive,
        "adaptive, sets": peers.adaptive_sets,
        "IPSS": peers.stability_paths,
    },
}


def recorded(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


@lru_cache(maxsize=1)
def made(make, seed):
    return make(np.random.default_rng(seed))


def score(selector, problem, seed):
    with threadpool_limits(1):
        sets = [set(members) for members in selector(problem, seed)]
    true = set(problem.true_features)
    found = len(true & set().union(*sets))
    return {
        "found": found,
        "missed": len(true) - found,
        "fdp": sum(not members & true for members in sets) / max(len(sets), 1),
        "score": sum(1 / len(members) for members in sets if members & true),
    }


def summarise(records):
    for suite, runs in pd.DataFrame(records).groupby("suite", sort=False):
        means = runs.pivot_table(["found", "fdp", "score"], "problem", "method", sort=False)
        totals = {"missed": "sum", "fdp": "mean", "score": "sum", "seed": "count"}
        print(f"\n{suite}", means.round(2).to_string(), sep="\n")
        print(runs.groupby("method").agg(totals).round(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--suites", nargs="*", choices=METHODS, default=METHODS)
    parser.add_argument("--only", nargs="*", help="the methods to run")
    arguments = parser.parse_args()
    done = {(run["method"], run["seed"], run["problem"]) for run in recorded(arguments.results)}
    for seed, suite in product(range(arguments.seeds), arguments.suites):
        makers = suites(arguments.data)[suite]
        for name, method in product(makers, METHODS[suite]):
            if (method, seed, name) in done or method not in (arguments.only or [method]):
                continue
            scores = score(METHODS[suite][method], made(makers[name], seed), seed)
            record = {"suite": suite, "problem": name, "method": method, "seed": seed, **scores}
            with arguments.results.open("a") as file:
                print(json.dumps(record), file=file)
    summarise(recorded(arguments.results))


if __name__ == "__main__":
    main()

"""True and false discoveries of adaptive CBDA and its peers, at a nominal FDR of 0.1.

    pip install ipss
    python benchmarks/cbda_selection.py DATA RESULTS.jsonl

Each run is added to RESULTS.jsonl, and runs that are already there are not repeated.
"""

import argparse
import json
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import selection_peers as peers
from selection_problems import problems
from threadpoolctl import threadpool_limits


def recorded(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def score(selector, problem, seed):
    began = time.process_time()
    with threadpool_limits(1):
        selected = selector(problem, seed)
    found = int(np.isin(selected, problem.true_features).sum())
    counts = {"true": len(problem.true_features), "found": found, "false": len(selected) - found}
    return {**counts, "seconds": time.process_time() - began}


def summarise(records):
    runs = pd.DataFrame(records).eval("missed = true - found")
    runs["fdp"] = runs["false"] / (runs["found"] + runs["false"]).clip(lower=1)
    for measure in ("found", "fdp"):
        print(f"\nMean {measure}")
        print(runs.pivot_table(measure, "problem", "method", sort=False).round(2))
    totals = {"missed": "sum", "fdp": "mean", "seconds": "mean", "seed": "count"}
    print("\nOverall", runs.groupby("method").agg(totals).round(3), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--paper-jobs", type=int, default=3000)
    parser.add_argument("--only", nargs="*", help="the methods to run")
    arguments = parser.parse_args()
    methods = {
        "adaptive": peers.adaptive,
        "IPSS": peers.stability_paths,
        "lasso": peers.lasso,
        "knockoffs": peers.knockoff_filter,
        "paper": partial(peers.paper_protocol, jobs=arguments.paper_jobs),
    }
    done = {(run["method"], run["seed"], run["problem"]) for run in recorded(arguments.results)}
    makers = problems(arguments.data)
    for method, seed, name in product(arguments.only or methods, range(arguments.seeds), makers):
        if (method, seed, name) not in done:
            scores = score(methods[method], makers[name](np.random.default_rng(seed)), seed)
            with arguments.results.open("a") as file:
                record = {"problem": name, "method": method, "seed": seed, **scores}
                print(json.dumps(record), file=file)
    summarise(recorded(arguments.results))


if __name__ == "__main__":
    main()

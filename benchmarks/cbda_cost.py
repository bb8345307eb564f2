"""CPU time of the whole default command, with two workers, beside its peers. Linux only.

python benchmarks/cbda_cost.py small       # 300 × 900 beside IPSS: pip install ipss
python benchmarks/cbda_cost.py wide        # 400 × 40,000 beside R's glmnet, also for survival
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from measure import measure
from pyarrow import csv
from selection_peers import stability_paths
from selection_problems import cases, linear
from threadpoolctl import threadpool_limits


def campaign(folder, name, data=""):
    """Prints the cost of a campaign on NAME.csv, and returns its CPU seconds."""
    config = f'kind = "cbda"\n[data]\npath = "{name}.csv"\noutcome = "outcome"\n{data}'
    (folder / "study.toml").write_text(config)
    out = f"{name}-{time.time_ns()}"
    cost = measure([sys.executable, "-m", "fanfold", "run", "study.toml", "--out", out], folder)
    selected = json.loads((folder / out / "summary.json").read_text())["selected"]
    print(
        f"fanfold, {name}: {cost.cpu:.1f} CPU s, {cost.wall:.0f} s, {cost.peak_bytes / 1e9:.2f} GB"
    )
    print("  selected", *selected)
    return cost.cpu


def small(folder):
    import ipss  # noqa: F401 (its import is not counted against it)

    problem = linear(np.random.default_rng(0), rows=300, true=10, effect=10)
    began = time.process_time()
    with threadpool_limits(1):
        stability_paths(problem, 0)
    peer = time.process_time() - began
    table = pd.DataFrame(problem.values).add_prefix("x").assign(outcome=problem.outcome)
    table.to_csv(folder / "small.csv", index=False)
    # As after a fresh installation, the first of these also compiles the numba kernels.
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    for run in ("first", "second"):
        print(f"  {run} run: {campaign(folder, 'small') / peer:.2f} times IPSS's {peer:.1f} CPU s")


def write_wide(folder):
    """The first ten features are true."""
    generator = np.random.default_rng(0)
    values = generator.standard_normal((40_000, 400)).round(3)
    features = {f"x{number}": column for number, column in enumerate(values)}
    signal = values[:10].sum(axis=0)
    times, follow_up = generator.exponential(np.exp(-signal / 2)), generator.uniform(0, 4, 400)
    outcomes = {
        "binomial": {"outcome": cases(generator, signal)},
        "cox": {"outcome": (times < follow_up) + 0, "time": np.minimum(times, follow_up)},
    }
    for family, outcome in outcomes.items():
        csv.write_csv(pa.table(outcome | features), folder / f"{family}.csv")


def wide(folder):
    write_wide(folder)
    for family, data in (("binomial", ""), ("cox", 'time = "time"\npositive = "1"')):
        ours = campaign(folder, family, data)
        script = Path(__file__).with_name("glmnet_runs.R")
        printed = subprocess.check_output(["Rscript", script, folder / f"{family}.csv", family])
        reading, fitting = map(float, printed.split())
        print(
            f"  {ours / fitting:.2f} times glmnet's {fitting:.1f} CPU s, less {reading:.1f} to read"
        )


def main():
    tasks = {task.__name__: task for task in (small, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        tasks[arguments.task](Path(scratch))


if __name__ == "__main__":
    main()

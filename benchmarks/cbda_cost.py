"""CPU time of the whole default command at 300 × 900, beside one run of IPSS on one thread.

pip install ipss
python benchmarks/cbda_cost.py
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import measure
from selection_peers import stability_paths
from selection_problems import linear
from threadpoolctl import threadpool_limits


def main():
    import ipss  # noqa: F401 (its import is not counted against it)

    problem = linear(np.random.default_rng(0), rows=300, true=10, effect=10)
    began = time.process_time()
    with threadpool_limits(1):
        stability_paths(problem, 0)
    peer = time.process_time() - began
    print(f"IPSS: {peer:.1f} CPU s")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table = pd.DataFrame(problem.values).add_prefix("x").assign(outcome=problem.outcome)
        table.to_csv(folder / "study.csv", index=False)
        config = 'kind = "cbda"\n[data]\npath = "study.csv"\noutcome = "outcome"\n'
        (folder / "study.toml").write_text(config)
        # As after a fresh installation, the first of these also compiles the numba kernels.
        os.environ["NUMBA_CACHE_DIR"] = scratch
        for run in ("first", "second"):
            cost = measure(
                [sys.executable, "-m", "fanfold", "run", "study.toml", "--out", run], folder
            )
            print(f"fanfold, {run} run: {cost.cpu:.1f} CPU s, {cost.cpu / peer:.2f} IPSS runs")


if __name__ == "__main__":
    main()

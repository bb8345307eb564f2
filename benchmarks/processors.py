"""How far another processor moves results: python benchmarks/processors.py [KIND…]

OpenBLAS is told to use the kernels of an old x86 processor, which round matrix products another
way. A change of seed shows the Monte Carlo error.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import fanfold

FANFOLD = [sys.executable, "-m", "fanfold"]
PREDICTED = {"cbda": "probability", "clinical": "probability", "geostack": "prevalence"}


def predictions(folder, kind, name, seed=1, **variables):
    config = folder / f"{name}.toml"
    config.write_text((folder / "study.toml").read_text().replace("seed = 1", f"seed = {seed}"))
    run = [*FANFOLD, "run", config, "--workers", "0"]
    subprocess.run(run, env=os.environ | variables, check=True, capture_output=True)
    table = folder / ("grid.csv" if kind == "geostack" else "study.csv")
    return fanfold.open(config.with_suffix(".campaign")).predict(table)[PREDICTED[kind]]


if __name__ == "__main__":
    for kind in sys.argv[1:] or PREDICTED:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            subprocess.run([*FANFOLD, "example", kind, folder], check=True, capture_output=True)
            here = predictions(folder, kind, "here")
            processor = predictions(folder, kind, "processor", OPENBLAS_CORETYPE="Nehalem")
            seed = predictions(folder, kind, "seed", seed=2)
        print(
            f"{kind}: the largest change in a prediction is {(processor - here).abs().max():.2g} "
            f"with other kernels, and {(seed - here).abs().max():.2g} with another seed"
        )

"""Writes the six simulated tables of the CBDA paper, by default beside their configs.

python configs/cbda-paper/write_data.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.methods.selection.synthetic import binomial_data, null_data

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for seed, (name, simulate) in enumerate([("null", null_data), ("binomial", binomial_data)]):
        for width in (100, 900, 1500):
            data = simulate(300, width, np.random.default_rng([seed, width]))
            names = [f"x{number:04d}" for number in range(1, width + 1)]
            table = pd.DataFrame(np.column_stack([data.outcome, data.values]))
            path = folder / f"{name}-{width}.csv"
            table.to_csv(path, header=["outcome", *names], index=False, float_format="%.6g")
            print(path)

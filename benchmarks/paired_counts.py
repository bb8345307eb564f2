"""How much of what edgeR finds at 0.01 in `cervical_counts` has a `q_value_alone` up to 0.05.

python benchmarks/paired_counts.py DATA    # needs Rscript, with edgeR
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold import CBDASelector


def main(data):
    files = [data / "cervical_counts.tsv.gz", data / "cervical_samples.csv.gz"]
    printed = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), *files])
    counts = pd.read_csv(files[0], sep="\t", index_col=0).T
    samples = pd.read_csv(files[1], index_col=0).loc[counts.index]
    selector = CBDASelector(counts=True, random_state=0)
    found = selector.fit(counts, samples["tissue"], samples["patient"]).q_values_alone_ <= 0.05
    for test, line in zip(
        ("quasi-likelihood", "likelihood ratio"), printed.splitlines(), strict=True
    ):
        theirs = np.array(line.split(), dtype=float) <= 0.01
        print(f"{test}: {found[theirs].sum()} of {theirs.sum()}, among {found.sum()} in all")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

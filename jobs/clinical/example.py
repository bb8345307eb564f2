"""A simulated trial in the shape of Hu et al.'s: few progressors, and mixed, gappy variables."""

import numpy as np
import pandas as pd

from fanfold.pipeline.findings import Example

_CONFIG = """\
# Simulated data. Rapid progression depends on albumin, systolic pressure, smoking and treatment;
# the other variables are noise.
kind = "clinical"
seed = 1

[data]
path = "study.csv"
outcome = "progression"
positive = "rapid"
id = "patient"

[clinical]
repeats = 3  # The default of 10 gives steadier figures.
top = [2, 5, 10]
# imputation = "minimum"  # As in the paper.
"""


def example() -> Example:
    generator = np.random.default_rng(1)
    rows = 380
    albumin, pressure = generator.standard_normal((2, rows))
    smoking = generator.choice(["never", "former", "current"], rows, p=[0.5, 0.3, 0.2])
    treatment = generator.choice(["placebo", "active"], rows)
    log_odds = 1.1 * albumin + 0.8 * pressure + (smoking == "current") - (treatment == "active") - 2
    assays = np.exp(1 + 0.5 * generator.standard_normal((12, rows))).round(2)
    assays[generator.random(assays.shape) < 0.05] = np.nan
    table = {
        "patient": [f"P{number:03d}" for number in range(1, rows + 1)],
        "progression": np.where(generator.logistic(size=rows) < log_odds, "rapid", "slow"),
        "age": generator.integers(30, 80, rows),
        "sex": generator.choice(["female", "male"], rows),
        "smoking": smoking,
        "treatment": treatment,
        "systolic": (128 + 15 * pressure).round(),
        "urine_albumin": np.exp(2.5 + 0.8 * albumin).round(1),
        **{f"assay_{number:02d}": column for number, column in enumerate(assays, 1)},
    }
    return Example(_CONFIG, {"study.csv": pd.DataFrame(table)})

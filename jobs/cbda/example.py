"""Simulated studies: proteins that raise the risk of a disease, and genes that hasten relapse."""

import numpy as np
import pandas as pd

from fanfold.pipeline.findings import Example

_CONFIG = """\
# Simulated data. The risk of disease depends on smoking and on proteins 20, 60, 100, 140 and 180;
# the other 196 features are noise.
kind = "cbda"
seed = 1

[data]
path = "study.csv"
outcome = "diagnosis"
positive = "disease"
id = "patient"

[cbda]
fdr = 0.1
# protocol = "paper"  # The published protocol: slower, and it finds less.
"""

_SURVIVAL_CONFIG = """\
# Simulated data. Relapse comes sooner with stage and depends on genes 50, 100 and 150. Death, which
# prevents it, depends on age. The hospitals differ in their patients and in their assays.
kind = "cbda"
seed = 1

[data]
path = "study.csv"
id = "patient"
outcome = "status"
time = "months"
positive = "relapse"
competing = ["death"]
horizons = [24, 60]
covariates = ["age", "stage"]
batch = "hospital"
"""


def example() -> Example:
    generator = np.random.default_rng(1)
    rows, proteins = 300, 200
    scores = generator.standard_normal((rows, proteins))
    smoking = generator.choice(["never", "former", "current"], rows)
    log_odds = scores[:, 19::40] @ [1.5, -1.3, 1.2, -1.1, 1.0] + 2.0 * (smoking == "current") - 1
    levels = np.exp(3 + 0.4 * scores).round(2)
    levels[generator.random(levels.shape) < 0.02] = np.nan
    table = {
        "patient": [f"P{number:03d}" for number in range(1, rows + 1)],
        "diagnosis": np.where(generator.logistic(size=rows) < log_odds, "disease", "healthy"),
        "age": generator.integers(40, 85, rows),
        "smoking": smoking,
        **{f"protein_{number:03d}": column for number, column in enumerate(levels.T, 1)},
    }
    return Example(_CONFIG, {"study.csv": pd.DataFrame(table)})


def survival_example() -> Example:
    generator = np.random.default_rng(1)
    rows, genes = 400, 150
    scores = generator.standard_normal((rows, genes))
    age, stage = generator.integers(35, 85, rows), generator.choice(3, rows, p=[0.4, 0.4, 0.2])
    site = generator.choice(3, rows)
    relapse = scores[:, 49::50] @ [0.7, -0.6, 0.5] + 0.5 * stage + 0.3 * site - 5.4
    hazards = np.exp([np.full(rows, -5.0), relapse, 0.06 * (age - 60) - 5.5])
    ends = np.minimum(generator.exponential(1 / hazards), np.array([[120], [np.inf], [np.inf]]))
    expression = (8 + scores + 0.5 * generator.standard_normal((3, genes))[site]).round(2)
    table = {
        "patient": [f"P{number:03d}" for number in range(1, rows + 1)],
        "months": ends.min(axis=0).round(1),
        "status": np.array(["well", "relapse", "death"])[ends.argmin(axis=0)],
        "hospital": np.array(["North", "Central", "South"])[site],
        "age": age,
        "stage": np.array(["I", "II", "III"])[stage],
        **{f"gene_{number:03d}": column for number, column in enumerate(expression.T, 1)},
    }
    return Example(_SURVIVAL_CONFIG, {"study.csv": pd.DataFrame(table)})


VARIANTS = {"survival": survival_example}

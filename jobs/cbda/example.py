"""A simulated study in which five proteins and smoking raise the risk of disease."""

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

"""A small study with markers that are worth fusing, and some that are not."""

import numpy as np
import pandas as pd

from fanfold.pipeline.findings import Example

CONFIG = """\
# Simulated markers of a disease. Which of them are worth averaging?
kind = "dirac"
seed = 1

# Without this table, the campaign is the paper's simulation alone.
[data]
path = "markers.csv"
outcome = "disease"
id = "patient"

[dirac]
fusions = 50_000
families = ["gaussian", "emg"]
cases_per_class = [20, 50, 300]
"""


def example() -> Example:
    generator = np.random.default_rng(4)
    patients = 600
    disease = np.arange(patients) % 2
    inflammation, kidney, body_size = generator.standard_normal((3, patients))

    def measured(signal: float, shared: np.ndarray, noise: float = 0.5) -> np.ndarray:
        return signal * disease + shared + noise * generator.standard_normal(patients)

    markers = pd.DataFrame(
        {
            "crp": np.exp(measured(1.2, inflammation)),
            "ferritin": 100 * np.exp(measured(1.0, inflammation) / 2),
            "albumin": 42 - 3 * measured(0.7, inflammation),
            "egfr": 80 - 14 * measured(1.1, kidney),
            "urea": 6 + measured(0.6, kidney, noise=1.0),
            "symptom_score": np.clip(np.round(3 + measured(0.8, -body_size / 2, 1.0)), 0, 6),
            "weight": 78 + 11 * measured(0.2, body_size),
            "height": 170 + 7 * measured(0.0, body_size),
        }
    ).round(2)
    markers.loc[generator.random(patients) < 0.05, "ferritin"] = np.nan
    labels = pd.DataFrame(
        {"patient": np.arange(patients) + 1, "disease": np.where(disease, "yes", "no")}
    )
    return Example(CONFIG, {"markers.csv": labels.join(markers)})

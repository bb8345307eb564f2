"""A simulated study with two modalities that complement each other, and one of noise."""

import numpy as np
import pandas as pd

from fanfold.pipeline.findings import Example

_CONFIG = """\
# Simulated data. Imaging and protein each tell part of the diagnosis, and methylation nothing.
# Twenty patients have no protein panel.
kind = "multimodal"
seed = 1

[data]
path = "study.csv"
outcome = "diagnosis"
positive = "disease"
id = "patient"

[data.tables]
imaging = "imaging.csv"
protein = "protein.csv"
methylation = "methylation.csv"

[multimodal]
repeats = 5  # The default is the paper's 25.

# A strategy of your own, from the paper's parts.
[multimodal.strategies.joined_pca]
representation = "pca"
fusion = "direct"
"""


def example() -> Example:
    generator = np.random.default_rng(1)
    rows = 170
    patients = [f"P{number:03d}" for number in range(1, rows + 1)]
    diseased = generator.random(rows) < 0.4

    def modality(prefix: str, features: int, effect: float) -> pd.DataFrame:
        factors = generator.standard_normal((rows, 4))
        factors[:, 0] += effect * diseased
        values = factors @ generator.standard_normal((4, features))
        values += 2 * generator.standard_normal(values.shape)
        names = [f"{prefix}_{number:03d}" for number in range(1, features + 1)]
        return pd.DataFrame(
            values.round(3), pd.Index(patients, name="patient"), names
        ).reset_index()

    diagnoses = {"patient": patients, "diagnosis": np.where(diseased, "disease", "healthy")}
    tables = {
        "study.csv": pd.DataFrame(diagnoses),
        "imaging.csv": modality("region", 30, 1.5),
        "protein.csv": modality("protein", 80, 1.5).iloc[:-20],
        "methylation.csv": modality("site", 150, 0.0),
    }
    return Example(_CONFIG, tables)

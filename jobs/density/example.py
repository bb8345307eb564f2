"""A simulated survey of body-mass index."""

import numpy as np
import pandas as pd

from fanfold.pipeline.findings import Example

CONFIG = """\
# A simulated survey of body-mass index.
kind = "density"
seed = 1

[data]
path = "survey.csv"

[density]
value = "bmi"
by = ["sex"]
weight = "survey_weight"
thresholds = [25, 30]
"""


def example() -> Example:
    generator, people = np.random.default_rng(1), 6000
    female = generator.random(people) < 0.5
    bmi = 16 + generator.gamma(np.where(female, 3.0, 5.0), np.where(female, 4.0, 2.3))
    weights = generator.lognormal(8, 0.4, people)
    table = {
        "sex": np.where(female, "female", "male"),
        "bmi": bmi.round(1),
        "survey_weight": weights.round(),
    }
    return Example(CONFIG, {"survey.csv": pd.DataFrame(table)})

"""Simulated village surveys, and a grid to map."""

import numpy as np
import pandas as pd
from scipy.special import expit

from fanfold.methods.common.arrays import Floats
from fanfold.pipeline.findings import Example

CONFIG = """\
# After the run, map the grid with: fanfold predict FOLDER grid.csv --out map.csv
# For its districts, add: --by district --above 0.2
kind = "geostack"
seed = 1

[data]
path = "surveys.csv"

[geostack]
coordinates = ["longitude", "latitude"]
positive = "positive"
tested = "tested"
covariates = ["elevation", "vegetation"]
"""
CORNER, SIDE = np.array([10.0, 2.0]), 4.0
WAVES = 60


def example() -> Example:
    generator = np.random.default_rng(1)
    steps = np.linspace(0, 1, 50)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    table = simulate_surveys(np.vstack([generator.random((200, 2)), grid]), generator).round(4)
    cells = table[200:].drop(columns=["positive", "tested"])
    district = 1 + np.minimum(3 * grid, 2).astype(int) @ [1, 3]
    cells = cells.assign(district=district, population=generator.integers(50, 2000, len(cells)))
    return Example(CONFIG, {"surveys.csv": table[:200], "grid.csv": cells})


def simulate_surveys(
    points: Floats, generator: np.random.Generator, shift: Floats | float = 0.0
) -> pd.DataFrame:
    """A survey, with its `true_prevalence`, at each point of the unit square.

    `shift` is added to the log odds.
    """

    def surface(frequency: float) -> Floats:
        phases = points @ generator.normal(0, frequency, (2, WAVES))
        return np.cos(phases + generator.uniform(0, 2 * np.pi, WAVES)).sum(1) * (2 / WAVES) ** 0.5

    elevation, vegetation = surface(12), surface(20)
    log_odds = -1.2 - 0.5 * np.maximum(elevation, 0) ** 2 + 0.5 * vegetation + 0.7 * surface(6)
    prevalence = expit(log_odds + shift + generator.normal(0, 0.2, len(points)))
    tested = generator.integers(20, 150, len(points))
    longitude, latitude = (CORNER + SIDE * points).T
    return pd.DataFrame(
        {
            "longitude": longitude,
            "latitude": latitude,
            "elevation": 900 + 250 * elevation,
            "vegetation": expit(vegetation / 2),
            "positive": generator.binomial(tested, prevalence),
            "tested": tested,
            "true_prevalence": prevalence,
        }
    )

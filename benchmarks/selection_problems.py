"""Feature selection problems whose true features are known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.methods.arrays import Floats, Ints, Numbers


@dataclass(frozen=True)
class Problem:
    values: Floats
    outcome: Numbers
    classes: int
    true_features: Ints


def linear(
    generator: np.random.Generator, rows: int, true: int, effect: float, correlation: float = 0
) -> Problem:
    """900 normal features, neighbours correlated, of which `true` add `effect` to the log odds."""
    values = generator.standard_normal((rows, 900))
    for column in range(1, 900):
        values[:, column] *= np.sqrt(1 - correlation**2)
        values[:, column] += correlation * values[:, column - 1]
    chosen = generator.choice(900, true, replace=False)
    log_odds = effect * values[:, chosen].sum(axis=1)
    return Problem(values, (generator.logistic(size=rows) < log_odds).astype(int), 2, chosen)


def nonlinear(generator: np.random.Generator) -> Problem:
    """Three lines, two squares, a V, two waves, and a pair that acts only as a product."""
    values = generator.standard_normal((500, 500))
    chosen = generator.choice(500, 10, replace=False)
    x = values[:, chosen].T
    terms = [*x[:3], *x[3:5] ** 2, abs(x[5]), np.sin(2 * x[6]), np.cos(3 * x[7]), x[8] * x[9]]
    log_odds = 1.5 * standardised(np.transpose(terms)).sum(axis=1)
    return Problem(values, (generator.logistic(size=500) < log_odds).astype(int), 2, chosen)


def planted(
    generator: np.random.Generator, folder: Path, files: list[str], true: int, classes: int
) -> Problem:
    """Real features as measured, of which `true` explain 80% of a simulated trait."""
    tables = [pd.read_csv(folder / f"{name}.csv.gz", index_col="id") for name in files]
    table = pd.concat(tables, axis=1, join="inner").select_dtypes("number").dropna(axis=1)
    values = table.loc[:, (table.nunique() > 1) & ~table.T.duplicated()].to_numpy(float)
    chosen = generator.choice(values.shape[1], true, replace=False)
    signal = standardised(standardised(values[:, chosen]) @ generator.choice([-1, 1], true))
    trait = 2 * signal + generator.standard_normal(len(values))
    outcome = (trait > np.median(trait)).astype(int) if classes else trait
    return Problem(values, outcome, classes, chosen)


def standardised(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def problems(folder: Path) -> dict[str, Callable[[np.random.Generator], Problem]]:
    real = partial(planted, folder=folder)
    return {
        "linear 300": partial(linear, rows=300, true=10, effect=10),
        "linear 150": partial(linear, rows=150, true=10, effect=10),
        "correlated": partial(linear, rows=300, true=10, effect=10, correlation=0.7),
        "nonlinear": nonlinear,
        "three true": partial(linear, rows=300, true=3, effect=1),
        "none true": partial(linear, rows=300, true=0, effect=0),
        "BRCA": partial(real, files=["brca_mrna", "brca_mirna"], true=6, classes=2),
        "SSI": partial(real, files=["ssi_proteomics"], true=5, classes=0),
        "colon": partial(real, files=["colon_alon"], true=3, classes=0),
    }

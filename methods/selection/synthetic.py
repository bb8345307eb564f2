"""The simulated data of the CBDA paper (Marino et al. 2018)."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints


@dataclass(frozen=True)
class Simulated:
    values: Floats
    outcome: Ints
    true_features: Ints


def null_data(rows: int, features: int, generator: np.random.Generator) -> Simulated:
    """Standard normal features, and a fair coin for the outcome."""
    values = generator.standard_normal((rows, features))
    return Simulated(values, generator.integers(2, size=rows), np.arange(0))


def binomial_data(
    rows: int, features: int, generator: np.random.Generator, true_features: int = 10
) -> Simulated:
    """Standard normal features, of which a few, evenly spaced, each add 10 to the log odds."""
    if not 1 <= true_features <= features:
        raise ValueError(f"true_features must be from 1 to {features}, not {true_features}.")
    values = generator.standard_normal((rows, features))
    true = np.arange(1, true_features + 1) * features // true_features - 1
    log_odds = 10 * values[:, true].sum(axis=1) + generator.standard_normal(rows)
    return Simulated(values, (generator.logistic(size=rows) < log_odds).astype(np.int64), true)

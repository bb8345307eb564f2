"""A simulated panel with known rates and the gaps that real registration data have."""

import numpy as np
import pandas as pd

from fanfold.methods.common.arrays import Floats, Mask
from fanfold.pipeline.findings import Example

CONFIG = """\
# Simulated deaths from one cause, with gaps. Two countries have no data at all.
kind = "codem"
seed = 1

[data]
path = "deaths.csv"

[codem]
location = ["region", "country"]
year = "year"
age = "age"
sex = "sex"
deaths = "deaths"
population = "population"
all_deaths = "all_deaths"

[codem.covariates.smoking]
level = 1
sign = 1

[codem.covariates.health_care]
level = 2
sign = -1

[codem.covariates.unrelated_1]
level = 3
"""


def example() -> Example:
    table = simulate_panel(np.random.default_rng(1))
    return Example(CONFIG, {"deaths.csv": table.drop(columns="hidden_deaths").round(8)})


def simulate_panel(
    generator: np.random.Generator,
    shape: tuple[int, int, int, int] = (20, 2, 4, 20),
    rate: float = 3e-4,
    drift: float = 0.03,
    noise: float = 0.08,
    unrelated: int = 1,
) -> pd.DataFrame:
    """Countries × sexes × ages × years, with `true_rate` and the gaps' `hidden_deaths`.

    `drift` is the yearly SD of the random walks that no covariate explains; `noise` is the SD of
    the error in the data, beyond Poisson, on the log scale.
    """
    countries, _, ages, years = shape
    country, sex, age, year = np.indices(shape)
    region = country // 5

    def walks(*units: int) -> Floats:
        steps = generator.normal(size=(*units, years)).cumsum(axis=-1)
        return steps - steps.mean(axis=-1, keepdims=True)

    names = ["smoking", "health_care", *(f"unrelated_{n + 1}" for n in range(unrelated))]
    covariates = {
        name: generator.normal(size=countries)[country] + 0.15 * walks(countries)[country, year]
        for name in names
    }
    log_rate = (
        np.log(rate)
        + 3 * (age / ages - 0.5)
        + 0.3 * sex
        - 0.012 * year * (1.5 - age / ages)
        + 0.25 * covariates["smoking"]
        - 0.15 * covariates["health_care"]
        + generator.normal(0, 0.3, countries)[region]
        + generator.normal(0, 0.2, countries)[country]
        + drift * (walks(countries)[region, year] + walks(countries)[country, year])
        + drift * (generator.normal(0, 3, (*shape[:3], 1)) + 0.5 * walks(*shape[:3]))
    )
    population = np.round(generator.lognormal(11, 0.8, countries)[country] * 1.01**year)
    error = generator.lognormal(-(noise**2) / 2, noise, shape)
    deaths = generator.poisson(population * np.exp(log_rate) * error)
    other_deaths = generator.poisson(population * 0.004 * np.exp(3 * (age / ages - 0.5)))
    recorded = _recorded(countries, ages, years, generator)[country, age, year]
    labels = np.array([f"{5 * n}-{5 * n + 4}" for n in range(ages - 1)] + [f"{5 * ages - 5}+"])
    columns = {
        "region": np.char.add("Region ", (region + 1).astype(str)),
        "country": np.char.add("Country ", (country + 1).astype(str)),
        "year": 2020 - years + year,
        "age": labels[age],
        "sex": np.array(["female", "male"])[sex],
        "deaths": np.where(recorded, deaths, np.nan),
        "population": population,
        "all_deaths": np.where(recorded, deaths + other_deaths, np.nan),
        **covariates,
        "true_rate": np.exp(log_rate),
        "hidden_deaths": np.where(recorded, np.nan, deaths),
    }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def _recorded(countries: int, ages: int, years: int, generator: np.random.Generator) -> Mask:
    """Registration that is complete, starts late, stops, lapses, or is only surveys, or absent."""
    recorded = np.ones((countries, ages, years), dtype=bool)
    for position, country in enumerate(generator.permutation(countries)):
        length = generator.integers(years // 5, years // 2 + 1)
        start = generator.integers(years - length)
        match position % 10:
            case 1 | 7:
                recorded[country, :, :length] = False
            case 2:
                recorded[country, :, years - length :] = False
            case 3 | 8:
                recorded[country, :, start : start + length] = False
            case 4:
                recorded[country] = np.arange(years) % 5 == start % 5
            case 5:
                recorded[country] = False
            case 6:
                recorded[country, : ages // 2, :length] = False
    return recorded

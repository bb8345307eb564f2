"""Coverage of shares, quantiles and means in simulated surveys.

python benchmarks/density_intervals.py [SURVEYS]
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from fanfold.jobs.density.fitting import DensityInputs, fit_everyone
from fanfold.jobs.density.settings import Settings
from fanfold.jobs.density.survey import read_survey
from fanfold.jobs.density.tables import DensityResults, fit_table, quantile_table, threshold_table
from fanfold.tables.study import MemoryMatrix, Study

DESIGNS = {
    "300 people": (1, 300, 1),
    "15 strata × 2 clusters": (15, 2, 60),
    "30 clusters": (1, 30, 30),
}
BMI = stats.gamma(3, 16, 4)
SHARES = np.array([0.3, 0.05])
PROBABILITIES = [0.25, 0.5, 0.9]


def covered(shape, generator):
    """Clusters have a tenth of the variance, on the scale of normal scores."""
    stratum, cluster, _ = np.indices(shape).reshape(3, -1)
    shared = generator.normal(0, 0.1**0.5, shape[:2])[stratum, cluster]
    values = BMI.ppf(stats.norm.cdf(generator.normal(shared, 0.9**0.5)))
    weights = generator.lognormal(0, 0.5, len(values))
    table = pd.DataFrame({"x": values, "w": weights, "s": stratum, "c": cluster})
    wanted = {"thresholds": BMI.isf(SHARES).tolist(), "quantiles": PROBABILITIES}
    settings = Settings(value="x", weight="w", design_strata="s", cluster="c", **wanted)
    study = Study((), MemoryMatrix(np.empty(0)), np.arange(len(table)), named=table)
    survey = read_survey(study, settings)
    unscored = {"ks": np.nan, "best_family_ks": np.nan}
    found = fit_everyone(DensityInputs(survey, False, True), 0, generator)
    fitted = DensityResults(survey, settings, survey.samples(), **found, held_out=unscored)
    shares = threshold_table(fitted).eval("low <= @SHARES <= high")
    quantiles = quantile_table(fitted).assign(true=BMI.ppf(PROBABILITIES))
    [[low, high]] = fit_table(fitted)[["mean_low", "mean_high"]].to_numpy()
    return {
        **{f"a share of {share:.0%}": held for share, held in zip(SHARES, shares, strict=True)},
        "quantiles": quantiles.eval("low <= true <= high").mean(),
        "mean": low <= BMI.mean() <= high,
    }


if __name__ == "__main__":
    count, generator = int(sys.argv[1]) if len(sys.argv) > 1 else 300, np.random.default_rng(0)
    means = {
        name: pd.DataFrame(covered(shape, generator) for _ in range(count)).mean()
        for name, shape in DESIGNS.items()
    }
    print(pd.DataFrame(means).T.round(3).to_string())

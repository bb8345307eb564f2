"""CODEm on US youth mortality; its mixed model; a large panel.

python benchmarks/codem.py youth DATA | mixed | large
"""

import argparse
import json
import sys
import tempfile
import time
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from measure import measure
from scipy.special import kl_div

import fanfold
from fanfold.jobs.codem.example import CONFIG, simulate_panel
from fanfold.jobs.codem.fitting import fit_mixed, fit_process
from fanfold.jobs.codem.reading import read_mortality
from fanfold.jobs.codem.responses import ModelledQuantity, Observations
from fanfold.jobs.codem.settings import Settings
from fanfold.methods.small_areas.mixed_model import MixedDesign, fit_mixed_model
from fanfold.tables.study import MemoryMatrix, Study

SIMULATED = tomllib.loads(CONFIG)["codem"]
YOUTH = {
    "location": ["region", "division", "state"],
    "age": "age_group",
    "covariates": {
        "legal": {"level": 1, "sign": 1},
        "totpercap": {"level": 2, "sign": 1},
        "beertaxa": {"level": 2, "sign": -1},
    },
}


def run(table, settings, folder):
    folder = Path(tempfile.mkdtemp(dir=folder))
    table.to_csv(folder / "deaths.csv", index=False)
    config = {"kind": "codem", "data": {"path": str(folder / "deaths.csv")}, "codem": settings}
    return fanfold.run(config, out=folder / "run", workers=0)


def covered(values, estimates, name):
    return values.between(estimates[f"{name}_low"], estimates[f"{name}_high"])


def hide_runs(table, generator):
    """Each state loses one run of four to eight years."""
    hidden = pd.Series(False, table.index)
    for state in table["state"].unique():
        length = generator.integers(4, 9)
        start = generator.integers(1970, 1998 - length)
        hidden |= (table["state"] == state) & table["year"].between(start, start + length - 1)
    return hidden


def poisson_regression(table, hidden, terms):
    seen = table[~hidden]
    family, exposure = sm.families.Poisson(), seen["population"]
    fit = smf.glm(f"deaths ~ {terms}", seen, family=family, exposure=exposure).fit()
    return fit.predict(table, exposure=table["population"])


def interpolation(table):
    """A rate of zero would have infinite deviance, so the peer is granted half a death."""
    rates = table["deaths"].clip(lower=0.5) / table["population"]
    series = rates.groupby([table["state"], table["age_group"]])
    return series.transform(lambda s: s.interpolate(limit_direction="both")) * table["population"]


def youth(data, folder):
    full = pd.read_csv(data / "us_youth_mortality.csv.gz").sort_values(["state", "year"])
    full, rows = full.reset_index(drop=True), []
    for cause in ("deaths_mva", "deaths_homicide"):
        for seed in range(3):
            hidden = hide_runs(full, np.random.default_rng(seed))
            table = full.assign(
                deaths=full[cause].mask(hidden), all=full["deaths_all"].mask(hidden)
            )
            estimates = run(table, YOUTH | {"all_deaths": "all"}, folder).tables["estimates"]
            expected = {
                "CODEm": estimates["expected_deaths"],
                "Poisson": poisson_regression(table, hidden, "state + age_group + C(year)"),
                "Poisson by age": poisson_regression(
                    table, hidden, "age_group * (state + C(year))"
                ),
                "interpolation": interpolation(table),
            }
            row = {name: 2 * kl_div(full[cause], e)[hidden].mean() for name, e in expected.items()}
            coverage = covered(full[cause], estimates, "deaths")[hidden].mean()
            rows.append({"cause": cause, **row, "coverage": coverage})
    print(pd.DataFrame(rows).groupby("cause").mean().round(3).to_string())


def timed(function, *arguments):
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def mixed(_, __):
    names = sorted(SIMULATED["covariates"])
    for shape in ((20, 2, 4, 20), (100, 2, 10, 30)):
        table = simulate_panel(np.random.default_rng(0), shape, rate=5e-3).query("deaths > 0")
        table = table.reset_index(drop=True).eval("log_rate = log(deaths / population)")
        study = Study((), MemoryMatrix(np.empty(0)), np.arange(len(table)), named=table)
        panel = read_mortality(study, Settings(**SIMULATED, find_outliers=False)).panel
        location, stratum, _ = panel.grid_index
        slopes = table[["year", *names]].to_numpy() - [2000, 0, 0, 0]
        design = MixedDesign(stratum, panel.strata, slopes, location, panel.parents)

        ours, linear = timed(fit_mixed_model, design, table["log_rate"], np.ones(len(table)))
        counts = Observations.of(panel, ModelledQuantity.LOG_RATE)
        _, component = timed(fit_mixed, panel, counts, range(len(names)), 0.01)
        _, process = timed(fit_process, panel, ModelledQuantity.LOG_RATE, range(len(names)))
        peer, seconds = timed(mixed_lm, table.assign(stratum=stratum), names)
        gap = np.abs((peer.fe_params - ours.coefficients) / np.sqrt(np.diag(ours.covariance))).max()
        print(
            f"{len(table):,} rows: MixedLM {seconds:.2f} s; the same model {linear:.3f} s "
            f"({seconds / linear:.0f}×); a mixed component {component:.3f} s "
            f"({seconds / component:.0f}×); a Gaussian process {process:.2f} s; "
            f"fixed effects differ by at most {gap:.1e} standard errors"
        )


def mixed_lm(table, names):
    formula = f"log_rate ~ 0 + C(stratum) + I(year - 2000) + {' + '.join(names)}"
    nested = {"country": "0 + C(country)"}
    with warnings.catch_warnings(action="ignore"):
        return smf.mixedlm(formula, table, groups="region", re_formula="1", vc_formula=nested).fit()


def large(_, folder):
    table = simulate_panel(np.random.default_rng(0), (100, 2, 20, 20), unrelated=6)
    table.to_csv(folder / "deaths.csv", index=False)
    more = "".join(f"\n[codem.covariates.unrelated_{n}]\nlevel = 1\n" for n in range(2, 7))
    (folder / "study.toml").write_text(CONFIG + more)
    command = [Path(sys.executable).with_name("fanfold"), "run", "study.toml", "--out", "run"]
    cost = measure([*command, "--workers", 2], cwd=folder)
    estimates = pd.read_csv(folder / "run" / "tables" / "estimates.csv")
    print(
        f"{len(table):,} cells: {cost.cpu:.0f} CPU s, {cost.wall:.0f} s on the clock, "
        f"{cost.peak_bytes / 1e9:.2f} GB in the largest process; "
        f"coverage {covered(table['true_rate'], estimates, 'rate').mean():.3f}"
    )
    print(json.loads((folder / "run" / "summary.json").read_text()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (youth, mixed, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public datasets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments.data, Path(scratch))

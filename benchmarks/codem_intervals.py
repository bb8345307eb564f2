"""Coverage of CODEm's totals, standardised rates and changes, and how far seeds move their ends.

python benchmarks/codem_intervals.py [PANELS [DATA]]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.jobs.codem import ages, campaign
from fanfold.jobs.codem.example import simulate_panel
from fanfold.jobs.codem.settings import Settings
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import MemoryMatrix, Study

SCENARIOS = {
    "common": {"rate": 5e-3, "drift": 0.06},
    "moderate": {},
    "rare": {"rate": 1e-5},
    "complete": {},
    "suppressed": {"rate": 1e-4},
}
SIMULATED = Settings(
    location=["region", "country"], covariates={"smoking": {"sign": 1}, "health_care": {"sign": -1}}
)
MEASURES = ("expected_deaths", "standardised_rate", "years_of_life_lost")


def tables(table, settings, seed):
    study = Study((), MemoryMatrix(np.empty(0)), np.arange(len(table)), named=table)
    return campaign.analyse(study, settings, MemoryRun(seed)).tables


def true_totals(table):
    """By region, country and year, with "" for a tier that is summed over."""
    labels = ages.sorted_ages(list(table["age"].unique()))
    spans = ages.spans(labels)
    cells = table.assign(deaths=table["true_rate"] * table["population"])
    tiers = pd.concat([cells, cells.assign(country=""), cells.assign(region="", country="")])
    sums = tiers.pivot_table(["deaths", "population"], ["region", "country", "year"], "age", "sum")
    deaths, standard = sums["deaths"][labels], ages.standard_weights(spans)
    rates = (deaths / sums["population"][labels]) @ standard / standard.sum()
    measures = (deaths.sum(axis=1), rates, deaths @ ages.years_left(spans))
    return pd.DataFrame(dict(zip(MEASURES, measures, strict=True)))


def coverage(found, truth):
    """Each tier of places counts equally."""
    totals = found["totals"].query("age.isna()").fillna({"region": "", "country": ""})
    totals = totals.join(truth.add_suffix("_true"), on=truth.index.names)
    change = found["change"].query("measure == 'standardised_rate'").fillna("")
    before, after = (
        truth["standardised_rate"][pd.MultiIndex.from_frame(change[["region", "country", year]])]
        for year in ("from_year", "to_year")
    )
    change["true"] = 100 * (after.to_numpy() / before.to_numpy() - 1)
    held = {x: totals.eval(f"{x}_low <= {x}_true <= {x}_high") for x in MEASURES}
    held["change"] = change.eval("low <= true <= high")
    tier = {name: (change if name == "change" else totals)[["region", "country"]] for name in held}
    return {x: held[x].groupby((tier[x] == "").sum(axis=1)).mean().mean() for x in held}


def movement(first, second):
    """The ends' distances from seed to seed, in widths."""
    moved = []
    for table, name in [*(("totals", f"{x}_") for x in MEASURES), ("change", "")]:
        a, b = (each[table][[f"{name}low", f"{name}high"]].to_numpy() for each in (first, second))
        moved.append((np.abs(a - b) / np.diff(a + b) * 2).ravel())
    moved = np.concatenate(moved)
    return {"ends move": np.nanmean(moved), "95th percentile": np.nanquantile(moved, 0.95)}


def measured(scenario, number):
    generator = np.random.default_rng([list(SCENARIOS).index(scenario), number])
    table = simulate_panel(generator, (20, 1, 5, 15), **SCENARIOS[scenario])
    if scenario == "complete":
        table["deaths"] = table["deaths"].fillna(table["hidden_deaths"])
    if scenario == "suppressed":
        small = table["deaths"] < 10
        table["deaths (marks)"] = np.where(small, "<10", None)
        table["deaths"] = table["deaths"].mask(small)
    found = tables(table, SIMULATED, 1)
    row = coverage(found, true_totals(table))
    row["rates"] = table["true_rate"].between(*found["estimates"].iloc[:, 5:7].to_numpy().T).mean()
    components = found["components"]
    chosen = found["psi"].query("chosen")["test_2_rmse"].item()
    row["RMSE / best"] = chosen / components["test_2_rmse"][0]
    return row | (movement(found, tables(table, SIMULATED, 2)) if number % 5 == 0 else {})


def homicide(data):
    table = pd.read_csv(data / "us_youth_mortality.csv.gz")
    settings = Settings(
        location=["region", "division", "state"],
        age="age_group",
        deaths="deaths_homicide",
        all_deaths="deaths_all",
    )
    runs = [tables(table, settings, seed) for seed in (1, 2, 3)]
    shown = ["observed_deaths", "expected_deaths", "expected_deaths_low", "expected_deaths_high"]
    whole = "region.isna() and age_group.isna() and year == 1993"
    print(pd.concat(each["totals"].query(whole) for each in runs)[shown].round().to_string())
    print(movement(*runs[:2]))


if __name__ == "__main__":
    panels = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    means = {
        scenario: pd.DataFrame(measured(scenario, number) for number in range(panels)).mean()
        for scenario in SCENARIOS
    }
    print(pd.DataFrame(means).T.round(3).to_string())
    if len(sys.argv) > 2:
        homicide(Path(sys.argv[2]))

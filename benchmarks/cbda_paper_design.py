"""The design behind Figures 3 to 5 of the CBDA paper, with ridge regression as the only learner.

python benchmarks/cbda_paper_design.py FOLDER [--tables binomial-100 null-100] [--jobs 9000]

The campaigns are kept in FOLDER. Run it again to resume them, or with more jobs to extend them.
"""

import argparse
import subprocess
import sys
import tomllib
from itertools import combinations
from pathlib import Path
from statistics import fmean

import fanfold
from fanfold.jobs.cbda.paper.experiments import read_argument_file

CONFIGS = Path(__file__).parents[1] / "configs" / "cbda-paper"
CHEAP = {"learners": ["logistic"], "job_folds": 2}


def run_design(table, folder, jobs, workers):
    config = tomllib.loads((CONFIGS / f"{table}.toml").read_text(encoding="utf-8"))
    experiments = [
        each | {"jobs": jobs} for each in read_argument_file(CONFIGS / "experiments.txt")
    ]
    config["data"]["path"] = str(folder / f"{table}.csv")
    config["cbda"] |= CHEAP | {"experiments": experiments, "top": round(jobs / 9)}
    return fanfold.run(config, out=folder / table, workers=workers), config["cbda"]


def describe(campaign, true):
    features, cells = campaign.tables["features"], campaign.tables["convergence"]
    is_true = features["feature"].isin(true)
    if true:
        print("Figure 3: true features in the top 15, from all jobs and the whole top")
        last = cells[cells["combination"] == 16]
        print(last.pivot(index="experiment", columns="measure", values="true").to_string())
        print(cells.assign(reach_7=cells["true"] >= 7).groupby("measure")["reach_7"].sum())
        print("Over all the cells:")
        print(cells.pivot_table("true", "experiment", "measure", margins=True).round(2))
        print(f"True features in the pooled top 15: {is_true[:15].sum()}")
    for figure, column in (("Figure 4", "mse_density"), ("Figure 5", "knockoff_density")):
        print(f"{figure}: density (%) of the true features, and of the others")
        print(features[column].groupby(is_true).agg(["min", "median", "max"]).round(2).to_string())
    print(
        "Others above an even share:",
        (features["mse_density"][~is_true] > 100 / len(features)).sum(),
    )
    print(
        "Others with over 5% of the knockoff picks:",
        (features["knockoff_density"][~is_true] > 5).sum(),
    )
    densities = campaign.tables["experiment_features"].set_index("feature")
    leaders = [set(column.nlargest(15).index) for _, column in densities.items()]
    shared = fmean(len(one & other) for one, other in combinations(leaders, 2))
    print(f"Leaders that two experiments share: {shared:.1f} of 15")
    selected = features["selected"]
    print(f"Selected: {selected[is_true].sum()} true, {selected[~is_true].sum()} false")
    print("Test accuracy:", campaign.summary["performance"]["accuracy"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=["binomial-100", "null-100"])
    parser.add_argument("--jobs", type=int, default=9000)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, CONFIGS / "write_data.py", folder], check=True)
    for table in options.tables:
        campaign, settings = run_design(table, folder, options.jobs, options.workers)
        print(f"\n{table}: {campaign.report}")
        describe(campaign, settings.get("true_features", []))

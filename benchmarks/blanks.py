"""What prediction loses to values below a limit of detection, and gains from an absent block."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from fanfold import FusionClassifier, SuperLearnerClassifier

MODELS = {"auto": FusionClassifier, "super learner": SuperLearnerClassifier}
SHAPES = {"200 × 20": (200, 20, 5), "300 × 100": (300, 100, 8), "100 × 500": (100, 500, 40)}
NEW = 2000


def area(model, values, cases, rows):
    risks = model.fit(values[:rows], cases[:rows]).predict_proba(values[rows:])[:, 1]
    return roc_auc_score(cases[rows:], risks)


def below_a_limit(make, rows, width, true, seed):
    """With the lowest half of every feature written as the limit, and left blank."""
    generator = np.random.default_rng(seed)
    values = generator.standard_normal((rows + NEW, width))
    if width > rows:  # Only correlated features can be found in so wide a table.
        values[:, :true] = (values[:, :true] + 0.5 * values[:, -1:]) / np.sqrt(1.25)
    signal = values[:, :true].sum(axis=1)
    cases = generator.logistic(size=len(values)) < 2.5 * signal / signal.std()
    written, blank = np.maximum(values, 0), np.where(values > 0, values, np.nan)
    return {
        "limit written in": area(make(), written, cases, rows),
        "blank": area(make(), blank, cases, rows),
        "blank, median": area(make(imputation="median"), blank, cases, rows),
    }


def absent_block(make, seed):
    """Noise, with a third of the columns absent from a source that holds most of the cases."""
    generator = np.random.default_rng(seed)
    values, source = generator.standard_normal((300 + NEW, 45)), np.arange(300 + NEW) % 2 == 1
    values[source, :15] = values[generator.random(values.shape) < 0.03] = np.nan
    cases = generator.random(len(values)) < np.where(source, 0.85, 0.15)
    return {name: area(make(imputation=name), values, cases, 300) for name in ("auto", "median")}


def sweden(data):
    table = pd.read_csv(data / "csf_bader.csv.gz", index_col="id")
    table = table.sort_values("site", key=lambda site: site.str.lower() == "sweden", kind="stable")
    rows, cases = (table.pop("site").str.lower() != "sweden").sum(), table.pop("AD") == "AD"
    tau = table["P10636-2;P10636-6"].fillna(0)
    found = {"tau alone": roc_auc_score(cases[rows:], tau[rows:])}
    return found | {
        n: area(FusionClassifier(imputation=n), table, cases, rows) for n in ("auto", "median")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    for name, make in MODELS.items():
        for shape, sizes in SHAPES.items():
            means = pd.DataFrame(below_a_limit(make, *sizes, seed) for seed in seeds).mean()
            print(name, shape, means.round(3).to_dict(), flush=True)
        means = pd.DataFrame(absent_block(make, seed) for seed in seeds).mean()
        print(name, "absent block, noise", means.round(3).to_dict(), flush=True)
    print("csf_bader, tested on Sweden", pd.Series(sweden(arguments.data)).round(3).to_dict())


if __name__ == "__main__":
    main()

"""Covariates and batch in prediction: on real cohorts beside tuned peers, and on noise."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fanfold import FusionClassifier


def cohorts(data):
    """Features as given and as the peers take them, cases, batch, and whether they are counts."""
    stool = pd.read_csv(data / "crc_5cohorts.csv.gz", index_col="sample_id")
    taxa = stool.iloc[:, 7:]
    logged = np.log10(taxa.div(taxa.sum(axis=1), axis=0) + 1e-6)
    yield "crc_5cohorts", taxa, logged, stool["y"] == 1, stool["cohort"], True
    fluid = pd.read_csv(data / "csf_bader.csv.gz", index_col="id")
    proteins = fluid.iloc[:, 4:]
    logged = np.log2(proteins.fillna(proteins.min() / 2)).fillna(0)
    yield "csf_bader", proteins, logged, fluid["AD"] == "AD", fluid["site"], False


def peers():
    lasso = LogisticRegressionCV(
        Cs=np.geomspace(0.01, 10, 8),
        l1_ratios=[1],
        solver="liblinear",
        scoring="neg_log_loss",
        use_legacy_attributes=False,
        random_state=0,
    )
    forest = RandomForestClassifier(500, random_state=0)
    return {"lasso": make_pipeline(StandardScaler(), lasso), "forest": forest}


def left_out(data, with_peers):
    for name, given, prepared, cases, batch, counts in cohorts(data):
        lines = {}
        for label in batch.unique():
            test = batch == label
            if cases[test].nunique() < 2:
                continue
            ours = FusionClassifier(counts=counts).fit(
                given[~test], cases[~test], batch=batch[~test]
            )
            risks = {"auto": ours.predict_proba(given[test])}
            for peer, model in peers().items() if with_peers else ():
                risks[peer] = model.fit(prepared[~test], cases[~test]).predict_proba(prepared[test])
            lines[label] = {each: roc_auc_score(cases[test], risks[each][:, 1]) for each in risks}
        table = pd.DataFrame(lines).T
        table.loc["mean"] = table.mean()
        print(table.round(3).rename_axis(name).to_string(), end="\n\n", flush=True)


def noise_beside_covariates(seeds):
    """What adding noise features costs a model of two covariates, one of them curved."""
    for rows, width in ((100, 500), (300, 50), (300, 1000)):
        losses = []
        for seed in range(seeds):
            generator = np.random.default_rng(seed)
            values = generator.standard_normal((rows + 2000, width + 2))
            cases = generator.logistic(size=len(values)) < values[:, 0] + values[:, 1] ** 2 / 2 - 1
            areas = []
            for features in (0, 1):
                table = np.hstack([values[:, :2], features * values[:, 2:]])
                model = FusionClassifier(covariates=[0, 1]).fit(table[:rows], cases[:rows])
                areas.append(roc_auc_score(cases[rows:], model.predict_proba(table[rows:])[:, 1]))
            losses.append(areas[0] - areas[1])
        print(f"{rows} × {width} noise features: AUROC lost {np.mean(losses):.4f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    left_out(arguments.data, not arguments.no_peers)
    if arguments.seeds:
        noise_beside_covariates(arguments.seeds)


if __name__ == "__main__":
    main()

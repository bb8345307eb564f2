"""`auto` on public data, beside scikit-learn's logistic regression and forest on the same folds."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from comparison_data import CONFIGS, config, frames
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fanfold

BASELINES = {
    "logistic": LogisticRegression(max_iter=1000),
    "forest": RandomForestClassifier(200, random_state=0),
}


def baselines(loaded, predictions, learners):
    tables, outcome = frames(loaded)
    if len(tables) > 1:
        tables["concatenation"] = pd.concat(tables.values(), axis=1)
    folds = predictions.astype({"id": str}).pivot(index="id", columns="repeat", values="fold")
    splits = [
        (np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold))
        for dealt in folds.loc[outcome.index].to_numpy().T
        for fold in np.unique(dealt)
    ]
    for learner in learners:
        pipeline = make_pipeline(
            SimpleImputer(strategy="median"), StandardScaler(), BASELINES[learner]
        )
        for name, table in tables.items():
            scoring = {"auroc": "roc_auc", "brier": "neg_brier_score"}
            scores = cross_validate(pipeline, table.to_numpy(), outcome, cv=splits, scoring=scoring)
            yield {
                "method": f"scikit-learn {learner}, {name}",
                "auroc": scores["test_auroc"].mean(),
                "brier": -scores["test_brier"].mean(),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CONFIGS, default=list(CONFIGS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folds", type=int)
    parser.add_argument("--repeats", type=int)
    arguments = parser.parse_args()
    settings = {key: value for key in ("folds", "repeats") if (value := getattr(arguments, key))}
    for name in arguments.only:
        loaded = config(name, arguments.data, **settings) | {"seed": arguments.seed}
        with tempfile.TemporaryDirectory() as folder:
            tables = fanfold.run(loaded, Path(folder, name), workers=0, quiet=True).tables
            ours, predictions = tables["comparison"], tables["predictions"]
        # A multimodal campaign already has a forest on each modality.
        learners = ["logistic"] if loaded["kind"] == "multimodal" else BASELINES
        table = pd.concat([ours, pd.DataFrame(baselines(loaded, predictions, learners))])
        shown = table.set_index("method")[["auroc", "auroc_sd", "brier", "calibration_slope"]]
        print(shown.round(3).rename_axis(name).to_string(na_rep=""), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

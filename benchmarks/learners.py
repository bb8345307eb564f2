"""Each learner that is written here, beside scikit-learn's: CPU time, and error on new rows."""

from time import process_time
from warnings import simplefilter

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.fitting import fit_learner
from fanfold.methods.learners.options import Options
from fanfold.methods.outcomes import Binary

SHAPES, SEEDS, NEW = ((170, 90), (1000, 30)), 4, 1000
TUNED = {"scoring": "neg_log_loss", "use_legacy_attributes": False}


def peers(rows):
    """Each is tuned and calibrated, as the learner here is."""
    strengths = np.geomspace(0.01, 3, 10)
    return {
        "logistic": LogisticRegressionCV(l1_ratios=[0], **TUNED),
        "elastic_net": LogisticRegressionCV(
            Cs=strengths, l1_ratios=[1], solver="liblinear", **TUNED
        ),
        "svm": CalibratedClassifierCV(SVC(), ensemble=False),
        "random_forest": RandomForestClassifier(100, random_state=0),
        "knn": KNeighborsClassifier(round(rows**0.5)),
    }


def trial(name, rows, width, seed):
    """The time is that of fitting, and of predicting a fifth as many rows."""
    generator = np.random.default_rng(seed)
    values = generator.standard_normal((rows + NEW, width))
    signal = values[:, :5].sum(axis=1) + values[:, 0] * values[:, 1]
    cases = (generator.logistic(size=len(values)) < signal).astype(int)
    training = Rows.of(values[:rows], Binary(cases[:rows]))
    fitters = {
        "here": lambda: fit_learner(name, training, generator, Options(trees=100)).predict,
        "peer": lambda: peers(rows)[name].fit(values[:rows], cases[:rows]).predict_proba,
    }
    found = {}
    for side, fit in fitters.items():
        start = process_time()
        predict = fit()
        predict(values[-rows // 5 :])
        found[f"{side}_ms"] = 1000 * (process_time() - start)
        found[f"{side}_brier"] = np.mean((predict(values[rows:])[:, 1] - cases[rows:]) ** 2)
    return found


def main():
    simplefilter("ignore")
    lines = {}
    for name in peers(1):
        trial(name, 100, 10, 0)
        with threadpool_limits(1):
            for shape in SHAPES:
                trials = pd.DataFrame(trial(name, *shape, seed) for seed in range(SEEDS))
                lines[name, "{} × {}".format(*shape)] = trials.mean()
    table = pd.DataFrame(lines).T
    print(table.assign(ratio=table["peer_ms"] / table["here_ms"]).round(3).to_string())


if __name__ == "__main__":
    main()

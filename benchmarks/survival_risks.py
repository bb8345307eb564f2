"""Absolute risks: trained on Rotterdam and tested on GBSG, and cross-validated on mgus2."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg

from fanfold import FusionClassifier
from fanfold.methods.outcomes import Survival
from fanfold.methods.outcomes.cox import cumulative_incidence

FIVE_YEARS, TEN_YEARS = 1826, 120


def read(data, name):
    table = pd.read_csv(data / f"{name}.csv.gz", index_col="sample_id")
    return table, np.rec.fromarrays([table.pop("event"), table.pop("time")], names="event,time")


def harrell(y, risks):
    measure = Survival.of(y["time"], y["event"]).measures()["c_index"]
    one = np.zeros(len(y), dtype=int)
    return measure.estimate(np.asarray(risks)[:, None], one, one).value


def external(data):
    (new, truth), (table, y) = read(data, "gbsg"), read(data, "rotterdam")
    table = table[new.columns]
    both = pd.get_dummies(pd.concat([table, new]), drop_first=True, dtype=float).to_numpy()
    cox = PHReg(y["time"], both[: len(y)], y["event"], ties="efron").fit()
    print(f"GBSG: Cox C {harrell(truth, both[len(y) :] @ cox.params):.3f}")
    predicted = FusionClassifier(horizons=[FIVE_YEARS]).fit(table, y).predict_table(new)
    observed = cumulative_incidence(truth["time"], truth["event"]).at(FIVE_YEARS)
    print(
        f"GBSG: auto C {harrell(truth, predicted['risk']):.3f}; five-year risk "
        f"{predicted[f'risk_at_{FIVE_YEARS}'].mean():.3f} predicted, {observed:.3f} observed"
    )


def competing(data):
    table, y = read(data, "mgus2")
    folds, risks = np.random.default_rng(1).permutation(len(y)) % 5, np.empty(len(y))
    for unseen in folds == np.arange(5)[:, None]:
        model = FusionClassifier(horizons=[TEN_YEARS]).fit(table[~unseen], y[~unseen])
        risks[unseen] = model.predict_table(table[unseen])[f"risk_at_{TEN_YEARS}"]
    thirds = pd.qcut(risks, 3, labels=["low", "middle", "high"])
    for name, rows in {"all": risks >= 0, **{n: thirds == n for n in thirds.categories}}.items():
        time, status = y["time"][rows], y["event"][rows]
        print(
            f"mgus2, {name}: ten-year risk {risks[rows].mean():.3f} predicted, "
            f"{cumulative_incidence(time, status).at(TEN_YEARS):.3f} observed, "
            f"{cumulative_incidence(time, status % 2).at(TEN_YEARS):.3f} by 1 − Kaplan–Meier"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    external(parser.parse_args().data)
    competing(parser.parse_args().data)

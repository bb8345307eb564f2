"""How often the 95% intervals of `evaluate` hold the value of a very large cohort."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

from fanfold.jobs.supervised.cross_validation import COVARIATES_ALONE
from fanfold.jobs.supervised.external.calibration import CalibrationFindings
from fanfold.jobs.supervised.scores import Scores
from fanfold.jobs.supervised.settings import ThresholdSettings
from fanfold.jobs.supervised.thresholds import Thresholds, threshold_table
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.outcomes import Binary, Continuous, Survival

DESIGNS = {"80 subjects": (80, 1), "300 subjects": (300, 1), "60 subjects × 4": (60, 4)}
KINDS = ("binary", "continuous", "survival")


def scored(kind, subjects, visits, generator):
    """A model that is too extreme and too high, on visits that share most of what matters."""
    groups = np.repeat(np.arange(subjects), visits)
    known, marker = generator.normal(size=(2, subjects))
    truth = 0.6 * known + 0.9 * marker - 0.8
    measured = marker[groups] + 0.3 * generator.normal(size=len(groups))
    scores = np.array([0.7 * known[groups] + 1.1 * measured - 0.6, 0.5 * known[groups] - 0.7])
    if kind == "binary":
        outcome = Binary((generator.random(subjects) < expit(truth)).astype(int)[groups])
        predictions = np.stack([expit(-scores), expit(scores)], axis=2)
    elif kind == "continuous":
        errors = generator.normal(size=subjects)[groups] + generator.normal(0, 0.5, len(groups))
        outcome, predictions = Continuous(truth[groups] + errors), scores[:, :, None]
    else:
        event, lost = generator.exponential([np.exp(-truth), np.full(subjects, 2.5)])
        outcome = Survival(
            np.column_stack([np.minimum(event, lost), event < lost])[groups], (1.0,), (1.0,)
        )
        predictions = -np.expm1(-np.exp(scores))[:, :, None]
    held_out = HeldOut.of(Rows.of(np.zeros((len(groups), 1)), outcome, groups))
    return Scores(held_out, {"model": predictions[:1], COVARIATES_ALONE: predictions[1:]})


def intervals(scores):
    """Estimate, low and high, by measure."""
    found = dict(scores.performance)
    found |= next(iter(CalibrationFindings(scores).measures.values()))
    found = {name: list(each.values()) for name, each in found.items()}
    found["gain"] = [scores.gain.estimate, scores.gain.low, scores.gain.high]
    settings = ThresholdSettings(threshold=0.35, prevalence=0.1)
    for row in threshold_table(scores, {"": Thresholds("model", None)}, settings).to_dict(
        "records"
    ):
        for name in ("sensitivity", "specificity", "ppv", "npv", "restated_ppv", "restated_npv"):
            found[name] = [row[name], row[f"{name}_low"], row[f"{name}_high"]]
    return pd.DataFrame(found)


def coverage(kind, subjects, visits, cohorts, large=300_000):
    generator = np.random.default_rng(0)
    truth = intervals(scored(kind, large, 1, generator)).iloc[0]
    drawn = (intervals(scored(kind, subjects, visits, generator)) for _ in range(cohorts))
    return pd.DataFrame(
        [(each.iloc[1] <= truth) & (truth <= each.iloc[2]) for each in drawn]
    ).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=1000)
    count = parser.parse_args().cohorts
    for kind in KINDS:
        table = {name: coverage(kind, *design, count) for name, design in DESIGNS.items()}
        print(kind, pd.DataFrame(table).round(3), sep="\n", flush=True)

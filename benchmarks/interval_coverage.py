"""How often the 95% intervals of cross-validated performance hold the truth.

The truth is the score, on many new subjects, of the model fitted to the whole cohort.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.cross_validation import CrossValidation
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.learners.auto import fit_auto
from fanfold.methods.learners.modalities import Modalities, Modality
from fanfold.methods.outcomes import Binary, Continuous, Survival

FEATURES, NEW_SUBJECTS = 30, 1500
SIZES = ("10x5", "20x1", "50x1", "200x1")


def cohort(outcome, subjects, visits, signal, generator):
    """The outcome belongs to the subject, whose visits are alike."""
    groups = np.repeat(np.arange(subjects), visits)
    cases = np.arange(subjects) % 2
    latent = generator.standard_normal(subjects) if outcome != "binary" else 2.0 * cases - 1
    values = 1.5 * generator.standard_normal((subjects, FEATURES))
    values[:, :5] += signal * latent[:, None]
    values = values[groups] + generator.standard_normal((len(groups), FEATURES))
    if outcome == "binary":
        return Rows.of(values, Binary(cases[groups]), groups)
    if outcome == "continuous":
        measured = latent[groups] + 0.3 * generator.standard_normal(len(groups))
        return Rows.of(values, Continuous(measured), groups)
    time, lost = generator.exponential(np.exp(-latent)), generator.exponential(3, subjects)
    follow_up = np.column_stack([np.minimum(time, lost), time <= lost])[groups]
    return Rows.of(values, Survival(follow_up, (1.0,), (0.25, 0.5, 1.0)), groups)


def fitted(rows, learner, seed):
    modalities = Modalities(rows, {"all": Modality(np.arange(FEATURES))}, seed, trees=50)
    return fit_auto(modalities) if learner == "auto" else modalities.joined.member(learner)


def trial(outcome, subjects, visits, signal, learner, repeats, seed):
    """For each number of repeats and each measure: whether the interval held, and its width."""
    generator = np.random.default_rng(seed)
    rows = cohort(outcome, subjects, visits, signal, generator)
    new = cohort(outcome, NEW_SUBJECTS, 1, signal, generator)
    final, test = fitted(rows, learner, seed).predict(new.values)[None], HeldOut.of(new)
    truth = {name: test.estimates(each, final)[0].value for name, each in test.measures.items()}
    folds = CrossValidation.deal(rows, 5, max(repeats), seed).folds
    predictions = np.empty((*folds.shape, final.shape[-1]))
    for repeat, fold in np.ndindex(len(folds), 5):
        unseen = folds[repeat] == fold
        model = fitted(rows[~unseen], learner, seed + 1000 * repeat)
        predictions[repeat, unseen] = model.predict(rows.values[unseen])
    for count in repeats:
        for name, score in HeldOut.of(rows, folds[:count]).performance(predictions[:count]).items():
            if np.isfinite(score["estimate"]):
                held = score["low"] <= truth[name] <= score["high"]
                yield count, name, held, score["high"] - score["low"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learner", default="logistic", help="a learner's name, or auto")
    parser.add_argument("--outcomes", nargs="+", default=["binary", "continuous", "survival"])
    parser.add_argument("--sizes", nargs="+", default=SIZES, help="subjects x visits")
    parser.add_argument("--signals", nargs="+", type=float, default=[0.0, 0.8])
    parser.add_argument("--repeats", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--trials", type=int, default=100)
    given = parser.parse_args()
    for outcome, size, signal in product(given.outcomes, given.sizes, given.signals):
        arguments = outcome, *map(int, size.split("x")), signal, given.learner, given.repeats
        lines = [line for seed in range(given.trials) for line in trial(*arguments, seed)]
        table = pd.DataFrame(lines, columns=["repeats", "measure", "held", "width"])
        for repeats, own in table.groupby("repeats"):
            held = own.groupby("measure", sort=False)["held"].mean().round(2).to_dict()
            print(f"{outcome} {size}, signal {signal}, {repeats} repeats:", held, flush=True)


if __name__ == "__main__":
    main()

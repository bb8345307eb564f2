"""The tables of every comparison. Columns are named after the outcome's headline measure."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from fanfold.jobs.comparison.design import AUTO
from fanfold.jobs.supervised.assessment import Assessment
from fanfold.jobs.supervised.cross_validation import PREVALENCE, CrossValidation
from fanfold.jobs.supervised.model import prediction_table
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.evaluation.clinical_value import calibration_slope
from fanfold.methods.evaluation.significance import dunn, holm


def comparison_table(scores: Scores) -> pd.DataFrame:
    """A row per method. As in the papers, a standard deviation is that between repeats."""
    names, headline = list(scores.predictions), scores.outcome.headline
    leading = pd.DataFrame([scores.score(name) for name in names])
    columns = {"method": names}
    for measure in (headline, "brier"):
        repeats = pd.DataFrame([scores.by_repeat(name, measure) for name in names])
        columns |= {measure: repeats.mean(axis=1), f"{measure}_sd": repeats.std(axis=1)}
    table = pd.DataFrame(columns)
    table[[f"{headline}_low", f"{headline}_high"]] = leading[["low", "high"]]
    table["brier_skill"] = 1 - table["brier"] / table["brier"][names.index(PREVALENCE)]
    for measure in (name for name in scores.held_out.measures if name not in table):
        table[measure] = [scores.by_repeat(name, measure).mean() for name in names]
    risks = scores.stacked(AUTO)[0].risks()
    for risk in risks if len(scores.outcome.classes) <= 2 else ():
        chances = (scores.pooled(name)[:, risk.column] for name in names)
        slopes = [calibration_slope(risk.cases, each, risk.weights) for each in chances]
        column = "calibration_slope" + ("" if scores.outcome.classes else f"_at_{risk.label}")
        table[column] = np.where(table["method"] == PREVALENCE, np.nan, slopes)
    return table


def pairwise_table(scores: Scores, names: Sequence[str]) -> pd.DataFrame:
    """Every pair of methods, a less b.

    The report compares whichever method came first, so the adjustment covers all pairs.
    """
    pairs = list(combinations(names, 2))
    leading = pd.DataFrame([scores.difference(a, b) for a, b in pairs])
    brier = pd.DataFrame([scores.difference(a, b, "brier") for a, b in pairs])
    z, p_values = dunn(np.array([scores.by_repeat(name) for name in names]))
    return pd.DataFrame(
        {
            "method_a": [a for a, _ in pairs],
            "method_b": [b for _, b in pairs],
            f"{scores.outcome.headline}_difference": leading["estimate"],
            "low": leading["low"],
            "high": leading["high"],
            "p_value": leading["p_value"],
            "p_holm": holm(leading["p_value"].to_numpy()),
            "brier_difference": brier["estimate"],
            "brier_p_holm": holm(brier["p_value"].to_numpy()),
            "dunn_z": z,
            "dunn_p_holm": holm(p_values),
        }
    )


def against(pairwise: pd.DataFrame, method: str) -> pd.DataFrame:
    """The method less each of the others, which are the index."""
    pairwise = pairwise.rename(columns={pairwise.columns[2]: "difference"})
    first, second = (pairwise[pairwise[side] == method] for side in ("method_a", "method_b"))
    turned = second.assign(
        difference=-second["difference"], low=-second["high"], high=-second["low"]
    )
    both = pd.concat([turned.set_index("method_a"), first.set_index("method_b")])
    return both[["difference", "low", "high", "p_holm", "dunn_p_holm"]]


def fold_table(scores: Scores) -> pd.DataFrame:
    names = np.array(list(scores.predictions), dtype=object)
    by_fold = {
        measure: np.array([[each.by_fold for each in scores.estimates(n, measure)] for n in names])
        for measure in (scores.outcome.headline, "brier")
    }
    method, repeat, fold = np.indices(by_fold["brier"].shape).reshape(3, -1)
    keys = {"method": names[method], "repeat": repeat + 1, "fold": fold + 1}
    return pd.DataFrame(keys | {name: each.ravel() for name, each in by_fold.items()})


def held_out_table(assessment: Assessment, validation: CrossValidation) -> pd.DataFrame:
    """Each row's fold in each repeat, and what `auto` predicted while it was held out."""
    outcome, predictions, _ = assessment.everyone.stacked(AUTO)
    folds = assessment.everyone.held_out.folds
    repeat, row = np.indices(folds.shape).reshape(2, -1)
    return prediction_table(
        outcome,
        predictions,
        id=np.array(assessment.study.ids, dtype=object)[validation.scored[row]],
        repeat=repeat + 1,
        fold=folds.ravel() + 1,
        compared=validation.compared[validation.scored[row]],
    ).rename(columns={"observed": "outcome"})

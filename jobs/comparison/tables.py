"""The tables of every comparison."""

from itertools import combinations

import numpy as np
import pandas as pd

from fanfold.jobs.comparison.contest import AUTO, PREVALENCE
from fanfold.jobs.comparison.predict import class_columns
from fanfold.jobs.comparison.scores import Scores
from fanfold.methods.evaluation.clinical_value import calibration_slope
from fanfold.methods.evaluation.significance import dunn, holm


def comparison_table(scores: Scores) -> pd.DataFrame:
    """A row per method. As in the papers, a standard deviation is that between repeats."""
    names = scores.contest.names
    auroc, brier, accuracy = (
        pd.DataFrame([scores.performances[name][measure] for name in names])
        for measure in ("auroc", "brier", "accuracy")
    )
    table = pd.DataFrame(
        {
            "method": names,
            "auroc": auroc["estimate"],
            "auroc_sd": pd.DataFrame(scores.repeat_aurocs).std(axis=1),
            "brier": brier["estimate"],
            "brier_sd": pd.DataFrame(scores.briers.mean(axis=2)).std(axis=1),
            "auroc_low": auroc["low"],
            "auroc_high": auroc["high"],
            "brier_skill": 1 - brier["estimate"] / brier["estimate"][names.index(PREVALENCE)],
            "accuracy": accuracy["estimate"],
        }
    )
    if len(scores.contest.outcome.classes) == 2:
        table["calibration_slope"] = [_slope(scores, name) for name in names]
    return table


def pairwise_table(scores: Scores) -> pd.DataFrame:
    """Every pair of methods, a less b.

    The report compares whichever method came first, so the adjustment covers all pairs.
    """
    names = scores.contest.entrants.names
    pairs = list(combinations(range(len(names)), 2))

    auroc = pd.DataFrame([scores.difference("auroc", a, b) for a, b in pairs])
    brier = pd.DataFrame([scores.difference("brier", a, b) for a, b in pairs])
    z, p_values = dunn(scores.repeat_aurocs[: len(names)])
    return pd.DataFrame(
        {
            "method_a": [names[a] for a, _ in pairs],
            "method_b": [names[b] for _, b in pairs],
            "auroc_difference": auroc["estimate"],
            "low": auroc["low"],
            "high": auroc["high"],
            "p_value": auroc["p_value"],
            "p_holm": holm(auroc["p_value"].to_numpy()),
            "brier_difference": brier["estimate"],
            "brier_p_holm": holm(brier["p_value"].to_numpy()),
            "dunn_z": z,
            "dunn_p_holm": holm(p_values),
        }
    )


def against(pairwise: pd.DataFrame, method: str) -> pd.DataFrame:
    """The method less each of the others, which are the index."""
    first, second = (pairwise[pairwise[side] == method] for side in ("method_a", "method_b"))
    turned = second.assign(
        auroc_difference=-second["auroc_difference"], low=-second["high"], high=-second["low"]
    )
    both = pd.concat([turned.set_index("method_a"), first.set_index("method_b")])
    return both[["auroc_difference", "low", "high", "p_holm", "dunn_p_holm"]]


def fold_table(scores: Scores) -> pd.DataFrame:
    method, repeat, fold = np.indices(scores.aurocs.shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "method": np.array(scores.contest.names, dtype=object)[method],
            "repeat": repeat + 1,
            "fold": fold + 1,
            "auroc": scores.aurocs.ravel(),
            "brier": scores.briers.ravel(),
        }
    )


def prediction_table(scores: Scores) -> pd.DataFrame:
    """Each row's fold in each repeat, and what `auto` predicted while it was held out."""
    contest = scores.contest
    outcome, predictions, _ = scores.stacked(AUTO, np.ones(contest.study.rows, dtype=bool))
    repeat, row = np.indices(scores.folds.shape).reshape(2, -1)
    keys = {
        "id": np.array(contest.study.ids, dtype=object)[row],
        "repeat": repeat + 1,
        "fold": scores.folds.ravel() + 1,
        "compared": contest.compared[row],
        "outcome": np.array(contest.outcome.classes, dtype=object)[outcome],
    }
    return pd.DataFrame(keys).join(class_columns(predictions, contest.outcome.classes))


def _slope(scores: Scores, name: str) -> float:
    outcome, predictions, _ = scores.stacked(name)
    return np.nan if name == PREVALENCE else calibration_slope(outcome == 1, predictions[:, 1])

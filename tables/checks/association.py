"""A rank test of whether columns differ between sets of rows. It only raises suspicions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.tables.study import OutcomeColumn

Codes = NDArray[np.int64]
"""For each row, its set, from 0; −1 if it has none."""


def centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of rows × columns. A missing value gets the middle rank, 0."""
    ranks = pd.DataFrame(values).rank()
    return (ranks - ranks.mean()).fillna(0).to_numpy()


def set_means(codes: Codes, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each of rows × columns, the mean over the row's set."""
    return pd.DataFrame(scores).groupby(codes).transform("mean").to_numpy()


def p_values(codes: Codes, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each column of ranks, by the Kruskal–Wallis test."""
    from scipy.special import chdtrc

    codes, scores = codes[codes >= 0], scores[codes >= 0]
    if (sets := len(np.unique(codes))) < 2:
        return np.ones(scores.shape[1])
    explained = set_means(codes, scores).var(axis=0) / np.maximum(scores.var(axis=0), 1e-12)
    return chdtrc(sets - 1, (len(codes) - 1) * explained)


def outcome_scores(outcome: OutcomeColumn) -> NDArray[np.float64]:
    """Rows × the ranks of a measurement, or of each class but the first and of any time."""
    classes = [outcome.values == code for code in range(1, len(outcome.classes))]
    times = [] if outcome.time is None else [outcome.time]
    return centred_ranks(np.column_stack([*(classes or [outcome.values]), *times]).astype(float))


def least_p_value(codes: Codes, scores: NDArray[np.float64]) -> float:
    """With Bonferroni's correction."""
    return float(p_values(codes, scores).min() * scores.shape[1])

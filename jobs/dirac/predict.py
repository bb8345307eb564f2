"""For subjects, the recommended fusion. For two AUROCs and a correlation, a fusion's prospects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.dirac.recommendation import features, fused_scores
from fanfold.jobs.dirac.sizes import nearest_size
from fanfold.methods.common.arrays import Floats
from fanfold.methods.score_fusion.fusion_gain import RANGES, check_range
from fanfold.methods.score_fusion.fusion_model import FusionModel, Prediction
from fanfold.pipeline.prediction import ReadRows, with_columns
from fanfold.tables.names import folded
from fanfold.tables.study import Feature

LIMITS = {**RANGES, "cases_per_class": (1, np.inf)}


def columns(model: Mapping[str, Any]) -> Sequence[Feature]:
    return [Feature(name, optional=name not in RANGES) for name in LIMITS]


def predict(model: Mapping[str, Any], values: Floats) -> pd.DataFrame:
    """A row's `cases_per_class`, if it has one, picks the nearest size that was simulated."""
    try:
        for name, column in zip(LIMITS, values.T, strict=True):
            check_range(name, column, *LIMITS[name])
    except ValueError as error:
        raise InputError(f"Column {error} Correct that value, or leave it empty.") from None
    size = values[:, -1]
    chosen = np.where(np.isnan(size), model["usual"], nearest_size(model["sizes"], size, size))
    answers = np.empty((2, len(values)))
    for number in np.unique(chosen):
        fitted = FusionModel.from_saved(model["models"][number])
        answers[:, chosen == number] = fitted.predict(*values[chosen == number, :3].T)
    return pd.DataFrame(dict(zip(Prediction._fields, answers, strict=True)))


def predict_table(model: Mapping[str, Any], read: ReadRows) -> Iterator[pd.DataFrame]:
    """The table's columns tell which of the two it holds."""
    if "fusion" in model:
        scores = model["fusion"]["scores"]
        either = [replace(each, optional=True) for each in (*features(scores), *columns(model)[:3])]
        first, _ = next(read(either))
        if not {folded(str(name)) for name in first} & {folded("auroc_a"), folded("auroc_b")}:
            for original, values in read(features(scores)):
                blank = np.isnan(values)
                fused = np.where(blank.all(axis=1), np.nan, fused_scores(scores, values))
                added = pd.DataFrame({"fused_score": fused, "scores_used": (~blank).sum(axis=1)})
                yield with_columns(original, added)
            return
    for original, values in read(columns(model)):
        yield with_columns(original, predict(model, values))

"""The rank fusion's AUROC and chance of a gain, for rows of two AUROCs and a correlation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.dirac.sizes import nearest_size
from fanfold.methods.arrays import Floats
from fanfold.methods.score_fusion.fusion_gain import RANGES, check_range
from fanfold.methods.score_fusion.fusion_model import FusionModel, Prediction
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

"""What `fanfold predict` calls, for `cbda`, `clinical` and `multimodal` alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fanfold.jobs.supervised.model import SavedModel, saved_columns
from fanfold.methods.arrays import Floats
from fanfold.tables.study import Feature


def columns(model: Mapping[str, Any]) -> Sequence[Feature]:
    return saved_columns(model)


def predict(model: Mapping[str, Any], values: Floats) -> pd.DataFrame:
    saved = SavedModel.read(model)
    return pd.DataFrame(saved.outcome.prediction_columns(saved.predict(values)))

"""What every predicting kind saves about its columns, and the columns that `predict` adds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fanfold.methods.arrays import Floats
from fanfold.tables.study import Feature


def saved_features(features: Iterable[Feature]) -> list[dict[str, Any]]:
    return [
        {
            "name": feature.name,
            "levels": list(feature.levels),
            "table": feature.table,
            "optional": feature.optional,
        }
        for feature in features
    ]


def restored_features(saved: Iterable[Mapping[str, Any]]) -> list[Feature]:
    return [Feature(**{**entry, "levels": tuple(entry["levels"])}) for entry in saved]


def prediction_columns(predictions: Floats, classes: Sequence[str]) -> pd.DataFrame:
    """`prediction`, then `probability` of the positive class or a `probability_CLASS` for each."""
    if not classes:
        return pd.DataFrame({"prediction": predictions[:, 0]})
    called = {"prediction": np.array(classes, dtype=object)[predictions.argmax(axis=1)]}
    if len(classes) == 2:
        return pd.DataFrame({**called, "probability": predictions[:, 1]})
    names = [f"probability_{name}" for name in classes]
    return pd.DataFrame({**called, **dict(zip(names, predictions.T, strict=True))})

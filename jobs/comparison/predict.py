"""Saving the recommended model, and applying it to new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fanfold.jobs.supervised.model import prediction_columns, restored_features, saved_features
from fanfold.methods.arrays import Floats
from fanfold.methods.fusion.auto import restored_auto
from fanfold.methods.fusion.decisions import Blend
from fanfold.methods.state import to_state
from fanfold.tables.study import Feature


def saved_model(features: Sequence[Feature], classes: Sequence[str], auto: Blend) -> dict[str, Any]:
    """A new table may lack a whole modality, though not the main table's columns."""
    optional = auto.members[0].reading.may_be_absent
    return {
        "features": saved_features(
            replace(feature, optional=optional and bool(feature.table)) for feature in features
        ),
        "classes": list(classes),
        "auto": to_state(auto),
    }


def columns(model: Mapping[str, Any]) -> Sequence[Feature]:
    return restored_features(model["features"])


def predict(model: Mapping[str, Any], values: Floats) -> pd.DataFrame:
    return class_columns(restored_auto(model["auto"]).predict(values), model["classes"])


def class_columns(predictions: Floats, classes: Sequence[str]) -> pd.DataFrame:
    """A row with no modality at all is left empty."""
    table = prediction_columns(predictions, classes)
    return table.assign(prediction=table["prediction"].where(table.iloc[:, 1].notna()))

"""What `fanfold predict` calls, for `cbda`, `clinical` and `multimodal` alike."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fanfold.jobs.supervised.model import SavedModel
from fanfold.pipeline.prediction import ReadRows, with_columns

OPTIONS = ("equation",)


def predict_table(
    model: Mapping[str, Any], read: ReadRows, equation: bool = False
) -> Iterator[pd.DataFrame]:
    saved = SavedModel.read(model)
    columns, predict = (
        saved.needed(equation),
        saved.predict_by_equation if equation else saved.predict,
    )
    for given, values in read(saved.required(equation)):
        predictions = predict(saved.spread_out(values, columns) if equation else values)
        yield with_columns(given, pd.DataFrame(saved.outcome.prediction_columns(predictions)))

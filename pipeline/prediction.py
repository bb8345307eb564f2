"""Applying a finished campaign's model to new rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from fanfold.errors import InputError
from fanfold.pipeline.computing.threads import one_thread
from fanfold.pipeline.identity import stored_data_settings
from fanfold.pipeline.kinds import find_kind
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.model import read_model
from fanfold.pipeline.storage.record import read_record
from fanfold.pipeline.storage.verify import finished_state
from fanfold.tables.new_rows import NewRows, read_new_rows
from fanfold.tables.study import Feature

ReadRows = Callable[[Sequence[Feature]], Iterator[NewRows]]


def predicted_pieces(folder: Folder, table: Any, **options: Any) -> Iterator[pd.DataFrame]:
    """The table's own columns and the predicted ones, a bounded piece at a time.

    A kind that takes `OPTIONS`, or chooses which columns to read, does so in `predict_table`.
    """
    settings = read_record(folder).settings
    kind = find_kind(settings["kind"])
    if not kind.has("predict"):
        raise InputError(
            f"A {kind.name} campaign has no model for new rows. Its results are in "
            f"{folder.path / 'tables'}."
        )
    if "model.json" not in finished_state(folder, "model.json", "model.npz").files:
        raise InputError(f"{folder.path} holds no model to predict with. Its report says why.")
    predictor, model = kind.load("predict"), read_model(folder)
    for name in sorted(options.keys() - set(getattr(predictor, "OPTIONS", ()))):
        raise InputError(f"--{name} has no effect on a {kind.name} campaign. Remove it.")

    def read(features: Sequence[Feature]) -> Iterator[NewRows]:
        return read_new_rows(table, features, stored_data_settings(folder), folder.data)

    if hasattr(predictor, "predict_table"):
        pieces = predictor.predict_table(model, read, **options)
    else:
        rows = read(predictor.columns(model))
        pieces = (with_columns(given, predictor.predict(model, values)) for given, values in rows)
    while True:
        with one_thread():
            piece = next(pieces, None)
        if piece is None:
            return
        yield piece


def with_columns(original: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    clashes = {name: f"{name}_input" for name in added if name in original}
    return pd.concat([original.rename(columns=clashes), added.set_axis(original.index)], axis=1)

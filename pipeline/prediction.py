"""Applying a finished campaign's model to new rows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fanfold.errors import InputError
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.identity import stored_data_settings
from fanfold.pipeline.kinds import find_kind
from fanfold.pipeline.model import read_model
from fanfold.pipeline.record import read_record
from fanfold.pipeline.threads import one_thread
from fanfold.pipeline.verify import finished_state
from fanfold.tables.new_rows import read_new_rows


def predicted_pieces(folder: Folder, table: Any) -> Iterator[pd.DataFrame]:
    """The table's own columns and the predicted ones, a bounded piece at a time."""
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
    pieces = read_new_rows(
        table, predictor.columns(model), stored_data_settings(folder), folder.data
    )
    for original, values in pieces:
        with one_thread():
            added = predictor.predict(model, values).set_axis(original.index)
        clashes = {name: f"{name}_input" for name in added if name in original}
        yield pd.concat([original.rename(columns=clashes), added], axis=1)

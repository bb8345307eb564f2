"""Applying a finished campaign's model to new rows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fanfold.errors import InputError
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.identity import stored_config
from fanfold.pipeline.model import read_model
from fanfold.pipeline.record import read_record
from fanfold.pipeline.threads import one_thread
from fanfold.pipeline.verify import finished_state
from fanfold.tables.new_rows import read_new_rows


def predicted_pieces(folder: Folder, table: Any) -> Iterator[pd.DataFrame]:
    """The table's own columns and the predicted ones, a bounded piece at a time."""
    config = stored_config(folder, read_record(folder))
    if not config.kind.has("predict"):
        raise InputError(
            f"A {config.kind.name} campaign has no model for new rows. Its results are in "
            f"{folder.path / 'tables'}."
        )
    if "model.json" not in finished_state(folder, "model.json", "model.npz").files:
        raise InputError(f"{folder.path} holds no model to predict with. Its report says why.")
    kind, model = config.kind.load("predict"), read_model(folder)
    pieces = read_new_rows(table, kind.columns(model), config.general.data, folder.data)
    for original, values in pieces:
        with one_thread():
            added = kind.predict(model, values).set_axis(original.index)
        clashes = {name: f"{name}_input" for name in added if name in original}
        yield pd.concat([original.rename(columns=clashes), added], axis=1)

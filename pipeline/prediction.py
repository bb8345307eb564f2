"""Applying a finished campaign's model to new rows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from types import ModuleType
from typing import Any, Literal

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


def model_and_module(
    folder: Folder, command: Literal["predict", "evaluate"], options: Collection[str]
) -> tuple[dict[str, Any], ModuleType]:
    """The saved model, and the kind's module for this command, which must take these options."""
    kind = find_kind(read_record(folder).settings["kind"])
    if not kind.has(command):
        use = "for new rows" if command == "predict" else "that evaluate can score"
        raise InputError(
            f"A {kind.name} campaign has no model {use}. Its results are in "
            f"{folder.path / 'tables'}."
        )
    if "model.json" not in finished_state(folder, "model.json", "model.npz").files:
        raise InputError(f"{folder.path} holds no model to predict with. Its report says why.")
    module = kind.load(command)
    for name in sorted(set(options) - set(getattr(module, "OPTIONS", ()))):
        flag = name.replace("_", "-")
        raise InputError(f"--{flag} has no effect on a {kind.name} campaign. Remove it.")
    return read_model(folder), module


def predicted_pieces(folder: Folder, table: Any, **options: Any) -> Iterator[pd.DataFrame]:
    """The table's own columns and the predicted ones, a bounded piece at a time.

    A kind that takes `OPTIONS`, or chooses which columns to read, does so in `predict_table`.
    """
    model, predictor = model_and_module(folder, "predict", options)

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

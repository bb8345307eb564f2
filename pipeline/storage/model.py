"""A final model on disk: JSON for its structure and plain arrays for its numbers. No pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from fanfold.pipeline.storage.folder import Folder

_ARRAY = "$array"


def model_files(model: Mapping[str, Any]) -> dict[str, bytes]:
    arrays: list[np.ndarray] = []

    def aside(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {_ARRAY: str(len(arrays) - 1)}
        return dict(value) if isinstance(value, Mapping) else value.item()

    structure = json.dumps(model, default=aside)
    packed = io.BytesIO()
    # Written entry by entry because `numpy.savez` stamps each with the time.
    with zipfile.ZipFile(packed, "w") as archive:
        for number, array in enumerate(arrays):
            entry = zipfile.ZipInfo(f"{number}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return {"model.json": structure.encode(), "model.npz": packed.getvalue()}


def read_model(folder: Folder) -> dict[str, Any]:
    with np.load(folder.path / "model.npz", allow_pickle=False) as arrays:
        return json.loads(
            (folder.path / "model.json").read_bytes(),
            object_hook=lambda entry: arrays[entry[_ARRAY]] if _ARRAY in entry else entry,
        )

"""Job results in Zarr, and the protocol that commits them.

The driver alone writes metadata. A worker writes whole chunks, flushes them, and then publishes a
marker with their checksums in the ledger. Nothing is read without being checked against it.

Chunks are encoded from the stage's layout, not through the zarr library, which would have each
worker read metadata that a network file system may show late or stale.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import google_crc32c
import numpy as np
from numcodecs import Zstd
from numpy.typing import NDArray

from fanfold.durable import read_when_visible, write_durably
from fanfold.errors import CampaignError, InputError
from fanfold.pipeline.computing.block import blank, successful
from fanfold.pipeline.stage import Arrays, Output, Stage
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import SUCCEEDED, Marker, StageLayout, StageLedger
from fanfold.pipeline.storage.verify import stage_problems

if TYPE_CHECKING:
    import xarray as xr

_ZSTD = Zstd(level=1)
_CRC_BYTES = 4


def stored_outputs(stage: Stage[Any]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "dtype": np.dtype(output.dtype).name,
            "dimensions": list(output.dimensions),
            "shape": [int(length) for length in output.shape],
        }
        for name, output in {**stage.outputs, SUCCEEDED: Output("bool")}.items()
    }


def prepare_stage(ledger: StageLedger, stage: Stage[Any], wanted: StageLayout) -> StageLayout:
    """Creates, extends or mends a stage's group. No worker may be writing to it."""
    stored = ledger.layout()
    if stored and stored.is_part_of(wanted):
        if stored.jobs == wanted.jobs and not ledger.has_damaged_metadata(stored):
            return stored
        wanted = replace(wanted, block_size=stored.block_size)
    else:
        ledger.discard()
    metadata: dict[str, str | None] = {}
    for name, content in _zarr_metadata(stage, wanted).items():
        encoded = json.dumps(content, indent=2).encode()
        write_durably(ledger.folder.results / name, encoded)
        metadata[name] = _sha256(encoded)
    layout = replace(wanted, metadata=metadata)
    ledger.write_layout(layout)
    return layout


def write_chunks(
    ledger: StageLedger, layout: StageLayout, block: int, arrays: Arrays
) -> dict[str, str | None]:
    """Returns the checksums for the block's marker."""
    checksums: dict[str, str | None] = {}
    for name, values in arrays.items():
        dtype = layout.outputs[name]["dtype"]
        chunk = np.full((layout.block_size, *values.shape[1:]), blank(dtype), _little_endian(dtype))
        chunk[: len(values)] = values
        content = bytes(_ZSTD.encode(chunk.tobytes()))
        content += google_crc32c.value(content).to_bytes(_CRC_BYTES, "little")
        write_durably(ledger.chunk(layout, name, block), content)
        checksums[name] = _sha256(content)
    return checksums


def read_chunks(
    ledger: StageLedger, layout: StageLayout, marker: Marker, names: Sequence[str]
) -> Arrays:
    return {name: _read_chunk(ledger, layout, marker, name) for name in names}


def read_results(
    ledger: StageLedger, layout: StageLayout, markers: Mapping[int, Marker], names: Sequence[str]
) -> Iterator[Arrays]:
    for block in range(layout.blocks):
        marker, jobs = markers[block], layout.jobs_of(block)
        succeeded = np.ones(len(jobs), bool)
        succeeded[[int(job) - jobs.start for job in marker.failures]] = False
        yield successful({**read_chunks(ledger, layout, marker, names), SUCCEEDED: succeeded}, jobs)


def open_stage(folder: Folder, stage: str) -> "xr.Dataset":
    import xarray as xr

    if stage_damage := list(stage_problems(StageLedger(folder, stage), finished=True)):
        raise InputError(f"{folder.path}, {stage_damage[0]}. Mend it with `fanfold resume`.")
    dataset = xr.open_zarr(folder.results, group=stage, consolidated=False, chunks=None)
    labels = dataset.attrs.pop("labels")
    return dataset.assign_coords(job=np.arange(dataset.sizes["job"]), **labels)


def _read_chunk(
    ledger: StageLedger, layout: StageLayout, marker: Marker, name: str
) -> NDArray[Any]:
    path, output = ledger.chunk(layout, name, marker.block), layout.outputs[name]
    content = read_when_visible(path, partial(_has_checksum, marker.checksums.get(name)))
    if content is None:
        raise CampaignError(
            f'Block {marker.block} of stage "{ledger.stage}" is not on disk as it was written. '
            "Resume the campaign to compute it again."
        )
    values = np.empty((layout.block_size, *output["shape"]), _little_endian(output["dtype"]))
    if values.size:
        _ZSTD.decode(content[:-_CRC_BYTES], out=values)
    return values if marker.jobs == len(values) else values[: marker.jobs].copy()


def _zarr_metadata(stage: Stage[Any], layout: StageLayout) -> dict[str, dict[str, Any]]:
    """The `zarr.json` files of the root, the stage and its arrays (Zarr specification 3.0)."""
    labels = {
        dimension: [str(label) for label in labels]
        for output in stage.outputs.values()
        for dimension, labels in output.dimensions.items()
        if not isinstance(labels, int)
    }
    group = {"attributes": {}, "zarr_format": 3, "node_type": "group"}
    files = {
        "zarr.json": group,
        f"{stage.name}/zarr.json": group | {"attributes": {"labels": labels}},
    }
    for name, output in layout.outputs.items():
        fill = {"f": "NaN", "c": [0, 0], "b": False}.get(np.dtype(output["dtype"]).kind, 0)
        chunk_shape = [layout.block_size, *(max(length, 1) for length in output["shape"])]
        files[f"{stage.name}/{name}/zarr.json"] = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [layout.jobs, *output["shape"]],
            "dimension_names": ["job", *output["dimensions"]],
            "data_type": output["dtype"],
            "fill_value": fill,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "codecs": [
                {"name": "bytes", "configuration": {"endian": "little"}},
                {"name": "zstd", "configuration": {"level": 1, "checksum": False}},
                {"name": "crc32c"},
            ],
            "attributes": {},
        }
    return files


def _little_endian(dtype: str) -> np.dtype[Any]:
    return np.dtype(dtype).newbyteorder("<")


def _has_checksum(expected: str | None, content: bytes) -> bool:
    return _sha256(content) == expected


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

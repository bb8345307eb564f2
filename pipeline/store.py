"""Job results in Zarr, and the protocol that commits them.

The driver alone writes metadata. A worker writes whole chunks, flushes them, and then publishes a
marker with their checksums in the ledger. Nothing is read without being checked against it.
"""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

from fanfold.durable import checksum, flush, write_durably
from fanfold.errors import CampaignError, InputError
from fanfold.pipeline.block import blank, successful
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.ledger import SUCCEEDED, Layout, Ledger, Marker
from fanfold.pipeline.stage import Arrays, Output, Stage
from fanfold.pipeline.verify import stage_problems

if TYPE_CHECKING:
    import xarray as xr


def wanted_layout(stage: Stage[Any], block_size: int, settings: dict[str, Any]) -> Layout:
    outputs = {
        name: {
            "dtype": np.dtype(output.dtype).name,
            "dimensions": list(output.dimensions),
            "shape": [int(length) for length in output.shape],
        }
        for name, output in {**stage.outputs, SUCCEEDED: Output("bool")}.items()
    }
    return Layout(int(stage.jobs), block_size, outputs, settings, metadata={})


def can_keep(stored: Layout, wanted: Layout) -> bool:
    """Whether the stored blocks are results of the wanted stage."""
    return (
        stored.outputs == wanted.outputs
        and stored.jobs <= wanted.jobs
        and all(wanted.settings.get(name) == value for name, value in stored.settings.items())
    )


def prepare_stage(ledger: Ledger, stage: Stage[Any], wanted: Layout) -> Layout:
    """Creates, extends or mends a stage's group. No worker may be writing to it."""
    stored = ledger.layout()
    if stored and can_keep(stored, wanted):
        if stored.jobs == wanted.jobs and not ledger.has_damaged_metadata(stored):
            return stored
        wanted = replace(wanted, block_size=stored.block_size)
    else:
        discard_stage(ledger)
    layout = replace(wanted, metadata=_write_metadata(ledger, stage, wanted))
    ledger.write_layout(layout)
    return layout


def discard_stage(ledger: Ledger) -> None:
    # Without its layout a stage counts as absent, so a kill part-way leaves nothing trusted.
    (ledger.path / "stage.json").unlink(missing_ok=True)
    for path in (ledger.group, ledger.path):
        if path.exists():
            shutil.rmtree(path)


def write_chunks(
    ledger: Ledger, layout: Layout, block: int, arrays: Arrays
) -> dict[str, str | None]:
    """Returns the checksums for the block's marker."""
    ledger.withdraw(block)
    jobs, checksums = layout.jobs_of(block), {}
    for name, values in arrays.items():
        chunk = ledger.chunk(layout, name, block)
        chunk.unlink(missing_ok=True)  # Zarr would try to merge with a damaged chunk.
        array = zarr.open_array(ledger.group / name, mode="r+", zarr_format=3)
        array.with_config({"write_empty_chunks": True})[jobs.start : jobs.stop] = values
        flush(chunk)
        checksums[name] = checksum(chunk)
    return checksums


def read_chunks(
    ledger: Ledger, layout: Layout, markers: Sequence[Marker], names: Sequence[str]
) -> Iterator[Arrays]:
    arrays = {name: zarr.open_array(ledger.group / name, mode="r", zarr_format=3) for name in names}
    for marker in markers:
        if names and not ledger.is_intact(layout, marker, *names):
            raise CampaignError(
                f'Block {marker.block} of stage "{ledger.stage}" is not on disk as it was written. '
                "Resume the campaign to compute it again."
            )
        start = marker.block * layout.block_size
        yield {
            name: np.asarray(array[start : start + marker.jobs]) for name, array in arrays.items()
        }


def read_results(
    ledger: Ledger, layout: Layout, markers: Mapping[int, Marker], names: Sequence[str]
) -> Iterator[Arrays]:
    ordered = [markers[block] for block in range(layout.blocks)]
    for marker, arrays in zip(ordered, read_chunks(ledger, layout, ordered, names), strict=True):
        jobs = layout.jobs_of(marker.block)
        succeeded = ~np.isin(np.arange(jobs.start, jobs.stop), list(map(int, marker.failures)))
        yield successful({**arrays, SUCCEEDED: succeeded}, jobs)


def open_stage(folder: Folder, stage: str) -> "xr.Dataset":
    import xarray as xr

    if stage_damage := list(stage_problems(Ledger(folder, stage), finished=True)):
        raise InputError(f"{folder.path}, {stage_damage[0]}. Mend it with `fanfold resume`.")
    dataset = xr.open_zarr(folder.results, group=stage, consolidated=False, chunks=None)
    labels = dataset.attrs.pop("labels")
    return dataset.assign_coords(job=np.arange(dataset.sizes["job"]), **labels)


def _write_metadata(ledger: Ledger, stage: Stage[Any], layout: Layout) -> dict[str, str | None]:
    """Built in memory and then laid over the chunks, so that it can be mended without them."""
    labels = {
        dimension: [str(label) for label in labels]
        for output in stage.outputs.values()
        for dimension, labels in output.dimensions.items()
        if not isinstance(labels, int)
    }
    files: dict[str, Any] = {}
    root = zarr.create_group(MemoryStore(files), zarr_format=3)
    group = root.create_group(stage.name, attributes={"labels": labels})
    for name, output in layout.outputs.items():
        group.create_array(
            name,
            shape=(layout.jobs, *output["shape"]),
            chunks=(layout.block_size, *output["shape"]),
            dtype=output["dtype"],
            fill_value=blank(output["dtype"]),
            dimension_names=("job", *output["dimensions"]),
            compressors=(ZstdCodec(level=1), Crc32cCodec()),
            chunk_key_encoding={"name": "default", "separator": "."},
        )
    for key, content in files.items():
        write_durably(ledger.folder.results / key, content.to_bytes())
    return {key: checksum(ledger.folder.results / key) for key in files}

"""The processors that worked on a campaign. Each kind rounds a matrix product in its own way."""

import platform
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_info

from fanfold.phrases import joined
from fanfold.pipeline.storage.ledger import Marker


@cache
def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return model[1] if model else platform.processor() or platform.machine()


@cache
def blas_kernels() -> str:
    """The processor family that OpenBLAS or BLIS has chosen its code for."""
    return min(filter(None, (each.get("architecture") for each in threadpool_info())), default="")


def mixed_processors(markers: Iterable[Marker]) -> str | None:
    """A caution, if the blocks and this process are not all of one kind of processor."""
    used = {(marker.processor, marker.blas) for marker in markers} | {(processor(), blas_kernels())}
    models, kernels = {model for model, _ in used}, {blas for _, blas in used if blas}
    if len(models) < 2 and len(kernels) < 2:
        return None
    names = sorted(f"{model} with {blas} kernels" if blas else model for model, blas in used)
    return (
        f"This campaign ran on more than one kind of processor: {joined(names)}. Its results are "
        "valid, but processors round differently, so a rerun may not give the same numbers."
    )

"""Prevalence, with its interval, in the cells of a grid or in the areas that they make up."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.geostack.areas import area_table
from fanfold.jobs.geostack.cells import PrevalenceMap, draw_columns
from fanfold.jobs.geostack.saved_model import Saved
from fanfold.methods.common.arrays import Floats
from fanfold.phrases import counted
from fanfold.pipeline.prediction import ReadRows, with_columns
from fanfold.tables.study import Feature

OPTIONS = ("by", "population", "above", "draws")
MOST_DRAWS = 10_000


def columns(model: Saved) -> Sequence[Feature]:
    return [Feature(name) for name in model["columns"]]


def predict(model: Saved, values: Floats) -> pd.DataFrame:
    """A cell that lacks a coordinate, or its time, is left empty."""
    return PrevalenceMap(model).cells(values).table


def predict_table(
    model: Saved,
    read: ReadRows,
    by: str | Sequence[str] = (),
    population: str | None = None,
    above: float | Sequence[float] = (),
    draws: int = 0,
) -> Iterator[pd.DataFrame]:
    areas, thresholds = [by] if isinstance(by, str) else list(by), np.atleast_1d(above).tolist()
    if not all(0 < threshold < 1 for threshold in thresholds):
        raise InputError("--above takes a share between 0 and 1. For 20%, give 0.2.")
    if not 0 <= draws <= MOST_DRAWS:
        raise InputError(f"--draws must be from 1 to {MOST_DRAWS:,}.")
    if population and not areas:
        raise InputError("--population weights the cells of an area. Name the area with --by.")
    surface = PrevalenceMap(model, thresholds)
    if areas:
        weight = Feature(population or "population")
        yield area_table(surface, read([*columns(model), weight]), areas, weight.name, draws)
    else:
        draw = surface.drawer(draws) if draws else None
        for original, values in read(columns(model)):
            cells = surface.cells(values)
            added = [cells.table, *([draw_columns(draw(cells))] if draw else [])]
            yield with_columns(original, pd.concat(added, axis=1))
    _warn(surface.reasons)


def _warn(reasons: Counter[str]) -> None:
    if found := [f"{reason} in {counted(n, 'cell')}" for reason, n in reasons.most_common() if n]:
        logging.getLogger("fanfold").warning(
            "Some cells are extrapolated, and their intervals are wider: %s.", "; ".join(found)
        )

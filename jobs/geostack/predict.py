"""Prevalence, with its interval, in any table of grid cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.geostack.stack import STACK_TYPES, Stack, prevalences
from fanfold.methods.arrays import Floats
from fanfold.methods.state import from_state
from fanfold.tables.study import Feature


def columns(model: Mapping[str, Any]) -> Sequence[Feature]:
    return [Feature(name) for name in model["columns"]]


def predict(model: Mapping[str, Any], values: Floats) -> pd.DataFrame:
    """A cell that lacks a coordinate, or its time, is left empty."""
    stack: Stack = from_state(model["stack"], STACK_TYPES)
    if stack.geometry.degrees and (wrong := np.argwhere(np.abs(values[:, :2]) > (360, 90))).size:
        row, column = wrong[0]
        raise InputError(
            f'Column "{model["columns"][column]}": {values[row, column]:g} is not a '
            f"{('longitude', 'latitude')[column]}. Give the grid in degrees, as the surveys were."
        )
    placed = ~np.isnan(stack.geometry.places(values)).any(axis=1)
    log_odds = np.full((2, len(values)), np.nan)
    log_odds[:, placed] = stack.log_odds(values[placed])
    return pd.DataFrame(prevalences(log_odds))

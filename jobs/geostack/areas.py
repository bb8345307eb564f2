"""Population-weighted prevalence in areas, from joint draws of their cells."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.geostack.cells import PrevalenceMap, chance_column, draw_columns
from fanfold.jobs.geostack.stack import ROWS_AT_ONCE
from fanfold.methods.common.arrays import Floats
from fanfold.methods.small_areas.hierarchy import sum_by
from fanfold.phrases import counted
from fanfold.pipeline.prediction import with_columns

DRAWS = 1000
MOST_VALUES = 50_000_000
"""Areas × draws."""


def area_table(
    surface: PrevalenceMap,
    pieces: Iterable[tuple[pd.DataFrame, Floats]],
    by: list[str],
    population: str,
    draws_shown: int,
) -> pd.DataFrame:
    """The last column of each piece's values is the population."""
    if surface.stack.geometry.timed:
        by = list(dict.fromkeys([*by, surface.columns[2]]))
    count = max(DRAWS, draws_shown)
    draw, unused = surface.drawer(count), 0
    sums: dict[tuple[object, ...], Floats] = {}
    for original, values in pieces:
        cells, people = surface.cells(values[:, :-1]), values[:, -1]
        if (people < 0).any():
            raise InputError(
                f'Column "{population}": {np.nanmin(people):g} is negative. Correct it, or leave '
                "it empty."
            )
        used = ~np.isnan(people + cells.log_odds[0])
        unused += int((~used).sum())
        codes, areas = _areas(original, by)
        if len(sums.keys() | set(areas)) * count > MOST_VALUES:
            raise InputError(
                f"--by gives more than {MOST_VALUES // count:,} areas. Name a broader column, or "
                "split the grid."
            )
        totals = np.zeros((len(areas), 4 + count))
        for start in range(0, len(values), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            part, kept = cells.only(rows), used[rows]
            known = part.table.reindex(columns=["prevalence", "extrapolated"]).to_numpy(float)
            weighted = people[rows, None] * np.hstack([known, draw(part)])
            added = np.column_stack([kept, people[rows], weighted])[kept]
            present, local = np.unique(codes[rows][kept], return_inverse=True)
            totals[present] += sum_by(local, added, len(present))
        for area, total in zip(areas, totals, strict=True):
            sums[area] = sums.get(area, 0) + total
    if unused:
        logging.getLogger("fanfold").warning(
            "The areas leave out %s with no place or no population.", counted(unused, "cell")
        )
    estimates = _estimates(np.array(list(sums.values())), surface, draws_shown)
    return with_columns(pd.DataFrame(list(sums), columns=by), estimates)


def _areas(original: pd.DataFrame, by: list[str]) -> tuple[np.ndarray, list[tuple[object, ...]]]:
    """Each row's code, and each code's labels. A blank label is an area of its own."""
    spelled = {str(name).strip().casefold(): name for name in original}
    names = [name if name in original else spelled.get(name.casefold()) for name in by]
    if None in names:
        raise InputError(f'--by: the grid has no column "{by[names.index(None)]}". Name another.')
    labels = original[names].astype(object).where(original[names].notna(), "")
    codes, areas = pd.MultiIndex.from_frame(labels).factorize()
    return codes, list(areas)


def _estimates(sums: Floats, surface: PrevalenceMap, draws_shown: int) -> pd.DataFrame:
    cells, people, cases, extrapolated = sums[:, :4].T
    divisor = np.where(people > 0, people, np.nan)
    draws = sums[:, 4:] / divisor[:, None]
    low, high = np.quantile(draws, [0.025, 0.975], axis=1)
    table = pd.DataFrame(
        {
            "cells": cells.astype(np.int64),
            "population": people,
            "prevalence": cases / divisor,
            "low": low,
            "high": high,
            "cases": cases,
            "cases_low": low * people,
            "cases_high": high * people,
            "share_extrapolated": extrapolated / divisor,
        }
    )
    for threshold in surface.thresholds:
        table[chance_column(threshold)] = np.where(people > 0, (draws > threshold).mean(1), np.nan)
    return pd.concat([table, draw_columns(draws[:, :draws_shown])], axis=1)

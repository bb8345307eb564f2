"""The saved model in grid cells: estimates, flags of extrapolation, and joint draws."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit, logit, ndtr

from fanfold.errors import InputError
from fanfold.jobs.geostack.saved_model import Saved, load
from fanfold.jobs.geostack.stack import ROWS_AT_ONCE, prevalences, total_sd
from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.small_areas.field_draws import FieldDraws

SLIGHT = 0.1
"""In SDs. A covariate that is no further than this beyond the surveyed range is not flagged."""


@dataclass(frozen=True)
class CellEstimates:
    values: Floats
    log_odds: Floats
    table: pd.DataFrame

    def only(self, rows: slice) -> "CellEstimates":
        return CellEstimates(self.values[rows], self.log_odds[:, rows], self.table.iloc[rows])


class PrevalenceMap:
    def __init__(self, model: Saved, thresholds: Sequence[float] = ()) -> None:
        self.stack, self.columns, self.thresholds = load(model), model["columns"], thresholds
        self._reach = model.get("reach")
        self.reasons: Counter[str] = Counter()
        """The cells so far that were extrapolated, by reason."""

    def cells(self, values: Floats) -> CellEstimates:
        self._check_degrees(values)
        log_odds = self.stack.log_odds(values)
        table = pd.DataFrame(prevalences(log_odds))
        # A model of format 1 does not hold what the flags need.
        if self._reach is not None:
            why = np.full(len(values), "", dtype=object)
            for reason, rows in self._extrapolations(values):
                rows = rows & ~np.isnan(log_odds[0])
                why[rows] += f"; {reason}"
                self.reasons[reason] += int(rows.sum())
            table["extrapolated"], table["reason"] = why != "", [text[2:] for text in why]
        for threshold in self.thresholds:
            lead = (log_odds[0] - logit(threshold)) / total_sd(log_odds)
            table[chance_column(threshold)] = ndtr(lead)
        return CellEstimates(values, log_odds, table)

    def drawer(self, count: int, seed: int = 0) -> Callable[[CellEstimates], Floats]:
        """A function that gives cells × draws of prevalence. Draws are joint over all its calls."""
        stack, generator = self.stack, np.random.default_rng(seed)
        field = FieldDraws(stack.field, count, generator)
        # Beyond the surveys, a column's effect is unknown in the same way in every cell.
        effects = stack.effects[:, None] * generator.standard_normal((len(stack.effects), count))
        shifts = generator.standard_normal(count)

        def draw(cells: CellEstimates) -> Floats:
            draws = np.empty((len(cells.values), count), dtype=np.float32)
            for start in range(0, len(draws), ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                values = cells.values[rows]
                errors = field.deviations(stack.geometry.places(values), stack.terms(values))
                mean, _, shift, _ = cells.log_odds[:, rows, None]
                errors += stack.departures(values) @ effects + shift * shifts
                draws[rows] = expit(mean + errors)
            return draws

        return draw

    def _extrapolations(self, values: Floats) -> Iterator[tuple[str, Mask]]:
        stack = self.stack
        space = np.nan_to_num(stack.geometry.places(values)[:, :-1])
        yield "no survey nearby", KDTree(stack.field.knots[:, :-1]).query(space)[0] > self._reach
        blank, beyond = np.isnan(values[:, 2:]), stack.departures(values) > SLIGHT
        for position, name in enumerate(self.columns[2:]):
            yield f"{name} is empty", blank[:, position]
            yield f"{name} is beyond the surveys", beyond[:, position] & ~blank[:, position]

    def _check_degrees(self, values: Floats) -> None:
        wrong = np.argwhere(np.abs(values[:, :2]) > (360, 90))
        if self.stack.geometry.degrees and wrong.size:
            row, column = wrong[0]
            raise InputError(
                f'Column "{self.columns[column]}": {values[row, column]:g} is not a '
                f"{('longitude', 'latitude')[column]}. "
                "Give the grid in degrees, as the surveys were."
            )


def chance_column(threshold: float) -> str:
    return f"chance_above_{threshold:g}"


def draw_columns(draws: Floats) -> pd.DataFrame:
    return pd.DataFrame(draws, columns=[f"draw_{n + 1}" for n in range(draws.shape[1])])

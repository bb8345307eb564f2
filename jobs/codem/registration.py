"""How completely deaths were registered, and the years that stand apart from their neighbours."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.settings import Settings
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.small_areas.hierarchy import ancestors
from fanfold.methods.small_areas.unusual_years import unusual_years
from fanfold.phrases import some_of
from fanfold.tables.questions import Question, config_lines, toml_value

IMPOSSIBLE_ZERO = 15
"""With this many deaths expected, a count of zero is no matter of chance."""
STEEP_FALL = 0.6
PRIOR_DEATHS = 5
KeyValues = Mapping[str, object]
"""Values of key columns, which pick rows of the table."""


@dataclass(frozen=True)
class Departure:
    """Rows of one year whose deaths are far from the usual number."""

    cells: KeyValues
    rows: Mask
    deaths: float
    usual: float

    def __str__(self) -> str:
        name = ", ".join(map(str, self.cells.values()))
        return f"{name} ({self.deaths:,.0f} deaths, against about {self.usual:,.0f})"


def matching(table: pd.DataFrame, cells: KeyValues, settings: Settings, key: str) -> Mask:
    rows = np.ones(len(table), dtype=bool)
    for column, wanted in cells.items():
        values = [str(each) for each in (wanted if isinstance(wanted, list) else [wanted])]
        if column == settings.year:
            rows &= table[column].isin(pd.to_numeric(values, errors="coerce")).to_numpy()
        elif column != "completeness":
            rows &= table[column].str.casefold().isin(map(str.casefold, values)).to_numpy()
    if not rows.any():
        raise InputError(f"codem.{key}: no row matches {toml_value(cells)}. Check its spelling.")
    return rows


def declared_completeness(table: pd.DataFrame, settings: Settings) -> tuple[Floats, Mask]:
    """Each row's share of deaths registered, and the rows that `registration` has answered for."""
    completeness, answered = np.ones(len(table)), np.zeros(len(table), dtype=bool)
    if settings.completeness:
        completeness = table[settings.completeness].fillna(1).to_numpy(float, copy=True)
    for entry in settings.registration:
        rows = matching(table, entry, settings, "registration")
        completeness[rows], answered[rows] = entry["completeness"], True
    return completeness, answered


class YearlyDeaths:
    """Deaths from the cause, or from all causes, summed by year for each tier of places."""

    def __init__(
        self,
        panel: MortalityPanel,
        table: pd.DataFrame,
        settings: Settings,
        all_causes: bool = False,
    ) -> None:
        self._panel, self._table, self._settings = panel, table, settings
        least = panel.all_deaths if all_causes else panel.deaths
        width = panel.all_deaths_width if all_causes else panel.deaths_width
        self.known = ~np.isnan(least) & (panel.exposure > 0)
        self._deaths = np.where(self.known, least + width / 2, 0)
        place, stratum, _ = panel.grid_index
        self._typical = self._scaled(panel.exposure * self.known, stratum, 0.5)
        """The deaths expected at the whole table's rates for each age and sex."""
        # With each series at its own level, a sum does not jump when one of them has a gap.
        by_place = self._scaled(self._typical, place, PRIOR_DEATHS)
        trend = self._scaled(by_place, panel.year, PRIOR_DEATHS) / (by_place + 1e-300)
        by_series = self._scaled(by_place * trend, panel.series, PRIOR_DEATHS)
        self._expected = by_series / (trend + 1e-300)
        self._units = [unit[place] for unit in reversed(ancestors(panel.parents))]

    def zeros(self) -> Iterator[Departure]:
        """Places that report no deaths, in a year or ever, where there must have been some."""
        place, columns = self._units[-1], self._settings.location
        deaths, expected = self._sums(place, self.known)
        typical = np.bincount(place, self._typical)
        for unit in np.flatnonzero((deaths.sum(axis=1) == 0) & (typical >= IMPOSSIBLE_ZERO)):
            yield self._departure(columns, self.known & (place == unit), typical[unit])
        usual = expected * (deaths.sum(1) / ((expected * (deaths > 0)).sum(1) + 1e-9))[:, None]
        for unit, year in np.argwhere((deaths == 0) & (usual >= IMPOSSIBLE_ZERO)):
            rows = self.known & (place == unit) & (self._panel.year == year)
            yield self._departure([*columns, self._settings.year], rows, usual[unit, year])

    def shortfalls(self, open_rows: Mask, any_trough: bool) -> Iterator[Departure]:
        """Troughs that look like deaths not reported, each at the broadest tier that shares it."""
        used, place, year = self.known & open_rows, self._units[-1], self._panel.year
        by_place = self._sums(place, used)
        with np.errstate(invalid="ignore"):
            short = (by_place[0] < 0.9 * unusual_years(*by_place)[1])[place, year]
        for depth, unit in enumerate(self._units):
            for found in list(self._departures(self._settings.location[:depth], unit, used, -1)):
                first = found.rows.argmax()
                is_last = year[first] == year[self.known & (unit == unit[first])].max()
                is_steep = found.deaths < STEEP_FALL * found.usual
                if (any_trough or is_last or is_steep) and short[found.rows].mean() > 0.6:
                    used = used & ~found.rows
                    yield found

    def outliers(self, open_rows: Mask) -> Iterator[Departure]:
        """In places, then in what is left of each broader tier, and last in single series."""
        settings, used = self._settings, self.known & open_rows
        tiers = [(settings.location[:depth], unit) for depth, unit in enumerate(self._units)]
        series = [key for key in settings.keys if key != settings.year]
        for columns, unit in [*reversed(tiers), (series, self._panel.series)]:
            for found in list(self._departures(columns, unit, used, 1, -1)):
                used = used & ~found.rows
                yield found

    def _scaled(self, expected: Floats, group: Ints, prior: float) -> Floats:
        """So that each group's sum is close to its deaths."""
        sums = np.bincount(group, self._deaths), np.bincount(group, expected)
        return expected * ((sums[0] + prior) / (sums[1] + prior))[group]

    def _departures(
        self, columns: list[str], unit: Ints, used: Mask, *directions: int
    ) -> Iterator[Departure]:
        direction, usual = unusual_years(*self._sums(unit, used))
        for number, year in np.argwhere(np.isin(direction, directions)):
            rows = used & (unit == number) & (self._panel.year == year)
            yield self._departure([*columns, self._settings.year], rows, usual[number, year])

    def _departure(self, columns: list[str], rows: Mask, usual: float) -> Departure:
        cells = self._table[columns].iloc[[int(rows.argmax())]].to_dict("records")[0]
        return Departure(cells, rows, float(self._deaths[rows].sum()), float(usual))

    def _sums(self, unit: Ints, used: Mask) -> tuple[Floats, Floats]:
        """Units × years of deaths, and of expected deaths."""
        shape = (unit.max() + 1, len(self._panel.years))
        cell = unit * shape[1] + self._panel.year
        deaths, expected = (
            np.bincount(cell, each * used, shape[0] * shape[1]).reshape(shape)
            for each in (self._deaths, self._expected)
        )
        return deaths, expected


def shortfall_question(found: Sequence[Departure], settings: Settings) -> Question:
    def line(shares: Sequence[float]) -> str:
        added = ({**each.cells, "completeness": x} for each, x in zip(found, shares, strict=True))
        return config_lines(registration=[*settings.registration, *added])

    return Question(
        f"Far fewer deaths are registered than usual in {some_of(list(map(str, found)), 5)}. "
        "If you know what share of the deaths was registered, give it as the completeness.",
        {
            "If reporting is incomplete, to estimate them": line([0] * len(found)),
            "If deaths really fell": line([1] * len(found)),
        },
        "codem",
    )

"""Totals over places, ages and sexes. Each measure is a weighted sum of the rows' rates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fanfold.errors import InputError
from fanfold.jobs.codem import ages
from fanfold.jobs.codem.intervals import DrawSummary
from fanfold.jobs.codem.reading import MortalityTable
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.total_rows import counted_once, group_codes
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.small_areas.hierarchy import ancestors


class SummaryMeasure(NamedTuple):
    rows: Ints
    """Of `Totals.matrix`, one for each total."""
    divisor: Floats
    """NaN for a total that has no such measure."""


class Totals:
    def __init__(self, mortality: MortalityTable, settings: Settings) -> None:
        self._mortality, self._settings = mortality, settings
        self._cells = mortality.table[mortality.in_panel].reset_index(drop=True)
        names, keys, members = zip(*self._groupings(), strict=True)
        self._table_names = np.repeat(names, [len(each) for each in keys])
        self.keys = pd.concat(keys, ignore_index=True).reindex(columns=settings.keys)
        self.members = sparse.vstack(members, format="csr")
        """Totals × rows of the panel."""
        people = self.members @ sparse.diags_array(mortality.panel.population)
        self._population = people.sum(axis=1)

        rows, ones, blocks = np.arange(len(self.keys)), np.ones(len(self.keys)), [people]
        self.measures = {
            "expected_deaths": SummaryMeasure(rows, ones),
            "rate": SummaryMeasure(rows, np.where(self._population > 0, self._population, np.nan)),
        }
        standard, years_left = age_weights(self._cells, settings)
        if standard is not None:
            weights, divisor = self._standardising(standard)
            self.measures["standardised_rate"] = SummaryMeasure(
                len(blocks) * len(rows) + rows, divisor
            )
            blocks.append(weights)
        if years_left is not None:
            self.measures["years_of_life_lost"] = SummaryMeasure(
                len(blocks) * len(rows) + rows, ones
            )
            blocks.append(people @ sparse.diags_array(years_left))
        self.matrix = sparse.vstack(blocks, format="csr")
        """Times the rates of the panel's rows, this gives the sums behind every measure."""

    def tables(self, sums: DrawSummary) -> dict[str, pd.DataFrame]:
        mortality, members = self._mortality, self.members
        table = self.keys.assign(population=self._population)
        for name, (rows, divisor) in self.measures.items():
            for end, values in (("", sums.mean), ("_low", sums.low), ("_high", sums.high)):
                table[name + end] = values[rows] / divisor
        use = mortality.use[mortality.in_panel].to_numpy()
        observed = self._cells[self._settings.deaths].where(np.isin(use, ["count", "shock"]))
        covered = members @ (mortality.panel.population * observed.notna().to_numpy())
        table = table.assign(
            extrapolated=members @ mortality.extrapolated == members.sum(axis=1),
            observed_deaths=np.where(covered > 0, members @ observed.fillna(0), np.nan),
            share_observed=covered / self.measures["rate"].divisor,
            outlier=members @ (use == "shock") > 0,
        )
        tables = {
            str(name): part.reset_index(drop=True)
            for name, part in table.groupby(self._table_names, sort=False)
        }
        if "totals_by_age" in tables:
            unstandardised = [name for name in table if not name.startswith("standardised_rate")]
            tables["totals_by_age"] = tables["totals_by_age"][unstandardised]
        return tables

    def _groupings(self) -> Iterator[tuple[str, pd.DataFrame, sparse.csr_array]]:
        """Each table's name, and some of its rows: their keys and their members."""
        settings, panel = self._settings, self._mortality.panel
        rows = np.flatnonzero(counted_once(self._cells, settings))
        location, stratum, year = (index[rows] for index in panel.grid_index)
        sex, age = np.divmod(stratum, panel.ages)
        strata = [name for name in (settings.age, settings.sex) if name]
        for depth, unit in enumerate(reversed(ancestors(panel.parents))):
            groupings: list[tuple[str, list[str], Ints]] = [("totals", [], 0 * stratum)]
            if strata and depth < len(panel.parents):
                groupings.append(("totals", strata, stratum))
            if settings.sex:
                groupings.append(("totals_by_sex", [settings.sex], sex))
            if settings.age:
                groupings.append(("totals_by_age", [settings.age], age))
            for name, columns, within in groupings:
                codes = (unit[location] * len(panel.years) + year) * panel.strata + within
                _, first, total = np.unique(codes, return_index=True, return_inverse=True)
                shown = [*settings.location[:depth], settings.year, *columns]
                shape = (len(first), len(self._cells))
                members = sparse.csr_array((np.ones(len(rows)), (total, rows)), shape=shape)
                yield name, self._cells.loc[rows[first], shown], members

    def _standardising(self, standard: Floats) -> tuple[sparse.csr_array, Floats]:
        """Each age's rate in a total, times its weight; and the weights' sum, if it has all."""
        members, age = self.members.tocoo(), group_codes(self._cells, [self._settings.age])
        weights = np.bincount(age, standard) / np.bincount(age)
        # An age in which nobody lives still has a modelled rate.
        people = self._mortality.panel.population[members.col] + 1e-9
        slot = members.row.astype(np.int64) * len(weights) + age[members.col]
        by_age = np.bincount(slot, people, members.shape[0] * len(weights))
        has_all = (by_age.reshape(-1, len(weights))[:, weights > 0] > 0).all(axis=1)
        shares = standard[members.col] * people / by_age[slot]
        matrix = sparse.csr_array((shares, (members.row, members.col)), members.shape)
        return matrix, np.where(has_all, weights.sum(), np.nan)


def age_weights(cells: pd.DataFrame, settings: Settings) -> list[Floats | None]:
    """For each row, its age's weight in the standard and its years of life left, where known."""
    labels = ages.sorted_ages(list(cells[settings.age].unique())) if settings.age else []
    spans, found = ages.spans(labels) if labels else None, []
    defaults = {"standard_population": ages.standard_weights, "life_expectancy": ages.years_left}
    for key, default in defaults.items():
        given = getattr(settings, key)
        if given and not (labels and set(labels) <= set(given) and any(map(given.get, labels))):
            raise InputError(
                f"codem.{key} needs a number for each age label, not all of them zero. The table "
                f"has: {', '.join(labels) or 'none'}."
            )
        if not given and spans is not None:
            given = dict(zip(labels, default(spans), strict=True))
        found.append(cells[settings.age].map(given).to_numpy(float) if given else None)
    return found

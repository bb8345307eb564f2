"""Totals over places, ages and sexes. Each measure is a weighted sum of the rows' rates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from fanfold.errors import InputError
from fanfold.jobs.codem import ages
from fanfold.jobs.codem.intervals import DrawSummary
from fanfold.jobs.codem.reading import Mortality
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.total_rows import counted_once, group_codes
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.small_areas.hierarchy import ancestors


class Totals:
    def __init__(self, mortality: Mortality, settings: Settings) -> None:
        self._mortality, self._settings = mortality, settings
        self._cells = mortality.table[mortality.in_panel].reset_index(drop=True)
        names, keys, members = zip(*self._groupings(), strict=True)
        self._table_names = np.repeat(names, [len(each) for each in keys])
        self._keys = pd.concat(keys, ignore_index=True).reindex(columns=settings.keys)
        self._members = sparse.vstack(members, format="csr")
        """Totals × rows of the panel."""
        people = self._members @ sparse.diags_array(mortality.panel.population)
        self._population = people.sum(axis=1)
        self.measures = {"expected_deaths": people}
        """Each is totals × rows of the panel, to multiply the rates by."""

        standard, years_left = age_weights(self._cells, settings)
        self._standardised = np.zeros(len(self._keys), dtype=bool)
        if standard is not None:
            self.measures["standardised_rate"] = self._standardising(standard)
        if years_left is not None:
            self.measures["years_of_life_lost"] = people @ sparse.diags_array(years_left)

    def tables(self, summed: DrawSummary) -> dict[str, pd.DataFrame]:
        """`summed` has the rows of all of the measures, one after another."""
        ends = np.array([summed.mean, summed.low, summed.high]).reshape(3, len(self.measures), -1)
        values = dict(zip(self.measures, ends.swapaxes(0, 1), strict=True))
        people = np.where(self._population > 0, self._population, np.nan)
        deaths = values.pop("expected_deaths")
        if "standardised_rate" in values:
            values["standardised_rate"][:, ~self._standardised] = np.nan
        mortality, panel = self._mortality, self._mortality.panel
        use = mortality.use[mortality.in_panel]
        observed = self._cells[self._settings.deaths].where(use.isin(["count", "shock"]).to_numpy())
        share = self._members @ (panel.population * observed.notna().to_numpy()) / people
        table = self._keys.assign(
            population=self._population,
            **_with_interval("expected_deaths", deaths),
            **_with_interval("rate", deaths / people),
            extrapolated=self._members @ mortality.extrapolated == self._members.sum(axis=1),
            **{k: v for name, x in values.items() for k, v in _with_interval(name, x).items()},
            observed_deaths=np.where(share > 0, self._members @ observed.fillna(0), np.nan),
            share_observed=share,
            outlier=self._members @ (use == "shock").to_numpy() > 0,
        )
        return {
            str(name): part.reset_index(drop=True)
            for name, part in table.groupby(self._table_names, sort=False)
        }

    def changes(self) -> tuple[pd.DataFrame, Ints, Ints, Floats]:
        """Keys; the rows of the stacked measures to divide; and what to scale the ratio by.

        Years that do not have the same cells cannot be compared, and their scale is NaN.
        """
        settings, year = self._settings, self._settings.year
        shown = [key for key in settings.keys if key not in (year, settings.age)]
        table = self._keys[shown].astype(object).assign(_row=np.arange(len(self._keys)))
        all_ages = self._keys[settings.age].isna() if settings.age else True
        # Equal sums of these irrational numbers show that two totals have the same series.
        series = self._members @ np.sqrt(self._mortality.panel.series + 2)
        parts = []
        for first, last in compared_years(self._mortality, settings):
            before, after = (table[all_ages & (self._keys[year] == y)] for y in (first, last))
            pairs = before.drop_duplicates(shown).merge(after.drop_duplicates(shown), on=shown)
            earlier, later = pairs["_row_x"].to_numpy(), pairs["_row_y"].to_numpy()
            alike = np.isclose(series[earlier], series[later], rtol=1e-12)
            people = np.where(self._population > 0, self._population, np.nan)
            scale = np.where(alike, 1 + 0 * people[earlier], np.nan)
            scales = {
                "expected_deaths": {
                    "deaths": scale,
                    "rate": scale * people[earlier] / people[later],
                },
                "standardised_rate": {
                    "standardised_rate": np.where(self._standardised[later], scale, np.nan)
                },
                "years_of_life_lost": {"years_of_life_lost": scale},
            }
            for number, summed in enumerate(self.measures):
                offset = number * len(self._keys)
                parts += [
                    pairs[shown].assign(
                        from_year=first,
                        to_year=last,
                        measure=measure,
                        _earlier=offset + earlier,
                        _later=offset + later,
                        _scale=factor,
                    )
                    for measure, factor in scales[summed].items()
                ]
        hidden = {"_earlier": np.int64, "_later": np.int64, "_scale": np.float64}
        empty = pd.DataFrame(columns=[*shown, "from_year", "to_year", "measure", *hidden])
        found = pd.concat(parts, ignore_index=True) if parts else empty
        earlier, later, scale = (found.pop(name).to_numpy(dtype) for name, dtype in hidden.items())
        return found, earlier, later, scale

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

    def _standardising(self, standard: Floats) -> sparse.csr_array:
        """Each age's rate in a total, weighted by the standard. It needs every age."""
        members, age = self._members.tocoo(), group_codes(self._cells, [self._settings.age])
        ages_count = age.max() + 1
        weights = np.bincount(age, standard) / np.bincount(age)
        # An age in which nobody lives still has a modelled rate.
        people = self._mortality.panel.population[members.col] + 1e-9
        slot = members.row.astype(np.int64) * ages_count + age[members.col]
        by_age = np.bincount(slot, people, members.shape[0] * ages_count)
        self._standardised = (by_age.reshape(-1, ages_count)[:, weights > 0] > 0).all(axis=1)
        shares = standard[members.col] / weights.sum() * people / by_age[slot]
        return sparse.csr_array((shares, (members.row, members.col)), members.shape)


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


def compared_years(mortality: Mortality, settings: Settings) -> list[tuple[float, float]]:
    column = mortality.table[settings.year][mortality.in_panel]
    years = {year: year for year in column.unique()}
    for year in sorted({year for pair in settings.compare_years for year in pair} - years.keys()):
        raise InputError(f"codem.compare_years: the table has no year {year:g}. Choose another.")
    if settings.compare_years:
        return [(years[first], years[last]) for first, last in settings.compare_years]
    known = np.unique(column[~mortality.extrapolated])
    return [(first, known[-1]) for first in dict.fromkeys(known[[0, -2]])] if len(known) > 1 else []


def _with_interval(name: str, values: Floats) -> dict[str, Floats]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))

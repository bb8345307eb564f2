"""The change of each total from one year to another."""

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.codem.intervals import DrawSummary
from fanfold.jobs.codem.reading import MortalityTable
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.totals import Totals
from fanfold.methods.common.arrays import Floats


class Changes:
    """Of every place, for all ages: by sex, and for both together."""

    def __init__(self, totals: Totals, mortality: MortalityTable, settings: Settings) -> None:
        keys, year = totals.keys, settings.year
        shown = [key for key in settings.keys if key not in (year, settings.age)]
        keys = keys[keys[settings.age].isna()] if settings.age else keys
        keys = keys.drop_duplicates().astype(dict.fromkeys(shown, object))
        keys = keys[shown].assign(_year=keys[year], _total=keys.index)
        years = pd.DataFrame(compared_years(mortality, settings), columns=["from_year", "to_year"])
        pairs = years.merge(keys, left_on="from_year", right_on="_year").merge(
            keys, left_on=[*shown, "to_year"], right_on=[*shown, "_year"]
        )
        earlier, later = pairs[["_total_x", "_total_y"]].to_numpy(np.int64).T
        # Two years are compared only if they have the same series, as this checksum shows.
        series = totals.members @ np.sqrt(mortality.panel.series + 2)
        alike = np.where(np.isclose(series[earlier], series[later], rtol=1e-12), 1, np.nan)

        labels, measures = pairs[[*shown, *years]], totals.measures.values()
        self._keys = pd.concat(
            [labels.assign(measure=name) for name in totals.measures], ignore_index=True
        )
        self._earlier = np.concatenate([each.rows[earlier] for each in measures])
        self._later = np.concatenate([each.rows[later] for each in measures])
        self._scale = np.concatenate(
            [alike * x.divisor[earlier] / x.divisor[later] for x in measures]
        )
        self._ratios = DrawSummary(len(self._keys), settings.draws)

    def add(self, sums: Floats) -> None:
        """Some draws of the rows of `Totals.matrix`."""
        self._ratios.add(self._ratio(sums))

    def table(self, mean_sums: Floats) -> pd.DataFrame:
        ratios = np.array([self._ratio(mean_sums), self._ratios.low, self._ratios.high])
        change, low, high = 100 * (self._scale * ratios - 1)
        return self._keys.assign(percent_change=change, low=low, high=high)

    def _ratio(self, sums: Floats) -> Floats:
        earlier = sums[self._earlier]
        return sums[self._later] / np.where(earlier > 0, earlier, np.nan)


def compared_years(mortality: MortalityTable, settings: Settings) -> list[tuple[float, float]]:
    column = mortality.table[settings.year][mortality.in_panel]
    years = {year: year for year in column.unique()}
    for year in sorted({year for pair in settings.compare_years for year in pair} - years.keys()):
        raise InputError(f"codem.compare_years: the table has no year {year:g}. Choose another.")
    if settings.compare_years:
        return [(years[first], years[last]) for first, last in settings.compare_years]
    known = np.unique(column[~mortality.extrapolated])
    return [(first, known[-1]) for first in dict.fromkeys(known[[0, -2]])] if len(known) > 1 else []

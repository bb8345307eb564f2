"""The table as the models see it: series (location × sex × age) by years."""

from dataclasses import dataclass, replace

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.small_areas.hierarchy import Parents


@dataclass(frozen=True)
class MortalityPanel:
    parents: Parents
    """The tiers of locations."""
    sexes: int
    ages: int
    years: Floats
    location: Ints
    """Of each series."""
    stratum: Ints
    """Of each series: sex × `ages` + age."""
    covariates: Floats
    """Series × years × covariates, standardised."""
    cell: Ints
    """Of each row of the table: series × years + year. Several sources may share one."""
    deaths: Floats
    """Of each row; NaN where none were recorded. Of a suppressed count, the least it may be."""
    deaths_width: Floats
    """How much more a suppressed count may be. 0 for an exact one."""
    all_deaths: Floats
    all_deaths_width: Floats
    population: Floats
    completeness: Floats
    """The share of the deaths that are registered."""

    @property
    def exposure(self) -> Floats:
        """The people whose deaths are registered."""
        return self.population * self.completeness

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.location), len(self.years)

    @property
    def cells(self) -> int:
        return len(self.location) * len(self.years)

    @property
    def strata(self) -> int:
        return self.sexes * self.ages

    @property
    def locations(self) -> int:
        return len(self.parents[-1])

    @property
    def series(self) -> Ints:
        """Of each row."""
        return self.cell // len(self.years)

    @property
    def year(self) -> Ints:
        """Of each row, as a position in `years`."""
        return self.cell % len(self.years)

    @property
    def observed(self) -> Mask:
        """The rows that say something about the rate."""
        return ~np.isnan(self.deaths) & (self.exposure > 0)

    @property
    def grid_index(self) -> tuple[Ints, Ints, Ints]:
        """Each row's place in an array of locations × strata × years."""
        return self.location[self.series], self.stratum[self.series], self.year

    def without(self, rows: Mask) -> "MortalityPanel":
        """The panel with no counts in these rows."""
        deaths, all_deaths = (np.where(rows, np.nan, x) for x in (self.deaths, self.all_deaths))
        return replace(self, deaths=deaths, all_deaths=all_deaths)

    def hiding(self, rows: Mask) -> "MortalityPanel":
        """The panel with these rows made to look like its real gaps."""
        # All-cause deaths stay only if the real gaps have them too: otherwise the cause-fraction
        # components would be ranked and tested with help that they will not have.
        in_gaps = self.all_deaths[np.isnan(self.deaths)]
        known_in_gaps = len(in_gaps) > 0 and not np.isnan(in_gaps).any()
        return replace(
            self,
            deaths=np.where(rows, np.nan, self.deaths),
            all_deaths=np.where(rows & (not known_in_gaps), np.nan, self.all_deaths),
        )

    def only_series(self, kept: Ints) -> "MortalityPanel":
        """`kept` is sorted."""
        rows = np.isin(self.series, kept)
        return replace(
            self,
            location=self.location[kept],
            stratum=self.stratum[kept],
            covariates=self.covariates[kept],
            cell=np.searchsorted(kept, self.series[rows]) * len(self.years) + self.year[rows],
            deaths=self.deaths[rows],
            population=self.population[rows],
            all_deaths=self.all_deaths[rows],
            deaths_width=self.deaths_width[rows],
            all_deaths_width=self.all_deaths_width[rows],
            completeness=self.completeness[rows],
        )

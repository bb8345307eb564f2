"""The finished ensemble, and the tables that describe it."""

from dataclasses import dataclass

import pandas as pd

from fanfold.jobs.codem.components import Library
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.ranking import PSI_GRID
from fanfold.jobs.codem.reading import MortalityTable
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.validation import ComponentRanks, FinalTest
from fanfold.methods.common.arrays import Ints


@dataclass(frozen=True)
class Ensemble:
    mortality: MortalityTable
    settings: Settings
    library: Library
    ranking: ComponentRanks
    test: FinalTest
    draws: Ints
    """Each component's share."""
    tables: dict[str, pd.DataFrame]
    """Those that come from the draws."""

    @property
    def panel(self) -> MortalityPanel:
        return self.mortality.panel

    @property
    def estimates(self) -> pd.DataFrame:
        """Of the rows of the panel."""
        return self.tables["estimates"][self.mortality.in_panel]

    @property
    def overall(self) -> pd.DataFrame:
        """The totals of the whole table, by year."""
        return self.whole(self.tables["totals"])

    def whole(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows for all places, ages and sexes together."""
        keys = [name for name in self.settings.keys if name != self.settings.year and name in table]
        return table[table[keys].isna().all(axis=1)]


def component_table(ensemble: Ensemble) -> pd.DataFrame:
    names, components = sorted(ensemble.settings.covariates), ensemble.library.components
    ranking, test = ensemble.ranking, ensemble.test
    table = pd.DataFrame(
        {
            "rank": ranking.ranks,
            "component": range(len(components)),
            "response": [each.response.value for each in components],
            "smoothing": [each.smoothing.value for each in components],
            "covariates": [
                " + ".join(names[index] for index in each.covariates) for each in components
            ],
            "weight": ranking.weights,
            "draws": ensemble.draws,
            "test_1_rmse": ranking.errors[:, 0],
            "test_1_trend": ranking.errors[:, 1],
            "test_2_rmse": test.errors[:, 0],
            "test_2_trend": test.errors[:, 1],
        }
    )
    return table.sort_values("rank", ignore_index=True)


def covariate_table(ensemble: Ensemble) -> pd.DataFrame:
    """A covariate's weight is that of all the components that use it."""
    weighted = list(zip(ensemble.library.components, ensemble.ranking.weights, strict=True))
    rows = [
        (name, prior.level, prior.sign, sum(w * (index in c.covariates) for c, w in weighted))
        for index, (name, prior) in enumerate(sorted(ensemble.settings.covariates.items()))
    ]
    table = pd.DataFrame(rows, columns=["covariate", "level", "sign", "weight"])
    return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def psi_table(ensemble: Ensemble) -> pd.DataFrame:
    ranking, test = ensemble.ranking, ensemble.test
    return pd.DataFrame(
        {
            "psi": PSI_GRID,
            "chosen": ranking.psi == PSI_GRID,
            "test_1_rmse": ranking.by_psi[:, 0],
            "test_1_trend": ranking.by_psi[:, 1],
            "test_2_rmse": test.by_psi[:, 0],
            "test_2_trend": test.by_psi[:, 1],
        }
    )

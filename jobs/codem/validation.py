"""Test 1 ranks the components and chooses ψ. Test 2 only reports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanfold.jobs.codem.components import KnockOut
from fanfold.jobs.codem.intervals import interval
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.predictions import Predictions, drawn_deaths, drawn_rates
from fanfold.jobs.codem.ranking import (
    PSI_GRID,
    HiddenRows,
    ensembles,
    psi_weights,
    ranks_of,
    share_draws,
)
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.small_areas.knockouts import knock_out

TEST_SHARE = 0.15
TEST_DRAWS = 1000
ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class ComponentRanks:
    errors: Floats
    """Components × [RMSE, trend], averaged over the knock-outs."""
    ranks: Ints
    by_psi: Floats
    """ψ × [RMSE, trend], each knock-out scored with ranks from the others."""

    @property
    def choice(self) -> int:
        return int(self.by_psi.sum(axis=1).argmin())

    @property
    def psi(self) -> float:
        return float(PSI_GRID[self.choice])

    @property
    def weights(self) -> Floats:
        return psi_weights(self.ranks, self.psi)

    @property
    def best(self) -> int:
        return int(self.ranks.argmin())


@dataclass(frozen=True)
class FinalTest:
    errors: Floats
    """Components × [RMSE, trend]."""
    by_psi: Floats
    deviance: float
    best_deviance: float
    deaths: Floats
    expected: Floats
    covered: Mask


def draw_splits(
    panel: MortalityPanel, knockouts: int, generator: np.random.Generator
) -> list[KnockOut]:
    """The knock-outs, then test 2, whose rows are hidden from every one of them."""
    observed = np.zeros((panel.locations, panel.strata, len(panel.years)), dtype=bool)
    observed[tuple(index[panel.observed] for index in panel.grid_index)] = True
    count = round(TEST_SHARE * observed.sum())
    second = knock_out(observed, observed, count, generator)
    firsts = [knock_out(observed, observed & ~second, count, generator) for _ in range(knockouts)]
    return [
        KnockOut((test | second)[panel.grid_index], test[panel.grid_index] & panel.observed)
        for test in (*firsts, second)
    ]


def rank_components(
    panel: MortalityPanel, splits: Sequence[KnockOut], predictions: Sequence[Predictions]
) -> ComponentRanks:
    rates = [each.rates for each in predictions]
    tests = [HiddenRows.of(panel, splits[n].predicted, rates[n]) for n in range(len(splits))]
    errors = np.array([test.errors(rates[n]) for n, test in enumerate(tests)])
    # Ranks scored on the rows that made them would favour a large ψ.
    by_psi = [
        test.errors(ensembles(ranks_of(np.delete(errors, n, axis=0)), rates[n]))
        for n, test in enumerate(tests)
    ]
    return ComponentRanks(errors.mean(axis=0), ranks_of(errors), np.mean(by_psi, axis=0))


def final_test(
    panel: MortalityPanel,
    split: KnockOut,
    predictions: Predictions,
    ranking: ComponentRanks,
    generator: np.random.Generator,
) -> FinalTest:
    test = HiddenRows.of(panel, split.predicted, predictions.rates)
    mixtures = ensembles(ranking.ranks, predictions.rates)
    return FinalTest(
        errors=test.errors(predictions.rates),
        by_psi=test.errors(mixtures),
        deviance=test.deviance(mixtures[ranking.choice]),
        best_deviance=test.deviance(predictions.rates[ranking.best]),
        deaths=test.deaths,
        expected=mixtures[ranking.choice] * test.population,
        covered=_covered(panel, split.predicted, predictions, ranking.weights, generator),
    )


def _covered(
    panel: MortalityPanel,
    hidden: Mask,
    predictions: Predictions,
    weights: Floats,
    generator: np.random.Generator,
) -> Mask:
    """A suppressed count is covered if the interval reaches into its range."""
    response = predictions.response.repeat(share_draws(weights, TEST_DRAWS))
    least, exposure = panel.deaths[hidden], panel.exposure[hidden]
    most, expected = least + panel.deaths_width[hidden], weights @ predictions.rates
    covered = np.zeros(len(least), dtype=bool)
    for start in range(0, len(covered), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        centre, variance, noise = (
            each[response, rows].T
            for each in (predictions.centre, predictions.variance, predictions.noise)
        )
        deviations = np.sqrt(variance) * generator.standard_normal(variance.shape)
        rates = drawn_rates(expected[rows, None], centre, variance, deviations, generator)
        low, high = interval(drawn_deaths(rates, exposure[rows], noise, generator))
        covered[rows] = (low <= most[rows]) & (least[rows] <= high)
    return covered

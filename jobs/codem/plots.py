"""The report's figures."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.codem.ranking import PSI_GRID, psi_weights
from fanfold.jobs.codem.tables import Ensemble
from fanfold.methods.common.arrays import Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PER = 100_000
RATE_LABEL = "Deaths per 100,000"
SERIES_SHOWN = 6


def draw_overall(ensemble: Ensemble, figure: Figure) -> None:
    axes = figure.subplots()
    _draw_estimates(axes, ensemble.overall, ensemble.settings.year)
    axes.set(xlabel="Year", ylabel=RATE_LABEL, ylim=(0, 1.05 * axes.get_ylim()[1]))
    axes.locator_params(axis="x", nbins=8, steps=[1, 2, 5, 10])
    axes.legend()


def draw_series(ensemble: Ensemble, figure: Figure) -> None:
    panel, settings = ensemble.panel, ensemble.settings
    shown = _series_shown(ensemble)
    columns = min(len(shown), 3)
    for position, series in enumerate(shown):
        axes = figure.add_subplot(-(-len(shown) // columns), columns, position + 1)
        rows = panel.series == series
        estimates = ensemble.estimates[rows].sort_values(settings.year)
        _draw_estimates(axes, estimates, settings.year)
        seen = ensemble.estimates[rows]
        rates = PER * seen["observed_deaths"] / np.maximum(panel.population[rows], 1e-9)
        axes.plot(seen[settings.year], rates, ".", color="black", markersize=4)
        axes.plot(seen[settings.year], rates.where(seen["outlier"]), "o", color="C1", mfc="none")
        labels = [name for name in (settings.location[-1], settings.sex, settings.age) if name]
        axes.set_title(textwrap.fill(", ".join(estimates[labels].iloc[0]), 26), fontsize="small")
    figure.supylabel(RATE_LABEL, fontsize="medium")


def draw_psi(ensemble: Ensemble, figure: Figure) -> None:
    ranking, test = ensemble.ranking, ensemble.test
    left, right = figure.subplots(1, 2)
    ranks = np.arange(1, len(ranking.ranks) + 1)
    for psi in sorted({1.1, 1.3, 2.0, ranking.psi}):
        width = 2.5 if psi == ranking.psi else 1
        left.plot(ranks, psi_weights(ranks, psi), linewidth=width, label=f"ψ = {psi:g}")
    left.set(xlabel="Rank of component", ylabel="Weight")
    left.legend()
    right.plot(test.by_psi[:, 0], "o-", label="Ensemble")
    right.axhline(test.errors[ranking.best, 0], color="C1", label="Best component of test 1")
    right.axvline(ranking.choice, color="grey", linestyle=":", label="ψ chosen on test 1")
    right.set_xticks(range(len(PSI_GRID)), [f"{psi:g}" for psi in PSI_GRID])
    right.set(xlabel="ψ", ylabel="RMSE of log rate on test 2")
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), fontsize="small")


def draw_covariates(covariates: pd.DataFrame, figure: Figure) -> None:
    axes = figure.subplots()
    axes.barh(covariates["covariate"][::-1], covariates["weight"][::-1])
    axes.set(xlim=(0, 1), xlabel="Weight of the components that use it")


def draw_test(ensemble: Ensemble, figure: Figure) -> None:
    axes, test = figure.subplots(), ensemble.test
    for rows, label in ((test.covered, "Inside"), (~test.covered, "Outside")):
        points = (test.expected[rows], test.deaths[rows])
        axes.scatter(*points, s=8, alpha=0.6, rasterized=True, label=f"{label} its 95% interval")
    ends = (test.expected.min(), test.expected.max())
    axes.plot(ends, ends, color="black", linewidth=0.8)
    axes.set(xscale="symlog", yscale="symlog", xlabel="Predicted deaths", ylabel="Recorded deaths")
    axes.legend()


def _draw_estimates(axes: Axes, estimates: pd.DataFrame, year: str) -> None:
    years = estimates[year]
    low, rate, high = (PER * estimates[name] for name in ("rate_low", "rate", "rate_high"))
    axes.fill_between(years, low, high, color="C0", alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(years, rate, color="C0", marker="o" if years.nunique() == 1 else "", label="Estimate")
    beyond = estimates["extrapolated"]
    if beyond.any():
        axes.plot(years[beyond], rate[beyond], "x", color="C1", label="Extrapolated")
    axes.locator_params(axis="x", integer=True, nbins=4)


def _series_shown(ensemble: Ensemble) -> Ints:
    """From the most years of data to the fewest; each is its location's series with most deaths."""
    panel = ensemble.panel
    deaths = np.bincount(panel.series, ensemble.estimates["expected_deaths"])
    series = np.argsort(-deaths, kind="stable")
    if panel.locations >= SERIES_SHOWN:
        series = series[np.unique(panel.location[series], return_index=True)[1]]
    data = np.bincount(panel.series, panel.observed)
    series = series[np.lexsort((-deaths[series], -data[series]))]
    return series[np.unique(np.linspace(0, len(series) - 1, SERIES_SHOWN).round().astype(int))]

"""The report's figures, drawn from the tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.paper.mining import FIRST_SHARES, TOP_SHARES
from fanfold.jobs.supervised.titles import learner_title
from fanfold.phrases import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MEASURE_TITLES = {"mse": "Ranked by squared error", "accuracy": "Ranked by accuracy"}
_OTHER = "0.65"


def draw_spectrum(figure: Figure, features: pd.DataFrame, leaders: int) -> None:
    """The densities of all the features, and the leaders by name."""
    has_knockoffs = "knockoff_density" in features
    axes = figure.subplot_mosaic("JL;KL" if has_knockoffs else "JL", width_ratios=[2, 1])
    _draw_densities(axes["J"], features, "score", "Among the top jobs")
    if has_knockoffs:
        _draw_densities(axes["K"], features, "knockoff_density", "Among knockoff picks")
    axes["K" if has_knockoffs else "J"].set_xlabel("Features, in order of name")
    best, places = features.head(leaders), np.arange(leaders)
    axes["L"].barh(places, best["score"], color=np.where(best["selected"], "C0", _OTHER))
    axes["L"].axvline(100 / len(features), color="black", linestyle=":", linewidth=1)
    axes["L"].set_yticks(
        places, [shortened(name, 24) for name in best["feature"]], fontsize="small"
    )
    axes["L"].set(xlabel="Density (%)", title="Leaders", ylim=(leaders - 0.4, -0.6))


def draw_convergence(figure: Figure, convergence: pd.DataFrame, column: str, most: int) -> None:
    measures = convergence.groupby("measure", sort=False)
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, (measure, rows) in zip(panels, measures, strict=True):
        means = rows.groupby("combination")[["first_jobs", "top", column]].mean()
        for start in range(len(TOP_SHARES)):
            line = means.iloc[start :: len(TOP_SHARES)]
            label = f"top {line['top'].max():,.0f}"
            axes.plot(line["first_jobs"], line[column], marker="o", markersize=4, label=label)
        axes.set(title=_MEASURE_TITLES[str(measure)], xlabel="First jobs", ylim=(0, most * 1.05))
        axes.set_xlim(left=0)
        axes.locator_params(integer=True)
    panels[0].set_ylabel("True features found" if column == "true" else "Final leaders found")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def draw_heatmap(figure: Figure, convergence: pd.DataFrame, column: str, most: int) -> None:
    measures = convergence.groupby("measure", sort=False)
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, (measure, rows) in zip(panels, measures, strict=True):
        counts = rows[column].to_numpy().reshape(-1, len(FIRST_SHARES) * len(TOP_SHARES))
        across, down = np.arange(1, counts.shape[1] + 1), np.arange(1, len(counts) + 1)
        mesh = axes.pcolormesh(across, down, counts, vmin=0, vmax=most, cmap="Blues")
        for (row, place), count in np.ndenumerate(counts):
            colour = "white" if count > 0.6 * most else "black"
            axes.text(place + 1, row + 1, count, ha="center", va="center", size=7, color=colour)
        axes.set(title=_MEASURE_TITLES[str(measure)], xlabel="Combination", yticks=down)
        axes.set(xticks=across[:: len(TOP_SHARES)], ylim=(len(counts) + 0.5, 0.5))
    panels[0].set_ylabel("Experiment")
    figure.colorbar(mesh, ax=panels, ticks=range(0, most + 1, 1 + most // 6))


def draw_nested(figure: Figure, nested: pd.DataFrame) -> None:
    panels = figure.subplots(1, 1 + ("accuracy" in nested), squeeze=False)[0]
    sizes, style = nested["features"], {"marker": "o", "markersize": 4}
    panels[0].errorbar(
        sizes, nested["mse"], nested["excess_standard_error"], elinewidth=0.7, **style
    )
    panels[0].set(ylabel="Mean squared error", ylim=(0, 1.05 * panels[0].get_ylim()[1]))
    if "accuracy" in nested:
        panels[1].plot(sizes, nested["accuracy"], **style)
        panels[1].set(ylabel="Accuracy", ylim=(0, 1.03))
    for axes in panels:
        for size in sizes[nested["chosen"]]:  # None, if the user set a panel that was not tried.
            axes.axvline(size, color="C1", linestyle="--", linewidth=1)
        axes.set(xscale="log", xlabel="Features in the model")
        axes.set_xticks(sizes, map(str, sizes), fontsize="small")
        axes.minorticks_off()


def draw_weights(figure: Figure, learners: pd.DataFrame) -> None:
    axes, places = figure.subplots(), np.arange(len(learners))
    for offset, where in zip(
        (-0.27, 0, 0.27), ("all jobs", "top jobs", "final model"), strict=True
    ):
        weights = learners[f"weight_in_{where.replace(' ', '_')}"]
        axes.barh(places + offset, weights, 0.27, label=where)
    axes.set_yticks(places, learners["learner"].map(learner_title))
    axes.invert_yaxis()
    axes.set_xlabel("Weight")
    figure.legend(loc="outside right center")


def _draw_densities(axes: Axes, features: pd.DataFrame, column: str, title: str) -> None:
    wide = len(features) > 500
    for selected, rows in features.groupby("selected"):
        axes.vlines(
            rows["position"].to_numpy(dtype=float) + 1,
            0,
            rows[column],
            color="C0" if selected else _OTHER,
            linewidth=np.clip(150 / len(features), 1.2 if selected else 0.5, 6),
            rasterized=wide,
        )
    axes.axhline(100 / len(features), color="black", linestyle=":", linewidth=1)
    axes.set(title=title, ylabel="Density (%)", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)

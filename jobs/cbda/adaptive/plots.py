"""The adaptive protocol's figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.effects import Effect
from fanfold.phrases import shortened
from fanfold.pipeline.findings import Plot
from fanfold.tables.study import OutcomeColumn

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACROSS, _PER_FIGURE = 3, 12
_LEAST_Q = 1e-3


def evidence_plot(leaders: pd.DataFrame, fdr: float) -> Plot:
    """`leaders` is the top of the table of features."""

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
        places, colours = np.arange(len(leaders)), np.where(leaders["selected"], "C0", "0.65")
        least = min(_LEAST_Q, fdr / 10)
        q_values = leaders["q_value"].clip(lower=least)
        left.hlines(places, 1, q_values, colors=colours, linewidth=1)
        left.scatter(q_values, places, c=colours, zorder=3, clip_on=False)
        left.axvline(fdr, color="C1", linestyle="--", linewidth=1)
        left.set(xscale="log", xlim=(1, least), xlabel="q-value", ylim=(len(places) - 0.4, -0.6))
        left.xaxis.set_major_formatter("{x:g}")
        left.minorticks_off()
        left.set_yticks(places, [shortened(name, 28) for name in leaders["feature"]])
        right.barh(places, leaders["stability"], color=colours, height=0.6)
        right.set(xlim=(0, 1), xlabel="Stability", xticks=[0, 0.5, 1])

    return Plot(
        "discoveries",
        f"The leading features. Those past the dashed line, a q-value of {fdr:g}, are discoveries. "
        "Stability is how often each was selected when the whole search was repeated without a "
        "part of the rows.",
        draw,
        (7.0, 1.0 + 0.21 * len(leaders)),
    )


def effect_plots(effects: Sequence[Effect], outcome: OutcomeColumn) -> list[Plot]:
    return [
        _effect_plot(effects[start : start + _PER_FIGURE], outcome, start // _PER_FIGURE + 1)
        for start in range(0, len(effects), _PER_FIGURE)
    ]


def _effect_plot(effects: Sequence[Effect], outcome: OutcomeColumn, number: int) -> Plot:
    across = 2 if len(effects) == 4 else min(len(effects), _ACROSS)
    down = math.ceil(len(effects) / across)
    measure = f"Mean\n{shortened(outcome.name, 24)}"
    if len(outcome.classes) == 2:
        measure = f"Share with\n{shortened(outcome.name, 20)} = {shortened(outcome.classes[1], 24)}"
    elif outcome.classes:
        measure = "Share in\neach class"
    caption = measure.replace("\n", " ")

    def draw(figure: Figure) -> None:
        first = None
        for place, effect in enumerate(effects):
            axes = figure.add_subplot(down, across, place + 1, sharey=first)
            first = first or axes
            _draw_effect(axes, effect, with_legend=not place or "interacts" in effect.description)
            axes.tick_params(labelleft=place % across == 0, labelsize="small")
        figure.supylabel(measure if down == 1 else caption, fontsize="medium", ma="center")

    return Plot(
        "effects" if number == 1 else f"effects-{number}",
        f"{caption}, across each discovery's range, adjusted for the other discoveries. Bars are "
        "95% intervals that make no allowance for the selection, which favours large effects.",
        draw,
        (min(7.0, 1.0 + 2.6 * across), 0.7 + 1.9 * down),
    )


def _draw_effect(axes: Axes, effect: Effect, with_legend: bool) -> None:
    levels, series = effect.feature.levels, list(effect.bins.groupby("series", sort=False))
    lines = [
        axes.errorbar(
            bins["value"],
            bins["mean"],
            bins["high"] - bins["mean"],
            fmt="o" if levels else "o-",
            markersize=3,
            linewidth=1,
            elinewidth=0.6,
        )
        for _, bins in series
    ]
    axes.set_xlabel(shortened(effect.feature.name, 22))
    axes.locator_params(nbins=4)
    if levels:
        labels = [shortened(level, 10) for level in levels]
        axes.set_xticks(range(len(levels)), labels, rotation=90 if len("".join(labels)) > 20 else 0)
        axes.set_xlim(-0.5, len(levels) - 0.5)
    if with_legend and len(series) > 1:
        axes.legend(lines, [shortened(str(label), 24) for label, _ in series], fontsize="x-small")

"""The adaptive protocol's figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.effects import Effect
from fanfold.pipeline.findings import Plot
from fanfold.pipeline.study import Outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACROSS, _PER_FIGURE = 4, 12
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
        left.set_yticks(places, [_clipped(name, 32) for name in leaders["feature"]])
        right.barh(places, leaders["stability"], color=colours, height=0.6)
        right.set(xlim=(0, 1), xlabel="Share of folds that selected it")

    return Plot(
        "discoveries",
        f"The leading features. Those past the dashed line, a q-value of {fdr:g}, are discoveries. "
        "On the right is how often each was selected when the whole search was repeated without a "
        "part of the rows.",
        draw,
        (7.0, 1.0 + 0.21 * len(leaders)),
    )


def effect_plots(effects: Sequence[Effect], outcome: Outcome) -> list[Plot]:
    return [
        _effect_plot(effects[start : start + _PER_FIGURE], outcome, start // _PER_FIGURE + 1)
        for start in range(0, len(effects), _PER_FIGURE)
    ]


def _effect_plot(effects: Sequence[Effect], outcome: Outcome, number: int) -> Plot:
    across = len(effects) if len(effects) <= _ACROSS else _ACROSS - (len(effects) in (5, 6, 9))
    down = math.ceil(len(effects) / across)
    measure = f"Mean {outcome.name}"
    if outcome.classes:
        measure = f"Share {outcome.classes[1]}" if len(outcome.classes) == 2 else "Share of class"

    def draw(figure: Figure) -> None:
        first = None
        for place, effect in enumerate(effects):
            axes = figure.add_subplot(down, across, place + 1, sharey=first)
            first = first or axes
            _draw_effect(axes, effect, with_legend=not place or "interacts" in effect.description)
            axes.tick_params(labelleft=place % across == 0, labelsize=8)
            if place % across == 0:
                axes.set_ylabel(_clipped(measure, 24))

    return Plot(
        "effects" if number == 1 else f"effects-{number}",
        f"{measure} across each discovery's range, adjusted for the other discoveries. Bars are "
        "95% intervals that make no allowance for the selection, which favours large effects.",
        draw,
        (min(7.0, 1.0 + 2.4 * across), 0.3 + 1.9 * down),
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
    axes.set_xlabel(_clipped(effect.feature.name, 22), fontsize=9)
    axes.locator_params(nbins=4)
    if levels:
        labels = [_clipped(level, 10) for level in levels]
        axes.set_xticks(range(len(levels)), labels, rotation=90 if len(levels) > 3 else 0)
        axes.set_xlim(-0.5, len(levels) - 0.5)
    if with_legend and len(series) > 1:
        axes.legend(lines, [_clipped(str(label), 24) for label, _ in series], fontsize=6)


def _clipped(text: str, width: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"

"""The adaptive protocol's figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.effects import BLANK_LABEL, Effect, drawn_risks
from fanfold.methods.common.arrays import Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes import Outcome
from fanfold.methods.outcomes.outcome import Contrast
from fanfold.methods.selection.basis import rank_shares
from fanfold.phrases import shortened
from fanfold.pipeline.findings import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACROSS, _PER_FIGURE = 3, 12
_LEAST_Q = 1e-3
_NAMED, _MOST_MARKERS, _MOST_COLUMNS = 8, 500, 400


def evidence_plot(leaders: pd.DataFrame, fdr: float) -> Plot:
    """`leaders` has a row for each discovery, and then for the runners-up."""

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
        left.set_yticks(places, [shortened(name, 36) for name in leaders["feature"]])
        right.barh(places, leaders["stability"], color=colours, height=0.6)
        right.set(xlim=(0, 1), xlabel="Stability", xticks=[0, 0.5, 1])

    return Plot(
        "discoveries",
        f"The leading features and sets. Those past the dashed line, a q-value of {fdr:g}, are "
        "discoveries. Stability is how often each was found when the whole search was repeated "
        "without a part of the rows.",
        draw,
        (7.0, 1.0 + 0.21 * len(leaders)),
    )


def effect_plots(effects: Sequence[Effect], outcome: Outcome) -> list[Plot]:
    return [
        _effect_plot(effects[start : start + _PER_FIGURE], outcome, start // _PER_FIGURE + 1)
        for start in range(0, len(effects), _PER_FIGURE)
    ]


def _effect_plot(effects: Sequence[Effect], outcome: Outcome, number: int) -> Plot:
    across = 2 if len(effects) == 4 else min(len(effects), _ACROSS)
    down = math.ceil(len(effects) / across)
    measure, risks = f"Mean\n{shortened(outcome.name, 24)}", drawn_risks(outcome)
    if len(risks) > 1:
        measure = "Share in\neach class"
    elif risks:
        measure = f"Share with\n{shortened(risks[0].phrase, 48)}"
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
        f"{caption}, across each discovery's range, adjusted for the other discoveries and any "
        "covariates and batch. A cross on the left stands for blanks. Bars are "
        "95% intervals that make no allowance for the selection, which favours large effects.",
        draw,
        (min(7.0, 1.0 + 2.6 * across), 0.7 + 1.9 * down),
    )


def _draw_effect(axes: Axes, effect: Effect, with_legend: bool) -> None:
    levels, series = effect.feature.levels, list(effect.bins.groupby("series", sort=False))
    values, lines = effect.bins["value"].dropna(), []
    beside = -1 if levels else values.min() - ((values.max() - values.min()) / 6 or 1)
    for colour, (_, bins) in enumerate(series):
        blank = bins["value"].isna()
        for points, style in ((bins[blank], "x"), (bins[~blank], "o" if levels else "o-")):
            if len(points):
                line = axes.errorbar(
                    points["value"].fillna(beside),
                    points["mean"],
                    [points["mean"] - points["low"], points["high"] - points["mean"]],
                    fmt=style,
                    color=f"C{colour}",
                    markersize=3,
                    linewidth=1,
                    elinewidth=0.6,
                )
        lines.append(line)
    axes.set_xlabel(shortened(effect.feature.name, 22))
    axes.locator_params(nbins=4)
    if levels:
        labels = [shortened(level, 10) for level in levels]
        axes.set_xticks(range(len(levels)), labels, rotation=90 if len("".join(labels)) > 20 else 0)
        axes.set_xlim(-0.5 - (effect.bins["category"] == BLANK_LABEL).any(), len(levels) - 0.5)
    if with_legend and len(series) > 1:
        axes.legend(lines, [shortened(str(label), 24) for label, _ in series], fontsize="small")


def volcano_plot(features: pd.DataFrame, contrast: Contrast, fdr: float) -> Plot:
    """`features` is their table, best first. The axis is fold change if nearly all have one."""
    sizes, label = features["estimate"], contrast.measure.capitalize()
    if "fold_change" in features and features["fold_change"].notna().mean() > 0.9:
        sizes, label = np.log2(features["fold_change"]), "log₂ fold change"
    elif not contrast.regression.is_linear:
        sizes, label = np.log2(sizes.where(sizes > 0)), f"log₂ {contrast.measure}"
    points = features.assign(x=sizes, y=-np.log10(features["p_value_alone"].clip(lower=1e-300)))
    points = points[np.isfinite(points["x"])]
    # A wild estimate from a few rows would squeeze the others into a line.
    usual = 3 * points["x"].abs().quantile(0.99)
    points = points[(points["x"].abs() <= usual) | (points["q_value_alone"] <= fdr)]
    found, associated = points["set"].notna(), points["q_value_alone"] <= fdr

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for chosen, colour, size, name in (
            (~found & ~associated, "0.75", 2, "Other"),
            (~found & associated, "C1", 2.5, "Associated"),
            (found, "C0", 4.5, "In a discovery"),
        ):
            if chosen.any():
                x, y, many = points["x"][chosen], points["y"][chosen], chosen.sum() > _MOST_MARKERS
                axes.plot(x, y, "o", color=colour, ms=size, mew=0, label=name, rasterized=many)
        for row in points[found].drop_duplicates("set").head(_NAMED).itertuples():
            name = shortened(row.feature, 16)
            axes.annotate(name, (row.x, row.y), (3, 2), textcoords="offset points", size="small")
        axes.set(xlabel=label, ylabel="−log₁₀ p_value_alone")
        if len(points):
            figure.legend(loc="outside right upper", fontsize="small")

    per_unit = (
        "" if "fold" in label else " Effects are per standard deviation, or between categories."
    )
    return Plot(
        "volcano",
        "Each feature on its own, adjusted for any covariates, batch and depth. A curved effect "
        f"can be clear and yet have no slope.{per_unit}",
        draw,
    )


def heatmap(rows: Rows, sets: Sequence[Ints], names: Sequence[str]) -> Plot:
    """Of the first members of each set. `names` has one for each of them in turn."""
    outcome, members = rows.outcome, np.concatenate(sets)
    keys = outcome.values if outcome.classes else outcome.working[0]
    order = np.argsort(keys, kind="stable")
    order = order[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_COLUMNS)).astype(int)]
    shares = np.array([rank_shares(values) for values in rows[order].columns(members).T])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        image = axes.imshow(
            100 * shares, cmap="RdBu_r", vmin=0, vmax=100, aspect="auto", interpolation="none"
        )
        axes.set_facecolor("0.6")
        axes.grid(False)
        axes.set_yticks(range(len(members)), [shortened(n, 24) for n in names], size="small")
        ends = np.cumsum([len(each) for each in sets])[:-1]
        axes.hlines(ends - 0.5, -0.5, len(order) - 0.5, colors="k", linewidth=0.8)
        axes.set(xticks=[], xlabel=f"Rows, from low to high {shortened(outcome.name, 24)}")
        if outcome.classes:
            codes, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
            axes.vlines(starts[1:] - 0.5, -0.5, len(members) - 0.5, colors="k", linewidth=0.8)
            labels = [shortened(outcome.classes[int(code)], 14) for code in codes]
            axes.set_xticks(starts + counts / 2, labels)
            axes.set_xlabel(shortened(outcome.name, 40))
        elif outcome.risks():
            axes.set_xlabel("Rows, from the longest without an event to the earliest event")
        figure.colorbar(image, ax=axes, label="Percentile", fraction=0.04)

    return Plot(
        "heatmap",
        "The discoveries, with lines between their sets. Values are not adjusted, and grey is "
        "blank. The features were chosen on these rows, which sharpens the pattern.",
        draw,
        (7.0, 1.3 + 0.15 * len(members)),
    )

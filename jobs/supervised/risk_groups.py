"""What happened over time to subjects of low, middle and high held-out risk."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.plots import thinned
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.phrases import shortened
from fanfold.pipeline.findings import Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUPS = ("Low", "Middle", "High")


def risk_group_table(scores: Scores) -> pd.DataFrame | None:
    """Each group's cumulative incidence and number at risk. None if the outcome has no time."""
    if scores.outcome.follow_up() is None:
        return None
    thirds, tables = _thirds(scores), []
    for code in np.unique(thirds):
        follow_up = scores.outcome[thirds == code].follow_up()
        assert follow_up
        times = np.union1d(0, follow_up.incidence.times[thinned(len(follow_up.incidence.times))])
        columns = {"time": times, "incidence": follow_up.incidence.at(times)}
        at_risk = len(follow_up.time) - np.searchsorted(np.sort(follow_up.time), times)
        tables.append(pd.DataFrame({"risk_group": _GROUPS[code], **columns, "at_risk": at_risk}))
    return pd.concat(tables, ignore_index=True)


def risk_group_plot(scores: Scores, table: pd.DataFrame) -> Plot:
    follow_up = scores.outcome.follow_up()
    assert follow_up
    curves = (
        "Cumulative incidence (Aalen–Johansen)" if follow_up.competes else "Kaplan–Meier curves"
    )

    def draw(figure: Figure) -> None:
        above, below = figure.subplots(2, sharex=True, height_ratios=[4, 1.1])
        groups = list(table.groupby("risk_group", sort=False))
        for name, own in groups:
            shown = own["incidence"] if follow_up.competes else 1 - own["incidence"]
            above.step(own["time"], shown, where="post", label=f"{name} risk")
        above.set(ylabel="Cumulative incidence" if follow_up.competes else "Free of the event")
        above.set_ylim(0, None if follow_up.competes else 1.02)
        above.legend(fontsize="small")
        above.locator_params(axis="x", nbins=6)
        ticks = [tick for tick in above.get_xticks() if 0 <= tick <= table["time"].max()]
        for place, (_, own) in enumerate(groups):
            counts = np.append(own["at_risk"], 0)[np.searchsorted(own["time"], ticks)]
            for tick, count in zip(ticks, counts, strict=True):
                below.text(tick, place, f"{count:,}", ha="center", va="center", size="small")
        below.set_yticks(range(len(groups)), [str(name) for name, _ in groups])
        below.set(ylim=(len(groups) - 0.4, -0.6), xlabel=shortened(follow_up.name, 40))
        below.set_title("Number at risk", loc="left", size="small")
        below.tick_params(left=False)
        below.spines["left"].set_visible(False)

    caption = f"{curves} by thirds of the risk that was predicted while a subject was held out."
    return Plot("risk-groups", caption, draw, (6.4, 4.6))


def _thirds(scores: Scores) -> Ints:
    """By rank within a fold and batch, since two folds' models need not share a scale."""
    held_out, risks = scores.held_out, scores.predictions[scores.recommended].mean(axis=2)
    places = [
        _places(pd.Series(risk), [folds, held_out.batch])
        for risk, folds in zip(risks, held_out.folds, strict=True)
    ]
    mean: Floats = np.mean(places, axis=0)
    return np.searchsorted(np.quantile(mean, [1 / 3, 2 / 3]), mean)


def _places(risks: pd.Series, cells: list[Ints]) -> pd.Series:
    grouped = risks.groupby(cells)
    return (grouped.rank() - 0.5) / grouped.transform("size")

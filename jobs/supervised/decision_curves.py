"""Whether acting on the predicted risks would do more good than treating all or none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.evaluation.clinical_value import net_benefit
from fanfold.phrases import shortened
from fanfold.pipeline.findings import Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_THRESHOLDS = np.arange(1, 81) / 100


def decision_curves(scores: Scores, methods: Sequence[str]) -> pd.DataFrame:
    """Net benefit for the positive class, each of several classes, or each horizon."""
    tables = []
    for risk in scores.stacked(methods[0])[0].risks():
        chances = {name: scores.pooled(name)[:, risk.column] for name in methods}
        chances["treat_all"] = np.ones(len(risk.cases))
        curves = {
            name: net_benefit(risk.cases, each, risk.weights, _THRESHOLDS)
            for name, each in chances.items()
        }
        tables.append(pd.DataFrame({"class": risk.label, "threshold": _THRESHOLDS, **curves}))
    return pd.concat(tables, ignore_index=True)


def decision_plot(scores: Scores, curves: pd.DataFrame, titles: Mapping[str, str]) -> Plot:
    risks = scores.outcome.risks()

    def draw(figure: Figure) -> None:
        panels = figure.subplots(len(risks), squeeze=False)[:, 0]
        for axes, risk in zip(panels, risks, strict=True):
            own = curves[curves["class"] == risk.label]
            for method, title in titles.items():
                width = 2.4 if method == scores.recommended else 1
                axes.plot(own["threshold"], own[method], label=title, linewidth=width)
            axes.plot(own["threshold"], own["treat_all"], "--", color="0.4", label="Treat all")
            axes.axhline(0, color="0.4", linestyle=":", label="Treat none")
            top = max(own.iloc[0, 2:].max(), 1e-3)
            axes.set(
                xlabel=f"Threshold risk of {shortened(risk.phrase, 44)}",
                ylabel="Net benefit",
                ylim=(-0.2 * top, 1.1 * top),
            )
        handles = panels[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside right upper", fontsize="small")

    return Plot(
        "decision-curves",
        "Net benefit of treating those whose risk reaches a threshold. A model helps at the "
        "thresholds where it lies above both treating all and treating none.",
        draw,
        (7.0, 0.8 + 2.6 * len(risks)),
    )

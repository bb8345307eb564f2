"""How well the model does in a batch that it was not trained on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fanfold.jobs.supervised.cross_validation import CrossValidation
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.evaluation.intervals import Interval, interval
from fanfold.phrases import counted, shortened, some_of, with_interval
from fanfold.pipeline.findings import Plot, Section
from fanfold.pipeline.stage import Results
from fanfold.tables.study import BatchColumn

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class LeftOutBatches:
    column: BatchColumn
    title: str
    """Of the measure."""
    chance: float
    table: pd.DataFrame
    pooled: Interval
    spread: float
    """The standard deviation of the true score between batches."""

    @classmethod
    def of(
        cls, column: BatchColumn, validation: CrossValidation, results: Results
    ) -> LeftOutBatches:
        rows, lines = validation.rows[validation.scored], []
        for batch, predictions in zip(validation.batches, results["predictions"], strict=True):
            inside = (rows.batch == batch) & ~np.isnan(predictions[:, 0])
            held_out = HeldOut.of(rows[inside])
            measure = held_out.measures[rows.outcome.headline]
            # Scores are within batches: like AUROC and C, R² must not count the batch's own level.
            shift = (predictions[inside] - held_out.outcome.ideal).mean(axis=0)
            score = held_out.score(measure, predictions[None, inside] - shift)
            lines.append({"batch": column.labels[batch], "rows": int(inside.sum()), **score})
        table = pd.DataFrame(lines)
        return cls(column, measure.title, measure.no_information, table, *_pooled(table.dropna()))

    def summary(self) -> dict[str, Any]:
        scores = self.table.set_index("batch")[["estimate", "low", "high"]]
        return {"pooled": self.pooled, "spread": self.spread, "batches": scores.to_dict("index")}

    def section(self) -> Section:
        name, shown = self.column.name, set(self.table["batch"])
        pooled = with_interval(**self.pooled, label="95% interval ")
        text = (
            f"The whole procedure was repeated without each of {counted(len(shown), 'value')} of "
            f"{name} in turn, and tested there. Pooled with random effects, {self.title} is "
            f"{pooled}, with a standard deviation of {self.spread:.3f} between them. This is the "
            f"figure to expect at a new {name}."
        )
        if others := [label for label in self.column.labels if label not in shown]:
            text += (
                f" Not left out: {some_of(others, 5)}. A batch needs ten rows whose outcomes "
                "differ to be scored alone, the others must have enough to train on, and only the "
                "twelve largest are tried."
            )
        caption = f"{self.title} in each left-out {name}, with 95% intervals."
        inches = (6.4, 1.3 + 0.28 * len(self.table))
        return Section(f"In a new {name}", [Plot("batches", caption, self._draw, inches), text])

    def _draw(self, figure: Figure) -> None:
        axes, table = figure.subplots(), self.table
        places, last = np.arange(len(table)), len(table) + 0.3
        axes.hlines(places, table["low"], table["high"], color="C0", linewidth=1)
        sizes = 20 + 60 * table["rows"] / table["rows"].max()
        axes.scatter(table["estimate"], places, sizes, marker="s", zorder=3)
        centre, low, high = self.pooled["estimate"], self.pooled["low"], self.pooled["high"]
        axes.fill([low, centre, high, centre], [last, last - 0.3, last, last + 0.3], color="C1")
        axes.axvline(self.chance, color="0.5", linestyle=":")
        labels = [f"{shortened(row.batch, 22)} ({row.rows:,})" for row in table.itertuples()]
        axes.set_yticks([*places, last], [*labels, "Pooled"])
        axes.set(xlabel=self.title, ylim=(last + 0.7, -0.7))


def _pooled(table: pd.DataFrame) -> tuple[Interval, float]:
    """Paule and Mandel's random effects, with an interval no narrower than Hartung and Knapp's.

    A score near 1 has a narrow interval for that reason alone, so weighting by the intervals would
    favour the best batches. Each variance is therefore the typical one for the batch's size.
    """
    from statsmodels.stats.meta_analysis import combine_effects

    if len(table) < 2:
        return interval(np.nan, np.nan, np.nan), np.nan
    per_row = (((table["high"] - table["low"]) / (2 * 1.96)) ** 2 * table["rows"]).mean()
    variances = max(per_row, 1e-12) / table["rows"].to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        found = combine_effects(table["estimate"].to_numpy(), variances, method_re="iterated")
    margin = max(1.96 * found.sd_eff_w_re, stdtrit(len(table) - 1, 0.975) * found.sd_eff_w_re_hksj)
    centre = found.mean_effect_re
    low = centre - margin if table["low"].min() < 0 else max(centre - margin, 0)
    return interval(centre, low, min(centre + margin, 1)), float(np.sqrt(found.tau2))

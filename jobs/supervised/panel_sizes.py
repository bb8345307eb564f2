"""How well panels of each size predict, and whether a panel is enough."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.panels import EVERY_FEATURE
from fanfold.jobs.supervised.performance import LEVEL, difference_phrase
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.evaluation.significance import Difference
from fanfold.phrases import counted, shortened, some_of, with_interval
from fanfold.pipeline.findings import Listing, Section

# A loss of this much AUROC, C or R² is worth a word.
_MATERIAL = 0.03


@dataclass(frozen=True)
class PanelSizes:
    scores: Scores
    sizes: Sequence[int]
    ranked: Sequence[str]
    """The features, as ranked on all the training rows."""
    width: int

    @cached_property
    def _with_all(self) -> Scores:
        """The rows that the model of all features predicted. In a long, wide table, not all."""
        predicted = ~np.isnan(self.scores.predictions[EVERY_FEATURE].sum(axis=(0, 2)))
        return self.scores if predicted.all() or not predicted.any() else self.scores[predicted]

    @cached_property
    def _gaps(self) -> list[Difference]:
        """All features, less each size."""
        return [self._with_all.difference(EVERY_FEATURE, str(size)) for size in self.sizes]

    @cached_property
    def table(self) -> pd.DataFrame:
        lines = [self._line(self.scores, str(size), size) for size in self.sizes]
        for line, gap, size in zip(lines, self._gaps, self.sizes, strict=True):
            line |= {f"behind_all{suffix}": value for suffix, value in _parts(gap)}
            line["features"] = "; ".join(self.ranked[:size])
        lines.append(self._line(self._with_all, EVERY_FEATURE, self.width))
        return pd.DataFrame(lines)

    @property
    def too_spread(self) -> bool:
        """Whether all features are clearly better than even the best of the panels."""
        return bool(self._gaps) and self._least.estimate > _MATERIAL and self._least.p_value < LEVEL

    @property
    def verdict(self) -> str:
        if not self._gaps or not self._least.estimate > _MATERIAL:
            return ""
        gain = difference_phrase(self.scores.headline_title, self._least)
        against = f"against the best panel of up to {counted(self.sizes[-1], 'feature')}"
        opening = "is" if self.too_spread else "may be"
        return (
            f"The signal {opening} too spread for a small panel: {against}, a ridge regression on "
            f"all {self.width:,} shows {gain}."
        )

    def section(self, rows: str) -> Section:
        table, title = self.table, self.scores.headline_title
        scores = table[["estimate", "low", "high"]].to_numpy()
        gaps = [with_interval(gap.estimate, gap.low, gap.high) for gap in self._gaps]
        starts = zip([0, *self.sizes], self.sizes, strict=False)
        added = [some_of([shortened(n, 30) for n in self.ranked[a:b]], 3) for a, b in starts]
        shown = {
            "Features": [*map(str, self.sizes), f"All {self.width:,}"],
            f"{title} (95% interval)": [with_interval(*each) for each in scores],
            "Behind all by": [*gaps, ""],
            "Added at this size": [*added, ""],
        }
        caption = (
            f"A ridge regression on the best features, beside any covariates, on {rows}. The "
            "features were ranked without the rows that scored them; the names are those of the "
            "final ranking."
        )
        text = "To fix a size or name the features, set panel and run again: no search is repeated."
        if self._with_all is not self.scores:
            count = len(self._with_all.outcome)
            text += f" The model of all features was scored on a sample of {count:,} rows."
        parts: list[str | Listing] = [Listing(caption, pd.DataFrame(shown))]
        return Section("How many features are needed", [*parts, f"{self.verdict} {text}".strip()])

    @property
    def _least(self) -> Difference:
        return min(self._gaps, key=lambda gap: gap.estimate)

    def _line(self, scores: Scores, name: str, count: int) -> dict[str, Any]:
        return {
            "size": name,
            "feature_count": count,
            "rows": len(scores.outcome),
            "measure": scores.outcome.headline,
            **scores.score(name),
        }


def _parts(gap: Difference) -> list[tuple[str, float]]:
    return [("" if key == "estimate" else f"_{key}", value) for key, value in asdict(gap).items()]

"""What is unlike the training rows in the rows given to `predict`. It is said, but not refused."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fanfold.phrases import counted
from fanfold.tables.names import listed, quoted
from fanfold.tables.study import Feature

_SHOWN = 5


@dataclass
class Unfamiliar:
    features: Sequence[Feature]
    ranges: Mapping[str, tuple[float, float]]
    """Of the numeric columns, in training."""
    far: Counter[str] = field(default_factory=Counter)
    unseen: dict[str, Counter[str]] = field(default_factory=dict)
    blank_rows: int = 0

    def count(self, values: NDArray[np.float64]) -> None:
        """`values` are rows × features. Some new values always fall a little outside the range."""
        unknown = (np.nan, np.nan)
        low, high = (
            np.array([self.ranges.get(f.name, unknown) for f in self.features]).reshape(-1, 2).T
        )
        far = (np.abs(values - (low + high) / 2) > high - low).sum(axis=0)
        self.far.update({self.features[n].name: int(far[n]) for n in np.flatnonzero(far).tolist()})
        self.blank_rows += int(np.isnan(values).all(axis=1).sum()) if self.features else 0

    def sentences(self) -> Iterator[str]:
        for name, count in self.far.most_common(_SHOWN):
            low, high = self.ranges[name]
            yield (
                f"{quoted(name)} is far outside its range in training, {low:g} to {high:g}, in "
                f"{counted(count, 'row')}. Check its units and missing codes."
            )
        for name, labels in list(self.unseen.items())[:_SHOWN]:
            yield (
                f"{quoted(name)} was read as missing in {counted(labels.total(), 'row')}, since "
                f"training never saw {listed(list(labels))}."
            )
        if more := max(0, len(self.far) - _SHOWN) + max(0, len(self.unseen) - _SHOWN):
            yield f"The same goes for {counted(more, 'more column')}."
        if self.blank_rows:
            rows = counted(self.blank_rows, "row")
            yield f"The model's columns are all missing in {rows}."

"""What is unlike the training rows in new rows. It is said, but not refused."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fanfold.phrases import counted
from fanfold.tables.formats.spelling import MAYBE_ZERO, is_placeholder_word
from fanfold.tables.names import folded, listed, quoted
from fanfold.tables.study import Caution, Feature
from fanfold.tables.types.columns import Column

_SHOWN = 5


@dataclass
class Unfamiliar:
    features: Sequence[Feature]
    ranges: Mapping[str, tuple[float, float]]
    """Of the numeric columns, in training."""
    far: Counter[str] = field(default_factory=Counter)
    unseen: dict[str, Counter[str]] = field(default_factory=dict)
    repeated: Sequence[str] = ()
    """Names that the model uses, and that several columns have."""
    lacking: Sequence[str] = ()
    """Features that have no column. They raise no caution here."""
    blank_rows: int = 0

    def count(self, values: NDArray[np.float64]) -> None:
        """`values` are rows × features. Some new values always fall a little outside the range."""
        unknown = (np.nan, np.nan)
        # Counts grow with a sample's depth, which the model allows for.
        ranges = [unknown if f.counts else self.ranges.get(f.name, unknown) for f in self.features]
        low, high = np.array(ranges).reshape(-1, 2).T
        far = (np.abs(values - (low + high) / 2) > high - low).sum(axis=0)
        self.far.update({self.features[n].name: int(far[n]) for n in np.flatnonzero(far).tolist()})
        self.blank_rows += int(np.isnan(values).all(axis=1).sum()) if self.features else 0

    def count_unseen(self, name: str, labels: Counter[str]) -> None:
        for label, rows in labels.items():
            if not is_placeholder_word(label):
                self.unseen.setdefault(name, Counter())[label] += rows

    def count_words(self, column: Column, values: NDArray[np.float64]) -> None:
        """A `None` among numbers that was read as missing, and may have meant 0."""
        for word in column.words_in(np.isnan(values)) if column.text is not None else ():
            if word.isalpha() and folded(word) in MAYBE_ZERO:
                rows = int(column.words.counts[column.words.texts.index(word)])
                self.unseen.setdefault(column.name, Counter())[word] += rows

    def cautions(self) -> Iterator[Caution]:
        if self.repeated:
            yield Caution(
                f"Several columns are named {listed(self.repeated)}, and were matched "
                "by their order alone. If that has changed, the predictions are wrong.",
                tuple(self.repeated),
            )
        for name, count in self.far.most_common(_SHOWN):
            low, high = self.ranges[name]
            yield Caution(
                f"{quoted(name)} is far outside its range in training, {low:g} to {high:g}, in "
                f"{counted(count, 'row')}. Check its units and missing codes.",
                (name,),
            )
        for name, labels in list(self.unseen.items())[:_SHOWN]:
            yield Caution(
                f"{quoted(name)} was read as missing in {counted(labels.total(), 'row')}, since "
                f"training never saw {listed(list(labels))}.",
                (name,),
            )
        more = [*[name for name, _ in self.far.most_common()][_SHOWN:], *list(self.unseen)[_SHOWN:]]
        if more:
            yield Caution(
                f"The same goes for {counted(len(more), 'more column')}.", tuple(more[:20])
            )
        if self.blank_rows:
            yield Caution(
                f"The model's columns are all missing in {counted(self.blank_rows, 'row')}."
            )

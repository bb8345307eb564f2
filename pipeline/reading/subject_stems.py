"""Subjects that are named only inside their rows' ids, as `P01` is in `P01_V1` and `P01_V2`."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fanfold.pipeline.phrases import counted
from fanfold.pipeline.reading.columns import Column, as_labels
from fanfold.pipeline.reading.names import quoted
from fanfold.pipeline.reading.subjects import (
    Codes,
    are_alike,
    are_sized_like_subjects,
    split_pair,
)
from fanfold.pipeline.study import Study

_UNIT = "h|hr|d|day|w|wk|week|m|mo|month|y|yr|year"
_VISIT = (
    rf"(v|visit|t|tp|time|timepoint|ses|session|wave|fu|followup|{_UNIT})\d+|\d+({_UNIT})s?|"
    "bl|baseline|screening|fu|followup|pre|post|before|after|left|right|tumou?r|normal|"
)
"""The last choice is empty: a first visit often has no mark."""
_FEWEST_VISITED = 5
_MOST_CUTS = 5


class Stems(NamedTuple):
    codes: Codes
    note: str


def shared_stems(study: Study, column: Column) -> Iterator[Stems]:
    """Each part of the ids that marks rows as one subject's, where they are not yet one group."""
    labels = as_labels(column)
    classes = len(study.outcome.classes) if study.outcome else 0
    for stems, rest in _cuts(pa.array(labels, pa.string())):
        codes, texts = pd.factorize(stems)
        rows, count = int((codes >= 0).sum()), len(texts)
        # Ids often start with their class, whose rows are alike without being one subject.
        if count < 2 * classes or (split := split_pair(study, codes)) is None:
            continue
        if (count >= _FEWEST_VISITED and _are_visits(rest[stems.duplicated(keep=False)])) or (
            are_sized_like_subjects(rows, count) and are_alike(study, column.name, codes, texts)
        ):
            pair = " and ".join(quoted(labels[row]) for row in split)
            yield Stems(
                codes,
                f"Rows whose {quoted(column.name)} share a part, as {pair} do, seem to be one "
                f"subject's and stay on one side of every split: {counted(rows, 'row')} in "
                f"{counted(count, 'group')}. If they are independent, set data.group = false.",
            )


def _cuts(ids: pa.Array) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Stems and what is left: the ids without their first part, then ever more of their start.

    A part ends at a separator, or where a letter follows a digit. A UUID or a hash has none.
    """
    if pc.all(pc.match_substring_regex(ids, "^[-0-9a-fA-F]{32,}$")).as_py():
        return
    spaced = pc.replace_substring_regex(pc.utf8_lower(ids), r"(\d)([a-z])", r"\1_\2")
    parts = pc.split_pattern_regex(spaced, "[-_./:# ]+", max_splits=_MOST_CUTS)
    for count in range(1, pc.max(pc.list_value_length(parts)).as_py() or 0):
        sides = pc.list_slice(parts, 0, count), pc.list_slice(parts, count)
        start, end = (pc.binary_join(side, "_").to_pandas() for side in sides)
        if count == 1:
            yield end.where(end != "", start), start.where(end != "", "")
        if start.is_unique:
            return
        yield start, end


def _are_visits(rest: pd.Series) -> bool:
    """Of the rows that share a stem. Visits recur, where the numbers of mice (`M12`) do not."""
    counts = rest.value_counts()
    if len(counts) > max(3, counts.sum() / 2):
        return False
    visits = counts.index.str.replace("_", "").str.fullmatch(_VISIT)
    return bool(counts[visits].sum() >= 0.9 * counts.sum())

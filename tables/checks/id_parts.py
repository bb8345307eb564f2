"""Ids cut into a stem, which may name a subject, and a rest, which may name a visit."""

from collections.abc import Iterator
from itertools import takewhile

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_UNIT = "hr|hour|day|wk|week|mo|month|yr|year"
VISIT = (
    rf"v\d\d?|(?:visit|tp|time|timepoint|ses|session|wave|fu|followup|{_UNIT})_?\d+|"
    rf"\d+_(?:{_UNIT})s?|c\d+_d\d+|bl|baseline|screening|fu|follow_?up|eot|before|after|"
    "(?:pre|post)(?:treatment|op|tx|dose)?|left|right|od|os|"
    r"(?:cell|patch|tile|slice|spot|roi|frame|image|img|scan|epoch|segment|beat)_?\d+"
)
MAYBE_VISIT = rf"{VISIT}|(?:[dhmrtvwy]|rep|replicate|run)_?\d+|\d+_[abdhmwy]|[lnrt]|tumou?r|normal"
"""`M3` is the third month or the third mouse, and `rep2` the same animal or another."""
_MOST_CUTS = 5


def cuts(ids: pd.Series) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Ever longer stems, while any repeats. A UUID or a hash has none.

    A part ends at a separator, or where a letter follows a digit. Parts are joined by `_`.
    """
    if ids.dropna().str.fullmatch("[-0-9a-fA-F]{32,}").all():
        return
    parted = ids.str.lower().str.replace(r"(\d)([a-z])", r"\1_\2", regex=True)
    parted = parted.str.replace(r"[-–_./\\:# ]+", "_", regex=True).str.strip("_")
    parted = parted.where(parted != "")
    if not parted.str.contains("_", regex=False).any():
        return
    parts = pc.split_pattern(pa.array(_subject_first(parted)), "_", max_splits=_MOST_CUTS)
    for count in range(1, pc.max(pc.list_value_length(parts)).as_py()):
        sides = pc.list_slice(parts, 0, count), pc.list_slice(parts, count)
        stems, rest = (
            pc.binary_join(side, pa.scalar("_", side.type.value_type)).to_pandas() for side in sides
        )
        stems = stems.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)
        if stems.dropna().is_unique:
            return
        yield stems, rest


def _subject_first(ids: pd.Series) -> pd.Series:
    """Without a start that all share or a sample's own number, and with a leading visit last."""
    ends = zip(ids.min().split("_")[:-1], ids.max().split("_")[:-1], strict=False)
    start = "".join(f"{part}_" for part, _ in takewhile(lambda pair: pair[0] == pair[1], ends))
    ids = ids.str.removeprefix(start)
    first = ids.str.replace("_.*", "", regex=True).dropna()
    others = ids.str.replace("^[^_]*_", "", regex=True)
    if first.is_unique and others.dropna().is_unique:
        return others
    if first.nunique() < others.nunique() and first.str.fullmatch(MAYBE_VISIT).all():
        return others + "_" + first
    return ids

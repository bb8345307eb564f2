"""A first look at a table, and what its columns probably are. Only `fanfold init` guesses."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fanfold.tables import limits
from fanfold.tables.checks.end_points import names_event, names_follow_up, names_status
from fanfold.tables.checksums import require_file
from fanfold.tables.formats.cells import Cells, stacked
from fanfold.tables.formats.choice import open_table
from fanfold.tables.formats.opened import Request
from fanfold.tables.joins.staged import no_rows
from fanfold.tables.names import ROW_NAMES, folded, words_of
from fanfold.tables.settings import Data
from fanfold.tables.types.classes import customary_positive
from fanfold.tables.types.columns import Column
from fanfold.tables.types.missing_codes import may_hold_codes, suspected_codes
from fanfold.tables.types.name_hints import names_subjects
from fanfold.tables.types.outcome import are_classes
from fanfold.tables.types.recognition import ColumnType, is_bookkeeping, type_of

_OUTCOME = re.compile(
    "outcome|target|label|class|y|response|responder|diagnosis|dx|disease|death|died|event|"
    "case|condition|phenotype|subtype|status|labels|celltype|(sample)?group|relapse"
)
_NO_OUTCOME = re.compile("sex|gender|site|centre|center|batch|split|fold|psu|stratum")
_SPLIT = re.compile("split")
_HORIZON = re.compile(r"\d+ ?_?(y|yr|years?|m|mo|months?|d|days?)(_|$)", re.IGNORECASE)
_NARROW = 30
_SYNONYMS = {
    "coordinates": ("lon|long|longitude|lng|easting|x", "lat|latitude|northing|y"),
    "location": ("region", "division", "country", "state|province", "district|county", "location"),
    "positive": ("positive|positives|pos|inf|infected|cases",),
    "tested": ("tested|exam|examined|n",),
    "population": ("population|pop",),
    "deaths": ("deaths|death",),
    "year": ("year",),
    "age": ("age",),
    "sex": ("sex|gender",),
    # A column that is called just `weight` is a body's.
    "weight": (r"(survey|sample|sampling|exam|design|p)(weight|wt|wgt)|wtmec\d+yr",),
}


@dataclass(frozen=True)
class ColumnPreview:
    """A column, as the table's first rows show it."""

    name: str
    type: ColumnType
    observed: int
    distinct: int
    suspects: Sequence[float]
    continuous: bool
    """As an outcome, it would not be read as classes."""
    words: Sequence[str]
    annotation: bool
    """It describes the samples of a matrix."""
    bookkeeping: bool


def preview(table: Path) -> list[ColumnPreview]:
    require_file(table, "fanfold init")
    blocks: list[Cells] = []
    with open_table(table, Request(table.name, Data(path=table))) as source:
        for make in source.pieces:
            if piece := make():
                blocks.append(piece.cells(range(len(source.names)), ()))
            if sum(block.numbers.size for block in blocks) >= limits.PIECE_CELLS:
                break
    if not blocks:
        raise no_rows(table.name)
    cells = stacked(blocks)
    annotations = set(source.annotations)
    return [
        _of_column(
            Column(name, cells.numbers[n], cells.words.get(n), lambda *_: table.name),
            name in annotations,
        )
        for n, name in enumerate(source.names)
    ]


def _of_column(column: Column, annotation: bool) -> ColumnPreview:
    numbers, counts = column.distinct_numbers
    distinct = len(numbers) + len(set(map(folded, column.words.texts)))
    kind = type_of(column)
    continuous = kind is ColumnType.NUMERIC and not are_classes(np.repeat(numbers, counts))
    return ColumnPreview(
        column.name,
        kind,
        column.observed,
        distinct,
        suspected_codes(column.numbers)
        if len(numbers) and may_hold_codes(*numbers[[0, -1]])
        else (),
        continuous,
        column.words.texts,
        annotation,
        is_bookkeeping(column),
    )


def guess_id(columns: Sequence[ColumnPreview]) -> str | None:
    unique = [
        c.name for c in columns if c.type is ColumnType.IDENTIFIER and c.distinct == c.observed
    ]
    named = [name for name in unique if name != ROW_NAMES]
    return next(filter(names_subjects, named), named[0] if named else None)


def guess_group(columns: Sequence[ColumnPreview]) -> str | None:
    repeated = (c for c in columns if c.type is ColumnType.IDENTIFIER and c.distinct < c.observed)
    return next((column.name for column in repeated if names_subjects(column.name)), None)


def likely_outcomes(columns: Sequence[ColumnPreview], need_classes: bool) -> list[ColumnPreview]:
    """Best first: by name, then columns of a few classes, then the last of a narrow table."""
    usable = [
        c
        for c in columns
        if c.type in (ColumnType.NUMERIC, ColumnType.CATEGORICAL) and c.distinct > 1
    ]
    usable = [c for c in usable if not c.bookkeeping]
    usable = [c for c in usable if c.annotation] or usable
    named = [c for c in usable if _is_named(c.name, _OUTCOME)]
    ends = [c for c in (*usable[:3], *usable[:2:-1]) if not _has_word(c.name, _NO_OUTCOME)]
    few = [c for c in ends if c.distinct <= 5]
    hinted = [
        c for c in (*few, *(c for c in usable if c.annotation)) if _has_word(c.name, _OUTCOME)
    ]
    last = usable[-1:] if len(usable) <= _NARROW else []
    ranked = {c.name: c for c in (*hinted, *named, *few, *last)}.values()
    return [column for column in ranked if not (need_classes and column.continuous)]


def guess_positive(outcome: ColumnPreview) -> str | None:
    """The class that the reader would take, written out so that the user sees it."""
    labels = outcome.words
    positive = customary_positive(labels) if outcome.distinct == 2 == len(labels) else None
    return None if positive is None else labels[positive]


def has_fixed_horizon(outcome: str) -> bool:
    """`death_2y` is derived from a follow-up time, and is not the status at that time."""
    return names_event(outcome) and bool(_HORIZON.search(outcome))


def guess_drop(columns: Sequence[ColumnPreview], outcome: str, timed: bool) -> list[str]:
    """An earlier study's split, and the follow-up of an event, unless it is to be `timed` by it."""
    follows = names_event(outcome) and not timed
    return [
        name
        for name in (column.name for column in columns if column.name != outcome)
        if _has_word(name, _SPLIT) or (follows and (names_follow_up(name) or names_status(name)))
    ]


def columns_for(
    key: str, columns: Sequence[ColumnPreview], taken: Collection[str]
) -> list[list[str]]:
    """For each column that the setting `key` takes, those whose names suggest it, best first."""
    names = sorted((column.name for column in columns if column.name not in taken), key=len)
    if key not in _SYNONYMS:
        return [[name] for name in names if sorted(words_of(name)) == sorted(words_of(key))][:1]
    patterns = map(re.compile, _SYNONYMS[key])
    found = [[n for n in names if _has_word(n, p) or _is_named(n, p)] for p in patterns]
    return [] if key == "coordinates" and not all(found) else list(filter(None, found))


def _is_named(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch("".join(words_of(name))))


def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, words_of(name)))

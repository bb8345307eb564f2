"""A first look at a table, and what its columns probably are. Only `fanfold init` guesses."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fanfold.tables import limits
from fanfold.tables.checksums import require_file
from fanfold.tables.formats.cells import Cells, stacked
from fanfold.tables.formats.choice import open_table
from fanfold.tables.joins.staged import no_rows
from fanfold.tables.names import ROW_NAMES, folded, words_of
from fanfold.tables.settings import Data
from fanfold.tables.types.columns import Column
from fanfold.tables.types.missing_codes import blank_null, has_null_genotype, suspected_codes
from fanfold.tables.types.outcome import are_classes
from fanfold.tables.types.recognition import ColumnType, names_subjects, type_of

_OUTCOME = re.compile(
    "outcome|target|label|class|y|response|responder|diagnosis|dx|disease|death|died|event|"
    "case|condition|phenotype|subtype|status"
)
_NO_OUTCOME = re.compile("sex|gender|site|centre|center|batch|split|fold|psu|stratum")
_SURVIVAL = re.compile("death|died|dead|event|status|surviv(al|ed)|mortality|relapse|recurrence")
_FOLLOW_UP = re.compile(
    "(fu|followup|surv|survival|os|dfs|pfs|rfs)(time|days|months|years|status|event)?|time|"
    "(vital)?status|event|death|died|censor(ed)?|(time|days)to(death|event)"
)
_SPLIT = re.compile("split")
_UNAFFECTED = re.compile("controls?|ctrl|normal|healthy|benign|neg(ative)?|alive|n|-")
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


def preview(table: Path) -> list[ColumnPreview]:
    require_file(table, "fanfold init")
    blocks: list[Cells] = []
    with open_table(table, table.name, Data(path=table)) as source:
        for make in source.pieces:
            if piece := make():
                blocks.append(piece.cells(range(len(source.names)), ()))
            if sum(block.numbers.size for block in blocks) >= limits.PIECE_CELLS:
                break
    if not blocks:
        raise no_rows(table.name)
    cells = stacked(blocks)
    blank_null(cells, lambda number: has_null_genotype(source.names[number], cells, number))
    return [
        _of_column(Column(name, cells.numbers[n], cells.words.get(n), lambda *_: table.name))
        for n, name in enumerate(source.names)
    ]


def _of_column(column: Column) -> ColumnPreview:
    numbers, counts = column.distinct_numbers
    distinct = len(numbers) + len(set(map(folded, column.words.texts)))
    kind = type_of(column)
    continuous = kind is ColumnType.NUMERIC and not are_classes(np.repeat(numbers, counts))
    return ColumnPreview(
        column.name,
        kind,
        column.observed,
        distinct,
        suspected_codes(numbers),
        continuous,
        column.words.texts,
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
    named = [c for c in usable if _is_named(c.name, _OUTCOME)]
    ends = [c for c in (*usable[:3], *usable[:2:-1]) if not _has_word(c.name, _NO_OUTCOME)]
    few = [c for c in ends if c.distinct <= 5]
    hinted = [c for c in few if _has_word(c.name, _OUTCOME)]
    last = usable[-1:] if len(usable) <= _NARROW else []
    ranked = {c.name: c for c in (*hinted, *named, *few, *last)}.values()
    return [column for column in ranked if not (need_classes and column.continuous)]


def guess_positive(outcome: ColumnPreview) -> str | None:
    """The class that stands against the controls, who may well be the rarer."""
    others = [word for word in outcome.words if not _UNAFFECTED.fullmatch(folded(word))]
    return others[0] if outcome.distinct == 2 == len(outcome.words) and len(others) == 1 else None


def guess_drop(columns: Sequence[ColumnPreview], outcome: str) -> list[str]:
    """The follow-up from which an outcome of survival is derived, and an earlier study's split."""
    survival = _has_word(outcome, _SURVIVAL)
    others = (column.name for column in columns if column.name != outcome)
    return [n for n in others if _has_word(n, _SPLIT) or (survival and _is_named(n, _FOLLOW_UP))]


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

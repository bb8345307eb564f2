"""Noticing a long table that the settings do not reshape."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fanfold.tables.checks.id_parts import MAYBE_VISIT
from fanfold.tables.joins.long_tables import LongTable, Rows, varies_within
from fanfold.tables.names import listed, quoted, words_of
from fanfold.tables.questions import Question, config_lines
from fanfold.tables.types.columns import Column
from fanfold.tables.types.name_hints import names_subjects
from fanfold.tables.types.recognition import ColumnType, type_of

_ASSAY = re.compile(
    "assay|analyte|gene|protein|peptide|metabolite|compound|probe|taxon|species|marker|biomarker|"
    "feature|variable|test|lbtest|lbtestcd|param|paramcd|parameter|item|measure|target"
)
_VALUE = re.compile("value|result|npx|aval|intensity|abundance|expression|concentration|counts?")
_OCCASION = re.compile("visit|time|timepoint|date|day|week|month|year|wave|session|event|period")
_REDCAP_KEYS = ("redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance")
_NARROW = 60
_WIDEST = 5000
_MOST_VALUE_COLUMNS = 2
_FEWEST_ASSAYS = 5


def long_table_question(table: LongTable) -> Question | None:
    data, names = table.data, table.file.positions
    subjects = [
        data.column("id"),
        data.column("group"),
        *filter(names_subjects, list(names)[:_NARROW]),
    ]
    id_name = next((name for name in subjects if name in names), None)
    if id_name is None or len(names) > _WIDEST:
        return None
    ids = table.codes(id_name)
    if not 0 < ids.max() + 1 <= len(ids) / 1.5:
        return None
    others = [name for name in names if name != id_name]
    found = _by_event(table, ids, others) or (
        len(names) <= _NARROW and _by_assay(table, ids, others)
    )
    if not found:
        return None
    seen, settings = found
    if id_name != data.column("id"):
        settings = {"id": id_name} | settings
    return Question(
        f"{table.file.title} seems to be a long table, with several rows for each "
        f"{quoted(id_name)}: {seen}",
        {
            f"To reshape it to one row for each {quoted(id_name)}": config_lines(**settings),
            "If each row is a case to predict": config_lines(names_from=False),
        },
    )


Found = tuple[str, dict[str, object]]
"""What shows that the table is long, and the settings that reshape it."""


def _by_event(table: LongTable, ids: Rows, names: Sequence[str]) -> Found | None:
    """The outcome is recorded at one event, and some predictors only at others."""
    if (outcome := table.data.column("outcome")) not in names:
        return None
    values = table.codes(outcome)
    known = values >= 0
    related = ~known & np.isin(ids, ids[known])
    if not related.any() or varies_within(ids, values).any():
        return None
    seen = {name: table.codes(name) >= 0 for name in names}
    elsewhere = [n for n in names if seen[n][related].any() and not seen[n][known].any()]
    keys = [name for name in _REDCAP_KEYS if name in names]
    keys = keys or _keys(table, ids, names[:_NARROW], _OCCASION)[:1]
    if not (lost := [name for name in elsewhere if name not in keys]) or not keys:
        return None
    return (
        f"{listed(lost)} have values only in its other rows than the one with {quoted(outcome)}, "
        "such as an earlier event's, and would be lost.",
        {"names_from": keys},
    )


def _by_assay(table: LongTable, ids: Rows, names: Sequence[str]) -> Found | None:
    """One column says what was measured, and hardly any but the result varies freely."""
    outcome = table.data.column("outcome")
    if outcome in names and varies_within(ids, table.codes(outcome)).any():
        return None
    for key in _keys(table, ids, names, _ASSAY):
        named, column, slots = _has_word(key, _ASSAY), table.column(key), table.codes(key)
        if _names_occasions(column) or not (named or len(column.words.texts) >= _FEWEST_ASSAYS):
            continue
        free = [
            table.column(name)
            for name in names
            if all(varies_within(sets, table.codes(name)).mean() > 0.3 for sets in (ids, slots))
        ]
        results = [column for column in free if type_of(column) is ColumnType.NUMERIC]
        both_named = named and any(_has_word(result.name, _VALUE) for result in results)
        if both_named or 0 < len(results) <= _MOST_VALUE_COLUMNS:
            result = max(results, key=lambda c: (_names_value(c.name), c.distinct)).name
            return (
                f"{quoted(key)} says which of {column.distinct:,} measurements {quoted(result)} "
                "holds. Read as it stands, they would all be one feature.",
                {"names_from": [key], "values_from": [result]},
            )
    return None


def _keys(table: LongTable, ids: Rows, names: Sequence[str], likely: re.Pattern[str]) -> list[str]:
    """Columns that tell an id's rows apart with values that ids share, `likely` names first."""
    keys = []
    for name in names:
        slots = table.codes(name)
        repeated = pd.Index(ids.astype(np.int64) * (slots.max() + 2) + slots).duplicated()
        full = (slots >= 0).all() and len(ids) >= 0.3 * (ids.max() + 1) * (slots.max() + 1)
        if full and repeated.mean() < 0.05:
            keys.append(name)
    return sorted(keys, key=lambda name: (not _has_word(name, likely), len(name)))


def _names_occasions(column: Column) -> bool:
    """The visits of a longitudinal study, which is analysed row by row."""
    texts = [re.sub(r"[\W_]+", "_", text.lower()) for text in column.words.texts]
    visits = sum(bool(re.fullmatch(MAYBE_VISIT, text)) for text in texts) > len(texts) / 2
    return visits or _has_word(column.name, _OCCASION) or type_of(column) is ColumnType.DATE


def _names_value(name: str) -> tuple[bool, bool]:
    return bool(_VALUE.fullmatch(name.lower())), _has_word(name, _VALUE)


def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, words_of(name)))

"""The pass over the columns: each is stored as a predictor, or is set aside with a reason."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.checks.cohorts import check_cohorts_agree
from fanfold.tables.checks.leaks import Giveaways, Recodings
from fanfold.tables.formats.spelling import BLANK_MARKS, is_placeholder_word, means_unknown
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.matrix import MatrixWriter
from fanfold.tables.names import folded, number_label, quoted
from fanfold.tables.study import OutcomeColumn
from fanfold.tables.types.columns import Column, as_categories, as_numbers
from fanfold.tables.types.missing_codes import HIGH_CODES, may_hold_codes, suspected_codes
from fanfold.tables.types.recognition import (
    UNREPEATED,
    ColumnType,
    code_reason,
    is_bookkeeping,
    type_of,
    type_of_declared,
)
from fanfold.tables.types.summaries import ColumnSummary, summaries

DROPPED = "listed in data.drop"
ANNOTATION = "an annotation of the samples"
RECODING = "a recoding of the outcome"
PREDICTOR_TYPES = (ColumnType.NUMERIC, ColumnType.CATEGORICAL)
_MOST_SERIALS = 5
_CODE_LABELS = {
    number_label(float(code)) for high in HIGH_CODES if high > 9 for code in (high, -high)
}
_UNSEEN = ColumnSummary()


@dataclass(slots=True, eq=False)
class InputColumn:
    """An input column, and what became of it."""

    name: str
    """As a feature: unique among all tables."""
    view: AlignedTable
    column: str
    """As its file has it."""
    type: ColumnType = ColumnType.NUMERIC
    summary: ColumnSummary = _UNSEEN
    levels: tuple[str, ...] = ()
    reason: str = ""
    """Why it is no predictor. Empty for a predictor."""
    covariate: bool = False
    counts: bool = False
    copy_of: str | None = None
    suspects: Sequence[str] = ()
    """Values that were kept, and look like codes for a missing value."""
    blanked: Sequence[str] = ()
    """Words that were read as missing."""
    respelled: Sequence[str] = ()
    """Words that were read as a category which is usually typed in another way."""
    rises: bool = False
    """Its whole numbers rise from each row to the next."""
    giveaway: str = ""
    """How it settles the class, if it does."""
    slot: int | None = None
    """Its place in the store."""

    def is_listed(self, setting: str) -> bool:
        return self.view.is_listed(self.column, setting)


class Screening:
    def __init__(self, rows: int, outcomes: Sequence[OutcomeColumn], writer: MatrixWriter) -> None:
        """`outcomes` are the outcome as it is analysed, and its other forms."""
        self.writer = writer
        self.recodings = [Recodings(outcome) for outcome in outcomes]
        self.giveaways = Giveaways(outcomes[0]) if outcomes else None
        self.slots: dict[tuple[bytes, tuple[str, ...]], int] = {}
        self.fingerprints = np.zeros(rows, dtype=np.uint64)
        """Equal for rows that agree in every predictor."""

    def examine(
        self, view: AlignedTable, entries: Sequence[InputColumn], note: Callable[[str], None]
    ) -> None:
        """Read a table's columns, a batch at a time, and store those that can be predictors.

        Categories that include `-` or `null` wait until all numeric columns have been read, since
        those show whether the table uses that word for a missing value.
        """
        waiting = []
        for start in range(0, len(entries), view.batch):
            waiting += self._examine(view, entries[start : start + view.batch], None)
            note(f"Checking the columns of {view.title}: {start:,} of {len(entries):,}")
        blanks = {word for e in entries if e.type is ColumnType.NUMERIC for word in e.blanked}
        for start in range(0, len(waiting), view.batch):
            self._examine(view, waiting[start : start + view.batch], blanks)

    def _examine(
        self, view: AlignedTable, entries: Sequence[InputColumn], blanks: set[str] | None
    ) -> list[InputColumn]:
        cells = view.read([entry.column for entry in entries])
        numbers, waiting = cells.numbers, {}
        infinite = np.count_nonzero(np.isinf(numbers), axis=1)
        for number, entry in enumerate(entries):
            column = view.column_of(cells, number, entry.column)
            _recognise(entry, column)
            if blanks is None and _has_mark(entry, column):
                waiting[number] = entry
            elif (
                column.text is not None or entry.type is not ColumnType.NUMERIC or infinite[number]
            ):
                numbers[number] = _coded(entry, column, blanks or set())
        # Equal values must have equal bytes: NaN has many patterns, and zero has two.
        numbers += 0.0
        numbers[np.isnan(numbers)] = np.nan

        recoded = np.zeros(len(entries), dtype=bool)
        for finder in self.recodings:
            recoded |= finder.among(numbers)
        measured = summaries(numbers)
        if self.giveaways:
            few = [
                bool(e.levels) or s.distinct == 2 for e, s in zip(entries, measured, strict=True)
            ]
            for entry, how in zip(entries, self.giveaways.among(numbers, few), strict=True):
                entry.giveaway = how
        salts = {}
        for number, entry in enumerate(entries):
            if number not in waiting:
                entry.summary, values = measured[number], numbers[number]
                entry.reason = entry.reason or _reason(
                    entry, values, recoded[number], number in cells.padded
                )
                if entry.reason in ("", UNREPEATED) and (salt := self._store(entry, values)):
                    salts[number] = salt
        self.fingerprints += _row_hashes(numbers[list(salts)], list(salts.values()))
        return list(waiting.values())

    def _store(self, entry: InputColumn, values: NDArray[np.float64]) -> int:
        """Returns a hash of the column, if it is a predictor and the first with its values."""
        summary, digest = entry.summary, hashlib.sha256(values.data).digest()
        key = (digest, tuple(map(folded, entry.levels)))
        if first := key not in self.slots:
            small = summary.whole and max(-summary.minimum, summary.maximum) <= 127
            self.slots[key] = self.writer.write(values, small)
        entry.slot = self.slots[key]
        entry.suspects = _suspects(entry, values)
        if summary.whole and summary.distinct == len(values) >= 12 and not entry.levels:
            entry.rises = bool((np.diff(values) > 0).all())
        return int.from_bytes(digest[:8]) if first and not entry.reason else 0


def settle(entries: Sequence[InputColumn]) -> None:
    """Decide what can be decided only when every column has been seen."""
    serials = [entry for entry in entries if entry.reason == UNREPEATED]
    # No table has this many serial numbers: they are ranks.
    for entry in serials if len(serials) > _MOST_SERIALS else ():
        entry.reason = ""
    sharing = defaultdict(list)
    for entry in entries:
        if not entry.reason:
            sharing[entry.slot].append(entry)
    for copies in (copies for copies in sharing.values() if len(copies) > 1):
        kept = min(copies, key=lambda e: (not e.covariate, bool(e.view.key), e.name))
        for entry in copies:
            if entry is not kept:
                entry.reason, entry.copy_of = f"copy of {kept.name}", kept.name


def _recognise(entry: InputColumn, column: Column) -> None:
    if entry.is_listed("numeric"):
        entry.type = ColumnType.NUMERIC
    elif entry.is_listed("categorical"):
        entry.type = ColumnType.CATEGORICAL
    elif entry.column in entry.view.dates:
        entry.type = ColumnType.DATE
    else:
        entry.type = type_of_declared(column) if column.declared else type_of(column)
        if not (entry.reason or entry.covariate):
            if entry.column in entry.view.annotations:
                entry.reason = ANNOTATION
            elif is_bookkeeping(column):
                entry.reason = "bookkeeping of the software that made the file"


def _has_mark(entry: InputColumn, column: Column) -> bool:
    used = entry.type is ColumnType.CATEGORICAL and not entry.reason
    return used and any(folded(text) in BLANK_MARKS for text in column.words.texts)


def _coded(entry: InputColumn, column: Column, blanks: set[str]) -> NDArray[np.float64]:
    """The column as numbers. Of one that is no predictor, they only tell the values apart."""
    words = column.words
    if entry.reason or entry.type not in PREDICTOR_TYPES:
        offset = np.abs(column.distinct_numbers[0]).max(initial=0) + 1
        codes = [
            np.nan if is_placeholder_word(t) else offset + n for n, t in enumerate(words.texts)
        ]
        return np.where(words.codes < 0, column.numbers, words.by_row(codes, np.nan))
    if not entry.is_listed("categorical"):
        check_cohorts_agree(entry.view, column, "list it in data.categorical or data.drop")
    if entry.type is ColumnType.NUMERIC:
        remedy = " If the column holds no numbers, use data.categorical or data.drop."
        values = as_numbers(column, remedy)
    else:
        values, entry.levels = as_categories(column, blanks)
        if len(entry.levels) > limits.CATEGORIES:
            raise InputError(
                f"{entry.view.title}, column {quoted(entry.column)} has {len(entry.levels):,} "
                f"categories, and the limit is {limits.CATEGORIES:,}. Join some, or use data.drop."
            )
    entry.blanked = column.words_in(np.isnan(values))
    if entry.levels:
        written = {*entry.levels, *entry.blanked}
        entry.respelled = [text for text in words.texts if " ".join(text.split()) not in written]
    return values


def _reason(entry: InputColumn, values: NDArray[np.float64], recoded: bool, padded: bool) -> str:
    if entry.summary.distinct < 2:
        return "constant" if entry.summary.distinct else "empty"
    if entry.type not in PREDICTOR_TYPES:
        return entry.type.value
    if recoded:
        return RECODING
    measured = entry.covariate or entry.is_listed("numeric")
    if entry.summary.whole and entry.type is ColumnType.NUMERIC and not measured:
        return code_reason(entry.column, values, entry.summary, padded)
    return ""


def _suspects(entry: InputColumn, values: NDArray[np.float64]) -> list[str]:
    if entry.levels:
        return [
            level
            for level in entry.levels
            if level in _CODE_LABELS or means_unknown(level) or level.lower() == "null"
        ]
    codes = [code for code in entry.view.unknown_codes.get(entry.column, ()) if code in values]
    if may_hold_codes(entry.summary.minimum, entry.summary.maximum):
        codes += suspected_codes(values)
    return [number_label(code) for code in sorted(set(codes))] if codes else []


def _row_hashes(numbers: NDArray[np.float64], salts: list[int]) -> NDArray[np.uint64]:
    """Of columns × rows, which it overwrites. The sum does not depend on the columns' order."""
    bits = numbers.view(np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= (np.array(salts, np.uint64) | np.uint64(1))[:, None]
    bits ^= bits >> np.uint64(29)
    return bits.sum(axis=0, dtype=np.uint64)

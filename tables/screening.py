"""The pass over the columns: each becomes a feature in the store, or is set aside with a reason."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables import limits
from fanfold.tables.checks.cohorts import check_cohorts_agree
from fanfold.tables.checks.leaks import Giveaways, Recodings
from fanfold.tables.formats.spelling import MISSING_AMONG_NUMBERS
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.names import folded, number_label, quoted
from fanfold.tables.study import OutcomeColumn
from fanfold.tables.types.columns import Column, as_categories, as_numbers
from fanfold.tables.types.missing_codes import USUAL_CODES, suspected_codes
from fanfold.tables.types.recognition import ColumnType, may_name_serials, type_of, type_of_declared
from fanfold.tables.types.summaries import ColumnSummary, summaries

DROPPED = "listed in data.drop"
_UNREPEATED = "identifier: whole numbers that never repeat"
_MOST_SERIALS = 5
_YEAR_2000, _YEAR_2040 = 36_526, 51_136
"""As a spreadsheet counts days. Hardly any measurement keeps within so narrow a range."""
_USUAL_LABELS = {number_label(code) for code in USUAL_CODES if not -9 < code <= 9}


@dataclass(slots=True, eq=False)
class InputColumn:
    """An input column, and what became of it."""

    name: str
    """As a feature: unique among all tables."""
    view: AlignedTable
    column: str
    """As its file has it."""
    type: ColumnType = ColumnType.NUMERIC
    summary: ColumnSummary | None = None
    levels: tuple[str, ...] = ()
    reason: str = ""
    """Why it is no feature. Empty for a feature."""
    copy_of: str | None = None
    suspects: Sequence[str] = ()
    giveaway: str = ""
    """How it settles the class, if it does."""
    slot: int = -1
    """Its place in the store."""

    def is_listed(self, setting: str) -> bool:
        return self.view.is_listed(self.column, setting)


@dataclass
class Screening:
    rows: int
    outcomes: Sequence[OutcomeColumn]
    """The outcome as it is analysed, and as the file has it."""
    write: Callable[[memoryview], object]
    slots: dict[tuple[bytes, tuple[str, ...]], int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.recodings = [Recodings(outcome) for outcome in self.outcomes]
        self.giveaways = Giveaways(self.outcomes[0]) if self.outcomes else None
        self.fingerprints = np.zeros(self.rows, dtype=np.uint64)
        """Equal for rows that agree in every feature."""

    def examine(self, view: AlignedTable, entries: Sequence[InputColumn]) -> None:
        """Read one batch of a table's columns, and store those that can be features."""
        cells = view.read([entry.column for entry in entries])
        numbers = cells.numbers
        infinite = np.count_nonzero(np.isinf(numbers), axis=1)
        for number, entry in enumerate(entries):
            column = view.column_of(cells, number, entry.column)
            entry.type = _type(entry, column)
            if column.text is not None or entry.type is not ColumnType.NUMERIC or infinite[number]:
                numbers[number] = _coded(entry, column)
        # Equal values must have equal bytes: NaN has many patterns, and zero has two.
        numbers += 0.0
        numbers[np.isnan(numbers)] = np.nan

        recoded = np.any([finder.among(numbers) for finder in self.recodings], axis=0)
        measured = summaries(numbers)
        if self.giveaways:
            coded = [
                bool(e.levels) or p.distinct == 2 for e, p in zip(entries, measured, strict=True)
            ]
            for entry, how in zip(entries, self.giveaways.among(numbers, coded), strict=True):
                entry.giveaway = how
        for number, (entry, summary) in enumerate(zip(entries, measured, strict=True)):
            entry.summary = summary
            entry.reason = entry.reason or _uninformative(entry, summary)
            if not entry.reason and self.outcomes and recoded[number]:
                entry.reason = "a recoding of the outcome"
            if (
                not entry.reason
                and entry.type is ColumnType.NUMERIC
                and not entry.is_listed("numeric")
            ):
                entry.reason = _numeric_code(
                    entry.column, numbers[number], summary, number in cells.padded
                )
            if entry.reason in ("", _UNREPEATED):
                self._store(entry, summary, numbers[number])

    def _store(
        self, entry: InputColumn, summary: ColumnSummary, values: NDArray[np.float64]
    ) -> None:
        key = (hashlib.sha256(values.data).digest(), tuple(map(folded, entry.levels)))
        if key not in self.slots:
            self.slots[key] = len(self.slots)
            self.write(values.data)
            if not entry.reason:
                self.fingerprints += _mixed(values, zlib.crc32(key[0]))
        entry.slot = self.slots[key]
        if entry.levels:
            entry.suspects = [level for level in entry.levels if _reads_as_missing(level)]
        elif summary.minimum in USUAL_CODES or summary.maximum in USUAL_CODES:
            entry.suspects = [number_label(code) for code in suspected_codes(values)]


def settle(entries: Sequence[InputColumn]) -> None:
    """Decide what can be decided only when every column has been seen."""
    serials = [entry for entry in entries if entry.reason == _UNREPEATED]
    # No table has this many serial numbers: they are ranks.
    for entry in serials if len(serials) > _MOST_SERIALS else ():
        entry.reason = ""
    sharing = defaultdict(list)
    for entry in entries:
        if not entry.reason:
            sharing[entry.slot].append(entry)
    for copies in sharing.values():
        kept = min(copies, key=lambda entry: (bool(entry.view.key), entry.name))
        for entry in copies:
            if entry is not kept:
                entry.reason, entry.copy_of = f"copy of {kept.name}", kept.name


def _type(entry: InputColumn, column: Column) -> ColumnType:
    if entry.is_listed("numeric"):
        return ColumnType.NUMERIC
    if entry.is_listed("categorical"):
        return ColumnType.CATEGORICAL
    return type_of_declared(column) if column.declared else type_of(column)


def _coded(entry: InputColumn, column: Column) -> NDArray[np.float64]:
    """The column as numbers. Of one that is no feature, they only tell the values apart."""
    if entry.reason or entry.type not in (ColumnType.NUMERIC, ColumnType.CATEGORICAL):
        offset = np.abs(column.distinct_numbers[0]).max(initial=0) + 1
        return np.where(column.words.codes < 0, column.numbers, offset + column.words.codes)
    if not entry.is_listed("categorical"):
        check_cohorts_agree(entry.view, column, "list it in data.categorical or data.drop")
    if entry.type is ColumnType.NUMERIC:
        return as_numbers(
            column, " If the column holds no numbers, use data.categorical or data.drop."
        )
    codes, entry.levels = as_categories(column)
    if len(entry.levels) > limits.CATEGORIES:
        raise InputError(
            f"{entry.view.title}, column {quoted(entry.column)} has {len(entry.levels):,} "
            f"categories, and the limit is {limits.CATEGORIES:,}. Join some, or use data.drop."
        )
    return codes


def _uninformative(entry: InputColumn, summary: ColumnSummary) -> str:
    if summary.distinct < 2:
        return "constant" if summary.distinct else "empty"
    return "" if entry.type in (ColumnType.NUMERIC, ColumnType.CATEGORICAL) else entry.type.value


def _numeric_code(
    name: str, values: NDArray[np.float64], summary: ColumnSummary, padded: bool
) -> str:
    """Why whole numbers under an ordinary name are an identifier or a date, if they are."""
    if not summary.whole:
        return ""
    if padded and summary.distinct > 31:
        return "identifier: numbers with leading zeros"
    # A time of day may follow the date, as six more digits.
    clock = 1_000_000 if summary.minimum > 1e13 else 1
    if summary.minimum >= 1900_01_01 * clock and summary.maximum // clock <= 2100_12_31:
        months, days = np.divmod(values[~np.isnan(values)] // clock % 10_000, 100)
        if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            return ColumnType.DATE.value
    if summary.observed >= 30 and _YEAR_2000 <= summary.minimum <= summary.maximum < _YEAR_2040:
        return ColumnType.DATE.value
    count, span = summary.observed, summary.maximum - summary.minimum + 1
    if summary.distinct < count or count < 8:
        return ""
    digits = {len(f"{end:.0f}") for end in (summary.minimum, summary.maximum)}
    if len(digits) == 1 and min(digits) >= 5 and may_name_serials(name):
        return ColumnType.IDENTIFIER.value
    steps = np.diff(values[~np.isnan(values)])
    if count >= 12 and (steps > 0).all():
        return "identifier: whole numbers that rise with the row"
    # Measurements in so narrow a span would have repeated about count² / (2 span) times.
    return _UNREPEATED if span == count or count**2 > 24 * span else ""


def _reads_as_missing(level: str) -> bool:
    key = folded(level)
    words = {"refused", "don'tknow", "dontknow", "notrecorded", "notdone", "unk", "./."}
    return key in (MISSING_AMONG_NUMBERS - {"-"}) | words or key in _USUAL_LABELS


def _mixed(values: NDArray[np.float64], salt: int) -> NDArray[np.uint64]:
    """A hash of each value, in the manner of SplitMix64."""
    bits = values.view(np.uint64) + np.uint64(salt)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(30)
        bits *= np.uint64(multiplier)
    return bits

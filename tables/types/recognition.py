"""What a column is, from its name and its text: a measurement, categories, or no predictor."""

import re
from collections.abc import Mapping
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from fanfold.tables.formats.spelling import TRUTH, is_number, is_placeholder_word
from fanfold.tables.names import folded, words_of
from fanfold.tables.types.columns import DURATION, KEY_VALUE, Column, spelled_numbers
from fanfold.tables.types.name_hints import (
    DATE_WORDS,
    NOTE_WORDS,
    OCCASION,
    codes_subjects,
    may_name_serials,
    names_codes,
    names_subjects,
)
from fanfold.tables.types.summaries import ColumnSummary


class ColumnType(Enum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    IDENTIFIER = "identifier"
    DATE = "date or time"
    FREE_TEXT = "free text"
    MIXED_KEYS = "key: value text with several keys"


UNREPEATED = "identifier: whole numbers that never repeat"


_SHORT_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
_MONTH = rf"{_SHORT_MONTH}[a-z]*\.?"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DAY = r"\d\d?(st|nd|rd|th)?"
_DATE = re.compile(
    rf"({_WEEKDAY})?("
    r"(\d{4}(?P<a>[-/.] ?)\d\d?(?P=a)\d\d?|\d\d?(?P<b>[-/.] ?)\d\d?(?P=b)(\d{4}|\d\d))([ t].*)?|"
    rf"({_DAY}[-/. ]*)?{_MONTH}[-/ ]*({_DAY},? )?(\d{{4}}|\d\d)([ :].*)?|"
    # Without a year, a longer word is more likely a coded category, such as 1-Married.
    rf"\d\d?-{_SHORT_MONTH}|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|\d{{4}}[年년] ?\d\d?[月월].*|"
    r"\d\d?\.? (de )?[^\W\d]{3,10}\.? (de )?(19|20)\d\d|"
    r"(19|20)\d\d[-/][01]\d|[01]?\d/(19|20)\d\d|\d+ days? \d\d?:\d\d.*|\d\d?(:\d\d){1,2} ?[ap]m)",
    re.IGNORECASE,
)
_BOOKKEEPING = re.compile(
    r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|"  # HTSeq, STAR
    r"(REV|CON)__.*|"  # MaxQuant's decoys and contaminants
    r"diagnostics_(Versions|Configuration|Image|Mask).*|"  # PyRadiomics
    r"redcap_\w+|"
    r"(QC|Assay)[ _]Warning|RowCheck|\w*NormScale\w*"  # Olink, SomaScan
)
_NEAR_NUMBER = re.compile(
    r"[<>≤≥~=$€£(' ]*[-+−]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?[-)*+]?( ?[%°a-zµμ][a-zµμ/²³]{0,7}\d?)?|"
    r"[-+]?inf(inity)?",
    re.IGNORECASE,
)
_MOST_CATEGORIES = 100
_FEW = 12


def type_of(column: Column) -> ColumnType:
    """NUMERIC for a column of numbers with stray text in it too, which must then be corrected."""
    if column.text is None or not column.words.texts:
        return _type_of_numbers(column)
    words = column.words
    # A column of identifiers has a million words, and a few thousand of them show what it is.
    step = 1 + len(words.texts) // 2000
    sample = dict(zip(words.texts[::step], (words.counts[::step] * step).tolist(), strict=True))
    numbers, counts = column.distinct_numbers
    real = {text: n for text, n in sample.items() if not is_placeholder_word(text)}
    if not real and len(numbers):
        return _type_of_numbers(column)
    cells = counts.sum() + sum(real.values())
    if sum(n for text, n in real.items() if _DATE.fullmatch(text)) > cells / 2:
        return ColumnType.DATE
    if (
        real
        and not len(numbers)
        and ":" in next(iter(real))
        and (found := _type_with_colons(column.name, real))
    ):
        return found
    distinct = len(numbers) + step * len({folded(text) for text in sample})
    if _type_by_name(column.name, distinct, cells) is ColumnType.IDENTIFIER and _are_whole(numbers):
        return ColumnType.IDENTIFIER
    if holds_numbers(column):
        return ColumnType.NUMERIC
    crowded = _are_too_many(distinct, cells)
    prose = sum(len(text.split()) for text in sample) >= 3 * len(sample)
    if NOTE_WORDS & set(words_of(column.name)[-1:]) or (crowded and prose):
        return ColumnType.FREE_TEXT
    return ColumnType.IDENTIFIER if crowded else ColumnType.CATEGORICAL


def _type_with_colons(name: str, counts: Mapping[str, int]) -> ColumnType | None:
    texts = list(counts)
    if all(map(DURATION.fullmatch, texts)):
        if DATE_WORDS & {*words_of(name)}:
            return ColumnType.DATE
        # Titres all start with 1, as 1:40 does, and most HLA alleles end much as 02:01 does.
        titres = all(text.startswith("1:") and text.endswith("0") for text in texts)
        alleles = all(re.fullmatch(r"\d\d(:\d\d)+", text) for text in texts) and (
            sum(n for text, n in counts.items() if "01" <= text[-2:] <= "09")
            > sum(counts.values()) / 2
        )
        return ColumnType.CATEGORICAL if titres or alleles else ColumnType.NUMERIC
    if not all(map(KEY_VALUE.fullmatch, texts)):
        return None
    if spelled_numbers(texts) is not None:
        return ColumnType.NUMERIC
    # Labels such as `A: mild` and `B: severe` have one value for each key.
    keys = {text.partition(": ")[0] for text in texts}
    return ColumnType.MIXED_KEYS if 1 < len(keys) < len(texts) else None


def is_bookkeeping(column: Column) -> bool:
    """Totals, decoys and checks that an instrument's software writes among the measurements."""
    return bool(_BOOKKEEPING.fullmatch(column.name)) or is_form_status(column)


def is_form_status(column: Column) -> bool:
    """REDCap's `FORM_complete`: 0 or Incomplete, 1 or Unverified, 2 or Complete."""
    if not column.name.endswith("_complete"):
        return False
    values = {*column.distinct_numbers[0].tolist(), *column.words.texts}
    return values <= {0, 1, 2, "Incomplete", "Unverified", "Complete"} and bool(
        values & {2, "Complete"}
    )


def could_be_day_counts(summary: ColumnSummary) -> bool:
    """Whole numbers that a spreadsheet would show as dates from 2000 to 2039."""
    return summary.whole and 36_526 <= summary.minimum <= summary.maximum < 51_136


def code_reason(
    name: str, values: NDArray[np.float64], summary: ColumnSummary, padded: bool
) -> str:
    """Why whole numbers under an ordinary name are an identifier or a date, if they are."""
    # A time of day may follow the date, as six more digits.
    clock = 1_000_000 if summary.minimum > 1e13 else 1
    if summary.minimum >= 1900_01_01 * clock and summary.maximum // clock <= 2100_12_31:
        months, days = np.divmod(values[~np.isnan(values)] // clock % 10_000, 100)
        if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            return ColumnType.DATE.value
    if could_be_day_counts(summary) and OCCASION.search(name):
        return ColumnType.DATE.value
    count, span = summary.observed, summary.maximum - summary.minimum + 1
    if summary.distinct < count or count < 8:
        return ""
    digits = {len(f"{end:.0f}") for end in (summary.minimum, summary.maximum)}
    if len(digits) == 1 and min(digits) >= 5 and may_name_serials(name):
        return ColumnType.IDENTIFIER.value
    if padded and count >= 30:
        return "identifier: numbers with leading zeros"
    # Measurements in so narrow a span would have repeated about count² / (2 span) times.
    return UNREPEATED if span == count or count**2 > 24 * span else ""


def type_of_declared(column: Column) -> ColumnType:
    """Of what its file calls categories. R and pandas give that type to ids and dates as well."""
    kind = type_of(column)
    if kind is not ColumnType.NUMERIC:
        return kind
    return (
        ColumnType.IDENTIFIER
        if _are_too_many(column.distinct, column.observed)
        else ColumnType.CATEGORICAL
    )


def _are_too_many(categories: int, cells: int) -> bool:
    return categories > _MOST_CATEGORIES or categories > max(4, cells / 2)


def holds_numbers(column: Column) -> bool:
    """Whether numbers, and near misses such as `<0.01` or `5 mg`, outweigh the other words."""
    numbers, counts = column.distinct_numbers
    words = column.words
    real = [
        (text, count)
        for text, count in zip(words.texts[:2000], words.counts, strict=False)
        if not is_placeholder_word(text)
    ]
    near = [text for text, _ in real if _NEAR_NUMBER.fullmatch(text)]
    others = (len(real) - len(near)) * max(1, len(words.texts) / 2000)
    if not len(numbers):
        # A few such texts are bands or doses, unless they are numbers in another notation.
        unread = all(is_number(text) for text in near)
        return len(near) > others and (len(near) > _FEW or unread)
    if all(folded(text) in TRUTH for text, _ in real):
        return True
    return len(numbers) + len(near) > others or counts.sum() >= words.counts.sum()


def _type_of_numbers(column: Column) -> ColumnType:
    words = words_of(column.name)
    dated = bool(DATE_WORDS & {*words[:1], *words[-1:]})
    if not (dated or names_codes(column.name)):
        return ColumnType.NUMERIC
    numbers, counts = column.distinct_numbers
    if dated:
        # Days or seconds since an epoch, as spreadsheets and statistics packages count them.
        return (
            ColumnType.DATE
            if len(numbers) > 2 and np.abs(numbers).max() > 1000
            else ColumnType.NUMERIC
        )
    # A gene may be called RID or MRN, but never patient_id, which may be site.number.
    spelled_out = codes_subjects(column.name) and len(column.name) > 4
    if not (spelled_out or _are_whole(numbers)) or len(numbers) <= 2:
        return ColumnType.NUMERIC
    return _type_by_name(column.name, len(numbers), counts.sum()) or ColumnType.NUMERIC


def _type_by_name(name: str, distinct: int, cells: int) -> ColumnType | None:
    if not names_codes(name):
        return None
    if codes_subjects(name) and distinct > 2:
        return ColumnType.IDENTIFIER
    few = distinct <= (4 if names_subjects(name) else 20) and distinct <= cells / 3
    return ColumnType.CATEGORICAL if few else ColumnType.IDENTIFIER


def _are_whole(numbers: NDArray[np.float64]) -> bool:
    return bool((numbers == np.floor(numbers)).all())

"""What a column is, from its name and its text: a measurement, categories, or no predictor."""

import re
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from fanfold.tables.formats.spelling import MISSING_AMONG_NUMBERS, TRUTH, is_number
from fanfold.tables.names import ROW_NAMES, folded, words_of
from fanfold.tables.types.columns import Column


class ColumnType(Enum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    IDENTIFIER = "identifier"
    DATE = "date or time"
    FREE_TEXT = "free text"


_SUBJECT = (
    "patient|pat|pt|subject|subj|sub|usubj|participant|person|individual|donor|volunteer|"
    "respondent|animal|mouse|rat|case|record|sample|specimen|paciente|patienten|proband"
)
_SUFFIX = "id|identifier|no|nr|num|number|code|key|name|barcode|ref|uid|label|hash|pseudonym"
_SUBJECT_ALONE = re.compile(
    "patient|subject|subj|participant|person|individual|donor|volunteer|respondent|animal|mouse|"
    "sample|specimen|case|paciente|proband|name|fullname|surname|lastname"
)
_SUBJECT_CODED = re.compile(
    rf"({_SUBJECT}|family|household|twin|pair|mother)({_SUFFIX})|(id|nr|no)({_SUBJECT})|"
    r"id|rid|pid|eid|iid|uid|mrn|seqn|(medicalrecord|nhs|hospital|chart)(no|number)"
)
_OTHER_CODE = re.compile(
    r"index|idx|level0|row|row(no|num|number|id)|unnamed0\d*|(uu|gu)id|ssn|record|serial"
)
_CODE_WORDS = {
    "id",
    "identifier",
    "mrn",
    "barcode",
    "accession",
    "zip",
    "zipcode",
    "postcode",
    "phone",
}
_DATE_WORDS = {"date", "dob", "datetime", "timestamp", "birthdate", "datum"}
_NOTE_WORDS = {"note", "notes", "comment", "comments", "remark", "remarks"}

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
    r"(19|20)\d\d[-/][01]\d|[01]?\d/(19|20)\d\d|(\d+ days? )?\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?)",
    re.IGNORECASE,
)
_TITRE = re.compile(r"1:\d+")
_ALLELE = re.compile(r"\d+(:\d+)+")
_NEAR_NUMBER = re.compile(
    r"[<>≤≥~=$€£(' ]*[-+−]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?[-)*+]?( ?[%°a-zµμ][a-zµμ/²³]{0,7}\d?)?|"
    r"[-+]?inf(inity)?",
    re.IGNORECASE,
)
_MOST_CATEGORIES = 100
_FEW = 12


def names_subjects(name: str) -> bool:
    """`patient`, `Subject ID`, `PTID`."""
    return codes_subjects(name) or bool(_SUBJECT_ALONE.fullmatch("".join(words_of(name))))


def codes_subjects(name: str) -> bool:
    """`patient_id` and `anon_subject_no`, but not `patient`, which may be yes or no."""
    words = words_of(name)
    whole = _SUBJECT_CODED.fullmatch("".join(words))
    return bool(whole or (len(words) > 2 and _SUBJECT_CODED.fullmatch("".join(words[-2:]))))


def may_name_serials(name: str) -> bool:
    """`lab_no` is a serial number, but `cell_number` is not: the values must decide."""
    return bool(re.fullmatch(_SUFFIX, "".join(words_of(name)[-1:])))


def type_of(column: Column) -> ColumnType:
    """NUMERIC for a column of numbers with stray text in it too, which must then be corrected."""
    if column.text is None or not column.words.texts:
        return _type_of_numbers(column)
    words = column.words
    # A column of identifiers has a million words, and a few thousand of them show what it is.
    step = 1 + len(words.texts) // 2000
    sample = dict(zip(words.texts[::step], (words.counts[::step] * step).tolist(), strict=True))
    numbers, counts = column.distinct_numbers
    real = {text: n for text, n in sample.items() if folded(text) not in MISSING_AMONG_NUMBERS}
    if not real and len(numbers):
        return _type_of_numbers(column)
    cells = counts.sum() + sum(real.values())
    dates = {text: n for text, n in real.items() if _DATE.fullmatch(text)}
    # 1:40 and 1:80 are dilutions, unless other hours stand beside them, and 02:01 may be an allele.
    clinical = _ALLELE if "hla" in words_of(column.name) else _TITRE
    if sum(dates.values()) > cells / 2 and not all(map(clinical.fullmatch, dates)):
        return ColumnType.DATE
    distinct = len(numbers) + step * len({folded(text) for text in sample})
    if _type_by_name(column.name, distinct, cells) is ColumnType.IDENTIFIER and _are_whole(numbers):
        return ColumnType.IDENTIFIER
    if holds_numbers(column):
        return ColumnType.NUMERIC
    crowded = _are_too_many(distinct, cells)
    prose = sum(len(text.split()) for text in sample) >= 3 * len(sample)
    if _NOTE_WORDS & set(words_of(column.name)[-1:]) or (crowded and prose):
        return ColumnType.FREE_TEXT
    return ColumnType.IDENTIFIER if crowded else ColumnType.CATEGORICAL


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
        if folded(text) not in MISSING_AMONG_NUMBERS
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
    dated = bool(_DATE_WORDS & {*words[:1], *words[-1:]})
    if not (dated or _is_code_name(column.name)):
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
    if not _is_code_name(name):
        return None
    if codes_subjects(name) and distinct > 2:
        return ColumnType.IDENTIFIER
    few = distinct <= (4 if names_subjects(name) else 20) and distinct <= cells / 3
    return ColumnType.CATEGORICAL if few else ColumnType.IDENTIFIER


def _is_code_name(name: str) -> bool:
    words = words_of(name)
    coded = _CODE_WORDS & set(words[-1:]) or (words[:1] == ("id",) and not words[-1].isdigit())
    return bool(
        coded or name == ROW_NAMES or _OTHER_CODE.fullmatch("".join(words)) or names_subjects(name)
    )


def _are_whole(numbers: NDArray[np.float64]) -> bool:
    return bool((numbers == np.floor(numbers)).all())

"""Which of a column's words are one category, and which stand for a missing value."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from fanfold.tables.formats.spelling import BLANK_MARKS, TRUTH, means_unknown
from fanfold.tables.names import folded

_TWO_SIDED = {*TRUTH, "f", "m", "female", "male"}
_TWO_ALLELES = re.compile(r"[a-z]/?[a-z]")
# The letter i is left out, since `Stage II` is also typed `Stage Ii`.
_ALLELE_PAIRS = re.compile(r"(?:([a-hj-z])/?\1[a-z]?)+")
_HETEROZYGOUS = re.compile(r"([A-Z])/?(?=[a-z])(?i:\1)|([a-z])/?(?=[A-Z])(?i:\2)")


def category_keys(texts: Sequence[str], blanks: Collection[str] | None) -> list[str | None]:
    """For each word, what tells its category from the others. None if it is a missing value.

    `blanks` are the words, such as `-`, that the same table writes for a missing number. None takes
    every such word for one.
    """
    keys = [folded(text) for text in texts]
    spellings = defaultdict(set)
    for text, key in zip(texts, keys, strict=True):
        spellings[key].add(text)
    labels = {key for key in spellings if key not in BLANK_MARKS and not means_unknown(key)}
    cased = {key for key in labels if _case_matters(key, spellings[key], len(labels) == 1)}
    keys = ["".join(t.split()) if key in cased else key for t, key in zip(texts, keys, strict=True)]
    count = len(labels) + sum(len(spellings[key]) - 1 for key in cased)
    return [
        None if _is_blank(text, key, labels, count, blanks) else key
        for text, key in zip(texts, keys, strict=True)
    ]


def _case_matters(key: str, spellings: Collection[str], alone: bool) -> bool:
    """People type a word in capitals or without. `Aa` and `CcDee` are not typed so by accident."""
    if len(spellings) == 1:
        return False
    unusual = {
        "".join(text.split())
        for text in spellings
        if text not in (text.lower(), text.upper(), text.title(), text.capitalize())
    }
    alleles = _ALLELE_PAIRS.fullmatch(key) and any(map(_HETEROZYGOUS.search, spellings))
    return bool(alleles or len(unusual) > 1 or (alone and (unusual or len(key) <= 2)))


def _is_blank(
    text: str, key: str, labels: set[str], categories: int, blanks: Collection[str] | None
) -> bool:
    """`-`, `null` and `none` also mean wild type, a deleted gene and no treatment."""
    if key not in BLANK_MARKS:
        return key.startswith("[") and means_unknown(key)
    if categories == 1 or (key == "-" and any("+" in label for label in labels)):
        return False
    if len(labels) == 2 and labels <= _TWO_SIDED:
        return True
    if key in ("none", "nil"):
        return False
    genotypes = all(map(_TWO_ALLELES.fullmatch, labels))
    return genotypes or text in ("NULL", "--", "---") or blanks is None or text in blanks

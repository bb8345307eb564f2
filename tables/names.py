"""Column names and labels: how they are tidied, compared and quoted."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import translate
from functools import lru_cache

ROW_NAMES = "row names"
"""The name given to a first column that has none: R's row names, or a saved pandas index."""
UNNAMED = "unnamed"

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def tidy(name: object) -> str:
    """A name without the differences that nobody can see."""
    text = unicodedata.normalize("NFC", encodable(str(name)))
    return " ".join(text.replace("\ufeff", "").split())


def encodable(text: str) -> str:
    """A lone surrogate, left by bytes that Python could not decode, is written as its escape."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def folded(label: str) -> str:
    """Equal for labels that differ only in case or spacing."""
    plain = label if label.isascii() else unicodedata.normalize("NFKC", label).translate(_INVISIBLE)
    return "".join(plain.casefold().split())


@lru_cache(maxsize=1 << 17)
def words_of(name: str) -> tuple[str, ...]:
    """`patientID_2` gives patient, id, 2."""
    return tuple(map(str.lower, _WORD.findall(name)))


def distinct_names(header: Iterable[object]) -> list[str]:
    """Blank names become `unnamed`; a repeated `x` becomes `x (2)`, `x (3)` and so on."""
    names = [tidy(name) or UNNAMED for name in header]
    taken = set(names)
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[position] = f"{name} ({seen[name]})"
    return names


def respellings(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The names that differ from just one absent `known` name in case or spacing, and that name."""
    absent = set(known).difference(names)
    spare = set(names).difference(known) if absent else set()
    ours, theirs = Counter(map(folded, spare)), Counter(map(folded, absent))
    meant = {key: name for name in absent if ours[key := folded(name)] == theirs[key] == 1}
    return {name: meant[key] for name in spare if (key := folded(name)) in meant}


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """The names that a setting's entry stands for. `*` is any text, and `?` one character.

    A name that is written exactly wins, and so does a match in the same letter case.
    """
    if (pattern := tidy(pattern)) in names:
        return [pattern]
    if "*" not in pattern and "?" not in pattern:
        return []
    expression = translate(pattern.replace("[", "[[]"))
    exact, loose = (re.compile(expression, flags) for flags in (0, re.IGNORECASE))
    return list(filter(exact.match, names)) or list(filter(loose.match, names))


def as_written(name: str, names: Collection[str]) -> str:
    """The name before `distinct_names` numbered it."""
    plain = re.sub(r" \(\d+\)$", "", name) if name.endswith(")") else name
    return plain if plain in names else name


def is_unnamed(name: str) -> bool:
    return name == UNNAMED or name.startswith(f"{UNNAMED} (")


def number_label(number: float) -> str:
    """The same label for 1, 1.0 and 1e0."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e18 else repr(number)


def quoted(text: str) -> str:
    """Users' text inside a message: short, on one line, and without terminal control codes."""
    shown = text if len(text) <= 80 else f"{text[:77]}…"
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown) + '"'


def listed(texts: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(map(quoted, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def suggestion(name: str, names: Collection[str], unlike: Collection[str] = ()) -> str:
    """A sentence that helps to correct a column name that was not found."""
    key = folded(name)
    others = [other for other in names if other not in unlike]
    nearest = [other for other in others if folded(other) == key]
    nearest = nearest or get_close_matches(name, others, n=1)
    if nearest:
        return f"Did you mean {quoted(nearest[0])}?"
    return f"The columns are {listed(list(names), 8)}."

"""Putting age labels in order."""

import re
from collections.abc import Sequence

NUMBER = re.compile(r"\d+(?:\.\d+)?")
BELOW = re.compile(r"<|≤|under|less|below|\blt|_lt")
UNIT = re.compile(r"\d\s*([dwmy])")
YEARS_IN = {"d": 1 / 365, "w": 7 / 365, "m": 1 / 12, "y": 1.0}
NAMED_AGES = {"early neo": 0, "late neo": 7 / 365, "post": 28 / 365, "neo": 0, "infant": 0}


def sorted_ages(labels: Sequence[str]) -> list[str]:
    """Youngest first. Labels that state no age come last, in the order given."""
    return sorted(labels, key=_bounds)


def _bounds(label: str) -> tuple[float, ...]:
    text = label.lower()
    unit = UNIT.search(text)
    bounds = [float(each) * YEARS_IN[unit[1] if unit else "y"] for each in NUMBER.findall(text)]
    if not bounds:
        return (next((age for name, age in NAMED_AGES.items() if name in text), float("inf")),)
    return (0.0, *bounds) if len(bounds) == 1 and BELOW.search(text) else tuple(bounds)

"""Counts, lists, names and estimates as a sentence gives them."""

import math
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def some_of(names: Sequence[str], most: int) -> str:
    """`a, b and 5 more`. A name takes no more room than `1 more`, so one is never left out."""
    if len(names) <= most + 1:
        return joined(names)
    return joined([*names[:most], f"{len(names) - most:,} more"])


def shortened(name: str, width: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - width // 2 :]}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this keeps the capitals of `BART`."""
    return text[:1].upper() + text[1:]


def number_text(value: float) -> str:
    """Three significant digits, or the whole number if it has more."""
    return f"{value:z,.0f}" if 99.95 <= abs(value) < 1e15 or not value else f"{value:#.3g}"


def with_interval(
    estimate: float, low: float, high: float, digits: int = 3, label: str = ""
) -> str:
    """`0.85 (0.70 to 0.93)`, with any `label` opening the brackets."""
    return f"{estimate:z.{digits}f} ({label}{low:z.{digits}f} to {high:z.{digits}f})"


def p_text(p_value: float) -> str:
    """As journals print it."""
    if math.isnan(p_value):
        return ""
    return "<0.001" if p_value < 0.001 else ">0.99" if p_value > 0.99 else f"{p_value:#.2g}"

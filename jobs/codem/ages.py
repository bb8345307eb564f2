"""Age labels: their order, the ages that they span, and standard weights for them."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fanfold.methods.common.arrays import Floats

NUMBER = re.compile(r"\d+(?:\.\d+)?")
BELOW = re.compile(r"<(?!=)|under|less|below|\blt|_lt")
UP_TO = re.compile(r"≤|<=|up to|and under|or under|or less|younger")
ABOVE = re.compile(r"\+|>|≥|plus|over|above|older|more|\bup\b|\bge|_ge")
UNIT = re.compile(r"\d\s*([dwmy])")
YEARS_IN = {"d": 1 / 365, "w": 7 / 365, "m": 1 / 12, "y": 1.0}
NAMED_AGES = {
    "early neo": (0, 7 / 365),
    "late neo": (7 / 365, 28 / 365),
    "post": (28 / 365, 1),
    "neo": (0, 28 / 365),
    "infant": (0, 1),
}
OLDEST = 125

WHO_STANDARD = (
    *(8.86, 8.69, 8.60, 8.47, 8.22, 7.93, 7.61, 7.15, 6.59, 6.04, 5.37),
    *(4.55, 3.72, 2.96, 2.21, 1.52, 0.91, 0.44, 0.15, 0.04, 0.005),
)
"""The WHO world standard population (Ahmad et al. 2001): per cent, in five-year groups from 0."""
REFERENCE_LIFE = (
    *(88.87, 88.00, 84.03, 79.05, 74.07, 69.11, 64.15, 59.20, 54.25, 49.32, 44.43),
    *(39.63, 34.91, 30.25, 25.68, 21.29, 17.10, 13.24, 9.99, 7.62, 5.92),
)
"""The Global Burden of Disease 2019 reference life expectancy at 0, 1, 5, 10 and so on to 95."""


def sorted_ages(labels: Sequence[str]) -> list[str]:
    """Youngest first. Labels that state no age come last, in the order given."""
    return sorted(labels, key=lambda label: stated_span(label) or (np.inf,))


def stated_span(label: str) -> tuple[float, float] | None:
    """From the first birthday in the group to the first that is not: `5-9` is (5, 10)."""
    text = label.lower()
    numbers = [float(each) for each in NUMBER.findall(text)]
    if not numbers:
        return next((span for name, span in NAMED_AGES.items() if name in text), None)
    first, last = (YEARS_IN[unit] for unit in np.array(UNIT.findall(text) or ["y"])[[0, -1]])
    start, end = numbers[0] * first, (numbers[-1] + 1) * last
    if BELOW.search(text) and not UP_TO.search(text):
        return start * (len(numbers) > 1), numbers[-1] * last
    if len(numbers) > 1:
        return start, end
    return (0.0, end) if UP_TO.search(text) else (start, np.inf if ABOVE.search(text) else end)


def spans(labels: Sequence[str]) -> Floats | None:
    """Sorted labels × (start, end), if they state ages that do not overlap."""
    stated = [span for label in labels if (span := stated_span(label))]
    if len(stated) < len(labels) or stated[-1][0] > OLDEST:
        return None
    if any(a[0] == b[0] or a[1] > b[0] + 1 for a, b in pairwise(stated)):
        return None
    starts, ends = np.array(stated, dtype=np.float64).T
    if all(NUMBER.fullmatch(label) for label in labels[:-1]) and len(labels) > 1:
        # 1, 2, 3 and so on are the codes of groups. 0, 5, 10 are the ages at which groups start.
        if starts[0] == 1 and starts[-1] == len(starts) < 30:
            return None
        ends = np.append(starts[1:], max(ends[-1], 2 * starts[-1] - starts[-2]))
    return np.column_stack([starts, np.minimum(ends, np.append(starts[1:], np.inf))])


def standard_weights(ages: Floats) -> Floats:
    """For the result of `spans`."""
    younger = np.append(0, np.cumsum(WHO_STANDARD))
    return np.diff(np.interp(ages, 5 * np.arange(len(younger)), younger))[:, 0]


def years_left(ages: Floats) -> Floats:
    """At the middle of each of `spans`. In an open group, halfway to 95 or five years in."""
    start, end = ages.T
    at_death = np.where(np.isinf(end), np.maximum(start + 5, (start + 95) / 2), (start + end) / 2)
    return np.interp(at_death, [0, 1, *range(5, 100, 5)], REFERENCE_LIFE)

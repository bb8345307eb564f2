"""Hiding data the way that they really go missing. Masks are locations × strata × years."""

import numpy as np

from fanfold.methods.common.arrays import Mask

OVERSHOOT = 1.25
"""A pattern is passed over if it would hide this many times the cells wanted."""


def knock_out(observed: Mask, available: Mask, count: int, generator: np.random.Generator) -> Mask:
    """About `count` of the available cells.

    Locations in random order lose the cells that another location really lacks. If that is too
    few, as in a complete panel, they lose runs of years, and last of all cells at random.
    """
    hidden = np.zeros_like(available)
    locations, _, years = available.shape
    gaps = ~observed & observed.any(axis=0)
    donors = np.flatnonzero(gaps.any(axis=(1, 2)))
    order = generator.permutation(locations)
    left = count
    for turn, location in enumerate(np.tile(order, 4)):
        if left <= 0:
            return hidden
        copies = turn < locations and len(donors) > 0
        pattern = gaps[generator.choice(donors)] if copies else _run_of_years(years, generator)
        added = pattern & available[location] & ~hidden[location]
        if added.sum() <= left + (OVERSHOOT - 1) * count:
            hidden[location] |= added
            left -= int(added.sum())
    spare = np.flatnonzero(available & ~hidden)
    hidden.flat[generator.permutation(spare)[: max(left, 0)]] = True
    return hidden


def _run_of_years(years: int, generator: np.random.Generator) -> Mask:
    """From a tenth to two fifths of the series. It may overhang, so ends are hidden as often."""
    length = max(round(years * generator.uniform(0.1, 0.4)), 1)
    start = generator.integers(1 - length, years)
    return (np.arange(years) >= start) & (np.arange(years) < start + length)

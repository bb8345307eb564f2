"""The unpenalised regressions whose slopes are effect sizes, for many features at once.

Each feature has a fit of its own. Scores and the rows `used` are fits × rows, and a design is
fits × columns × rows, with the feature first.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask


class Derivatives(NamedTuple):
    residuals: Floats
    curvatures: Floats
    information: Floats


class Regression(Protocol):
    @property
    def is_linear(self) -> bool:
        """If not, the slope is the logarithm of a ratio."""

    @property
    def is_stratified(self) -> bool:
        """If so, it needs no columns for an intercept or for the batches."""

    def derivatives(self, scores: Floats, used: Mask, design: Floats) -> Derivatives: ...

    def contributions(self, scores: Floats, used: Mask, column: Floats) -> Floats:
        """Each row's part in the score of one column for each fit."""

    def time_trends(self, scores: Floats, used: Mask, design: Floats, inverse: Floats) -> Floats:
        """The χ² for the feature's effect changing with time, or NaN if there is no time."""


@dataclass(frozen=True)
class GeneralisedLinear:
    """Least squares, or logistic regression."""

    target: Floats
    is_linear: bool
    is_stratified = False

    def derivatives(self, scores: Floats, used: Mask, design: Floats) -> Derivatives:
        means = self._means(scores)
        curvatures = used * (1.0 if self.is_linear else means * (1 - means))
        information = (design * curvatures[:, None]) @ design.swapaxes(1, 2)
        return Derivatives(used * (self.target - means), curvatures, information)

    def contributions(self, scores: Floats, used: Mask, column: Floats) -> Floats:
        return used * (self.target - self._means(scores)) * column

    def time_trends(self, scores: Floats, used: Mask, design: Floats, inverse: Floats) -> Floats:
        return np.full(len(scores), np.nan)

    def _means(self, scores: Floats) -> Floats:
        return scores if self.is_linear else 1 / (1 + np.exp(np.minimum(-scores, 700)))


@dataclass(frozen=True)
class Cox:
    """With Breslow's rule for ties. With one time for all it is conditional logistic regression."""

    time: Floats
    event: Mask
    strata: Ints
    is_linear = False
    is_stratified = True

    def derivatives(self, scores: Floats, used: Mask, design: Floats) -> Derivatives:
        ratios, _, steps = self._hazards(scores, used)
        expected = ratios * self._accumulated(steps)
        means = self._at_risk(design * ratios[:, None]) * steps[:, None]
        information = (design * expected[:, None]) @ design.swapaxes(1, 2)
        information -= means @ means.swapaxes(1, 2)
        return Derivatives(used * self.event - expected, expected, information)

    def contributions(self, scores: Floats, used: Mask, column: Floats) -> Floats:
        """Score residuals (Lin and Wei 1989)."""
        ratios, events, steps = self._hazards(scores, used)
        means = self._at_risk(column * ratios) * steps
        parts = ratios * (self._accumulated(means * steps) - column * self._accumulated(steps))
        parts[:, self._events] += events * column[:, self._events] - means
        return parts

    def time_trends(self, scores: Floats, used: Mask, design: Floats, inverse: Floats) -> Floats:
        """The score test of Grambsch and Therneau (1994), on the ranks of the times."""
        times = np.sort(self.time)
        own = self.time[self._events]
        ranks = np.searchsorted(times, own, "left") + np.searchsorted(times, own, "right")
        if not len(self._events) or not np.ptp(ranks):
            return np.full(len(scores), np.nan)
        trend, feature = (ranks - np.mean(ranks)) / len(times), design[:, 0]
        ratios, events, steps = self._hazards(scores, used)
        means = self._at_risk(design * ratios[:, None]) * steps[:, None]
        score = (events * feature[:, self._events] - means[:, 0]) @ trend
        once, twice = (ratios * self._accumulated(steps * each) for each in (trend, trend**2))
        shared = design @ (once * feature)[:, :, None] - means @ (means[:, 0] * trend)[:, :, None]
        variance = (twice * feature**2).sum(axis=1) - means[:, 0] ** 2 @ trend**2
        variance -= (shared.swapaxes(1, 2) @ inverse @ shared)[:, 0, 0]
        return score**2 / np.where(variance > 1e-9, variance, np.nan)

    def _hazards(self, scores: Floats, used: Mask) -> tuple[Floats, Mask, Floats]:
        """Hazard ratios by row. By event: whether it is used, and the baseline hazard's step."""
        ratios, events = (
            np.where(used, np.exp(np.clip(scores, -30, 30)), 0.0),
            used[:, self._events],
        )
        return ratios, events, events / np.maximum(self._at_risk(ratios), 1e-100)

    @cached_property
    def _keys(self) -> Ints:
        """They sort rows by stratum, and then from the latest time to the earliest."""
        return self.strata * len(self.time) + np.unique(-self.time, return_inverse=True)[1]

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self._keys, kind="stable")

    @cached_property
    def _events(self) -> Ints:
        return self._order[self.event[self._order]]

    def _at_risk(self, values: Floats) -> Floats:
        """For each event, the sum over the rows of its stratum that last as long."""
        keys, own = self._keys[self._order], self._keys[self._events]
        starts = np.searchsorted(keys, own - own % len(keys))
        return _sums(values[..., self._order], starts, np.searchsorted(keys, own, "right"))

    def _accumulated(self, values: Floats) -> Floats:
        """For each row, the sum over the events of its stratum up to its time."""
        keys = self._keys[self._events]
        stops = np.searchsorted(keys, (self.strata + 1) * len(self.time))
        return _sums(values, np.searchsorted(keys, self._keys), stops)


def _sums(values: Floats, starts: Ints, stops: Ints) -> Floats:
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=running[..., 1:])
    return running.take(stops, axis=-1) - running.take(starts, axis=-1)

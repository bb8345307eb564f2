"""The Cox model's partial likelihood, and the product-limit estimates that go with it."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask

# A hazard ratio beyond e to this power is rounding error, and would overflow.
_LARGEST_SCORE = 30.0


def cox_target(time: Floats, event: Mask, strata: Ints | None = None) -> Ints:
    """Rows × (rank of the time, event, stratum). Any subset of its rows is a target too."""
    strata = np.zeros(len(time), dtype=np.intp) if strata is None else strata
    ranks = np.empty(len(time), dtype=np.intp)
    for stratum in np.unique(strata):
        members = strata == stratum
        ranks[members] = np.unique(time[members], return_inverse=True)[1]
    return np.column_stack([ranks, event, strata])


def cox_loss(scores: Floats, target: Ints) -> tuple[float, Floats, Floats]:
    """Breslow's negative log partial likelihood, less its least possible value.

    The residuals are martingale residuals. The curvature is each row's expected number of events,
    which bounds the Hessian from above.
    """
    rank, event, stratum = target.T
    shape = (stratum.max() + 1, rank.max() + 1)
    cell, size = stratum * shape[1] + rank, shape[0] * shape[1]
    centred = np.maximum(scores - scores.max(), -10 * _LARGEST_SCORE)
    hazard = np.exp(centred)
    at_risk = np.bincount(cell, hazard, size).reshape(shape)[:, ::-1].cumsum(axis=1)[:, ::-1]
    events = np.bincount(cell, event, size).reshape(shape)
    steps = np.divide(events, at_risk, out=np.zeros(shape), where=events > 0)
    expected = hazard * steps.cumsum(axis=1).ravel()[cell]
    total = -event @ centred - events[events > 0] @ np.log(steps[events > 0])
    return max(float(total), 0.0), event - expected, expected


def hazard_steps(time: Floats, event: Mask, ratios: Floats, times: Floats, efron: bool) -> Floats:
    """The baseline hazard in each interval that ends at one of the sorted `times`.

    Breslow's is the chance of an event at each time. With `efron`, tied events leave the risk set
    one by one, so that exp(−hazard) is the chance of none even if events are seen only at visits.
    """
    distinct, rank = np.unique(time, return_inverse=True)
    at_risk = np.bincount(rank, ratios)[::-1].cumsum()[::-1]
    own = np.sort(rank[event])
    gone = (np.arange(len(own)) - np.searchsorted(own, own)) / np.bincount(rank, event)[own]
    steps = 1 / (at_risk[own] - efron * gone * np.bincount(rank, event * ratios)[own])
    intervals = np.searchsorted(times, distinct[own])
    return np.bincount(intervals, steps, len(times) + 1)[:-1].astype(float)


def hazard_ratios(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE))


@dataclass(frozen=True)
class StepCurve:
    """A function of time that changes at `times`, and is `values[0]` before the first of them."""

    times: Floats
    values: Floats

    def at(self, time: Floats | float) -> Floats:
        return self.values[np.searchsorted(self.times, time, side="right")]

    def just_before(self, time: Floats | float) -> Floats:
        return self.values[np.searchsorted(self.times, time, side="left")]


def cumulative_incidence(time: Floats, status: Ints) -> StepCurve:
    """Of status 1, by Aalen and Johansen. With no competing event it is one minus Kaplan–Meier."""
    times, rank = np.unique(time, return_inverse=True)
    at_risk = np.bincount(rank)[::-1].cumsum()[::-1]
    free = np.cumprod(1 - np.bincount(rank, status > 0) / at_risk)
    steps = np.append(1.0, free[:-1]) * np.bincount(rank, status == 1) / at_risk
    return StepCurve(times, np.append(0.0, steps.cumsum()))


def still_followed(time: Floats, status: Ints) -> StepCurve:
    """The chance of not yet being censored. Of tied times, events come first."""
    times, rank = np.unique(time, return_inverse=True)
    at_risk = np.bincount(rank)[::-1].cumsum()[::-1] - np.bincount(rank, status > 0)
    lost = np.bincount(rank, status == 0) / np.maximum(at_risk, 1)
    return StepCurve(times, np.append(1.0, np.cumprod(1 - lost)))

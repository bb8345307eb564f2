"""A time to an event, which may be censored or prevented by a competing event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.evaluation.concordance import Concordance, Pairs, cases_against_controls
from fanfold.methods.evaluation.measures import MeanScore, Measure
from fanfold.methods.outcomes.cox import (
    StepCurve,
    cox_loss,
    cox_target,
    cumulative_incidence,
    hazard_ratios,
    hazard_steps,
    still_followed,
)
from fanfold.methods.outcomes.losses import Response
from fanfold.methods.outcomes.outcome import Contrast, FollowUp, Latent, Link, Outcome, Risk
from fanfold.methods.outcomes.regressions import Cox

# Models are stacked on their Brier scores at the horizons and at these quantiles of the events.
_EVENT_QUANTILES = (0.25, 0.5, 0.75)
# With competing events, the hazards are integrated over at most this many intervals.
_MOST_INTERVALS = 300
# A default horizon leaves at least this share of the subjects in follow-up.
_STILL_AT_RISK = 0.15


@dataclass(frozen=True)
class BaselineHazards:
    """From each cause's log hazard ratio to the cumulative incidence of the first cause."""

    steps: Floats
    """Causes × intervals of time: the hazard at a score of 0."""
    ends: Ints
    """For each column of the predictions, its last interval."""
    event_times: Floats | None = None
    """If events compete, how many times of events each interval spans. The chance of being free of
    them all is then a product over those times (Aalen and Johansen), and otherwise exp(−hazard)."""

    def __call__(self, scores: Floats) -> Floats:
        ratios = hazard_ratios(scores)
        hazards = ratios @ self.steps
        if self.event_times is None:
            return -np.expm1(-hazards.cumsum(axis=1)[:, self.ends])
        spared = np.maximum(1 - hazards / self.event_times, 0) ** self.event_times
        struck = -np.diff(spared.cumprod(axis=1), axis=1, prepend=1)
        shares = ratios[:, :1] * self.steps[0] / np.maximum(hazards, 1e-300)
        return np.minimum((struck * shares).cumsum(axis=1)[:, self.ends], 1)


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """`values` is rows × (time, status): 0 if censored, 1 for the event, 2 for a competing one.

    Predictions are the cumulative incidence of the event at each of `times`.
    """

    horizons: tuple[float, ...]
    """The times at which risks are reported."""
    times: tuple[float, ...]
    """In order, the horizons among them."""
    labels: tuple[str, ...] = ("censored", "event")
    """Of each status. There are three if events may compete."""
    time_name: str = "time"

    headline = "c_index"
    equation = "Cox"
    score_phrase = "log hazard ratio"

    @classmethod
    def of(
        cls, time: Floats, status: Numbers, horizons: Sequence[float] = (), **names: Any
    ) -> "Survival":
        """Horizons that are not given are chosen from the follow-up."""
        time, status = np.asarray(time, dtype=float), np.asarray(status, dtype=np.intp)
        horizons = sorted(set(map(float, horizons))) or default_horizons(time, status)
        last = max(float(np.quantile(time, 1 - _STILL_AT_RISK)), horizons[-1])
        early = time[(status == 1) & (time <= last)]
        quantiles = np.quantile(early, _EVENT_QUANTILES).tolist() if len(early) else []
        names.setdefault("labels", ("censored", "event", "competing")[: max(status.max(), 1) + 1])
        times = tuple(sorted({*horizons, *quantiles}))
        return cls(np.column_stack([time, status]), tuple(horizons), times, **names)

    @property
    def time(self) -> Floats:
        return self.values[:, 0]

    @cached_property
    def status(self) -> Ints:
        return self.values[:, 1].astype(np.intp)

    @property
    def statuses(self) -> tuple[str, ...]:
        return self.labels

    @property
    def strata(self) -> Ints:
        return self.status

    def needed(self) -> dict[str, Mask]:
        return {self.labels[1]: self.status == 1}

    @property
    def _causes(self) -> range:
        return range(1, len(self.labels))

    def responses(self, batch: Ints | None = None) -> list[Response]:
        """A cause-specific hazard for the event, and another for those that compete with it."""
        targets = (cox_target(self.time, self.status == cause, batch) for cause in self._causes)
        return [Response(target, cox_loss) for target in targets]

    @property
    def working(self) -> Floats:
        """Martingale residuals, of the event alone."""
        return super().working[:1]

    def latent(self, scores: Floats, batch: Ints | None) -> Latent:
        """Normal scores of the Cox–Snell residuals. Censoring or a competing event bounds one."""
        response, event = self.responses(batch)[0], self.status == 1
        hazards = response.loss(scores)[2]
        # An event falls halfway through the step that the baseline hazard takes at its time.
        rank, _, stratum = response.target.T
        _, first, cell = np.unique(
            stratum * len(self) + rank, return_index=True, return_inverse=True
        )
        ratios = hazard_ratios(scores)
        before = np.append(0, (hazards / ratios)[first][:-1])[cell] * (rank > 0) * ratios
        hazards = np.where(event, (hazards + before) / 2, hazards)
        return Latent(-ndtri(np.exp(-np.clip(hazards, 1e-7, 15)))[None], np.where(event, -1, 1))

    def contrasts(self, groups: Ints, batch: Ints | None) -> list[Contrast]:
        strata = np.zeros(len(self), dtype=np.intp) if batch is None else batch
        measure = "cause-specific hazard ratio" if len(self._causes) > 1 else "hazard ratio"
        return [Contrast(measure, "", Cox(self.time, self.status == 1, strata))]

    @property
    def response_labels(self) -> tuple[str, ...]:
        return self.labels[1:]

    def _intervals(self) -> tuple[Floats, Floats | None]:
        """Their ends and, if events compete, how many times of events each spans."""
        ends, counts = np.array(self.times), None
        if len(self._causes) > 1:
            events = np.unique(self.time[(self.status > 0) & (self.time <= ends[-1])])
            ends = np.union1d(ends, events[:: len(events) // _MOST_INTERVALS + 1])
            counts = np.maximum(np.bincount(np.searchsorted(ends, events), None, len(ends)), 1.0)
        return ends, counts

    def link(self, scores: Floats) -> Link:
        ends, counts = self._intervals()
        steps = [
            hazard_steps(self.time, self.status == cause, ratios, ends, efron=counts is None)
            for cause, ratios in zip(self._causes, hazard_ratios(scores).T, strict=True)
        ]
        return BaselineHazards(np.array(steps), np.searchsorted(ends, self.times), counts)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(_time_text, self.times))

    @cached_property
    def ideal(self) -> Floats:
        return ((self.time[:, None] <= self.times) & (self.status[:, None] == 1)).astype(float)

    @cached_property
    def weights(self) -> Floats:
        """Inverse probabilities of censoring (Graf et al. 1999).

        At the time when follow-up ends for all, those censored just then were free of the event.
        """
        followed, times = self._followed, np.array(self.times)
        ended = (self.status > 0) / np.maximum(followed.just_before(self.time), 1e-12)
        last = followed.at(times) == 0
        ongoing = np.where(last, followed.just_before(times), followed.at(times))
        at_end = last & (self.time[:, None] == times) & (self.status[:, None] == 0)
        free = (self.time[:, None] > times) | at_end
        return np.where(free, 1 / np.maximum(ongoing, 1e-12), ended[:, None])

    @cached_property
    def _followed(self) -> StepCurve:
        return still_followed(self.time, self.status)

    def within_follow_up(self) -> "Survival":
        known = self._followed.just_before(np.array(self.horizons)) > 0
        return replace(self, horizons=tuple(np.array(self.horizons)[known].tolist()))

    def squared_errors(self, predictions: Floats) -> Floats:
        """Past the end of follow-up only the events are known, so those times are left out."""
        known = self._followed.just_before(np.array(self.times)) > 0
        errors = self.weights * (predictions - self.ideal) ** 2
        return errors[:, known if known.any() else ~known].mean(axis=1)

    def follow_up(self) -> FollowUp:
        incidence = cumulative_incidence(self.time, self.status)
        return FollowUp(self.time_name, self.time, incidence, len(self._causes) > 1)

    def measures(self) -> dict[str, Measure]:
        # A subject who had a competing event never has this one (Wolbers et al. 2014).
        ranks = np.unique(self.time, return_inverse=True)[1]
        order = np.where(self.status == 2, 2 * len(self), 2 * ranks + (self.status == 0))
        events, everyone = (self.status == 1).astype(float), np.ones(len(self))
        followed = np.maximum(self._followed.just_before(self.time), 1e-12)
        # Uno's weights, with those of Gerds et al. (2013) for subjects who had a competing event.
        early = events * (self.time <= max(self.horizons, default=0))
        measures: dict[str, Measure] = {
            "c_index": Concordance("Harrell's C", [Pairs(None, order, events, everyone)]),
        }
        if len(self._causes) == 1 and self.horizons:
            uno = Pairs(None, order, early / followed**2, everyone)
            measures["uno_c"] = Concordance(f"Uno's C to {_time_text(self.horizons[-1])}", [uno])
        constant = np.tile(self.average, (len(self), 1))
        for risk in self.risks():
            pairs = cases_against_controls(risk.column, risk.cases, risk.weights)
            measures[f"auroc_at_{risk.label}"] = Concordance(f"AUROC at {risk.label}", [pairs])
            errors = partial(_weighted_errors, risk)
            measures[f"brier_at_{risk.label}"] = _brier(f" at {risk.label}", errors, constant)
        return measures | {"brier": _brier(", mean over time", self.squared_errors, constant)}

    def risks(self) -> list[Risk]:
        return [
            Risk(
                label,
                f"{self._status_phrase(1)} by {self._time_phrase(label)}",
                column,
                self.ideal[:, column] > 0,
                self.weights[:, column],
            )
            for column, label in enumerate(self.columns)
            if self.times[column] in self.horizons
        ]

    def _status_phrase(self, status: int) -> str:
        """`relapse`. A label such as `1` or `yes` says nothing without its column's name."""
        label = self.labels[status]
        mute = label[:1].isdigit() or label.lower() in ("yes", "y", "true", "t")
        return f"{self.name} = {label}" if mute else label

    def _time_phrase(self, time: str) -> str:
        is_unit = self.time_name.lower() in ("hours", "days", "weeks", "months", "years")
        return f"{time} {self.time_name}" if is_unit else f"{self.time_name} = {time}"

    @property
    def phrase(self) -> str:
        competing = f", with {self._status_phrase(2)} competing" if len(self._causes) > 1 else ""
        return f"the time to {self._status_phrase(1)}{competing}"

    @property
    def average_phrase(self) -> str:
        return "the cohort's own incidence"

    def observed_columns(self) -> Mapping[str, Numbers]:
        return {"observed": np.array(self.labels, dtype=object)[self.status], "time": self.time}

    def prediction_columns(self, predictions: Floats) -> Mapping[str, Numbers]:
        """`risk` is the mean over all of `times`, so that it ranks subjects over the follow-up."""
        chances = {
            f"risk_at_{label}": chance
            for label, time, chance in zip(self.columns, self.times, predictions.T, strict=True)
            if time in self.horizons
        }
        return {"risk": predictions.mean(axis=1), **chances}

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "classes": [],
            "positive": self.labels[1],
            "events": int((self.status == 1).sum()),
            "competing_events": int((self.status == 2).sum()),
            "horizons": list(self.horizons),
        }

    def link_steps(self, link: Link) -> Sequence[str]:
        if len(self._causes) > 1:
            return [
                "Each cause has its own score. In each interval of tables/baseline_hazard.csv, a "
                "cause's hazard is its baseline hazard × exp(score), and h is their sum. The risk "
                "grows by (the chance of no event so far) × (1 − (1 − h / k)^k) × the event's "
                "share of h, where k is the interval's number of event times."
            ]
        hazards = -np.log1p(-link(np.zeros((1, 1)))[0])
        return [
            f"The risk of {risk.phrase} is 1 − exp(−{hazards[risk.column]:.6g} × exp(score))."
            for risk in self.risks()
        ]

    def link_tables(self, link: Link) -> Mapping[str, Mapping[str, Numbers]]:
        assert isinstance(link, BaselineHazards)
        ends, causes = self._intervals()[0], len(link.steps)
        table = {
            "response": np.repeat(np.array(self.response_labels, dtype=object), len(ends)),
            "time": np.tile(ends, causes),
            "hazard": link.steps.ravel(),
            "cumulative_hazard": link.steps.cumsum(axis=1).ravel(),
            "in_risk": np.tile(np.isin(ends, self.times), causes),
        }
        if link.event_times is not None:
            table["event_times"] = np.tile(link.event_times, causes)
        return {"baseline_hazard": table}


def default_horizons(time: Floats, status: Ints) -> list[float]:
    """Two round times, by which there have been events and after which some are still followed."""
    events = time[status == 1] if (status == 1).any() else time
    last = min(np.quantile(time, 1 - _STILL_AT_RISK), np.quantile(events, 0.9))
    wanted = (np.median(events[events <= last]) if (events <= last).any() else last, last)
    return sorted({max(_rounded_down(float(each)), events.min()) for each in wanted})


def _rounded_down(time: float) -> float:
    """To a single digit, or to 1.5 times a power of ten."""
    if time <= 0:
        return 0.0
    unit = 10.0 ** np.floor(np.log10(time))
    return float(f"{unit * (1.5 if 1.5 <= time / unit < 2 else np.floor(time / unit)):.2g}")


def _time_text(time: float) -> str:
    return f"{time:.10g}"


def _weighted_errors(risk: Risk, predictions: Floats) -> Floats:
    return risk.weights * (predictions[:, risk.column] - risk.cases) ** 2


def _brier(when: str, errors: Any, constant: Floats) -> MeanScore:
    return MeanScore(f"Brier score{when}", errors, 1.0, float(errors(constant).mean()))

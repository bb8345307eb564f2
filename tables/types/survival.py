"""A time to event: its status and follow-up, and the horizons at which risks are wanted."""

import numpy as np
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables.names import listed, quoted
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.settings import Data
from fanfold.tables.study import OutcomeColumn
from fanfold.tables.types.classes import (
    Coded,
    affectedness,
    ask_for_positive,
    class_named,
    customary_positive,
)
from fanfold.tables.types.columns import Column, as_numbers

EITHER = " or "
"""Joins the labels that share a status."""

_FEWEST_EVENTS = 5
_FEW_EVENTS = 10
_FEW_AT_RISK = 5
_MOST_STATUSES = 20


def follow_up_times(column: Column) -> NDArray[np.float64]:
    remedy = " data.time takes the length of follow-up, such as days from entry, and not a date."
    times = as_numbers(column, remedy)
    if (negative := times < 0).any():
        row = negative.argmax()
        raise InputError(
            f"{column.at(row)}: the follow-up time is negative, {times[row]:g} "
            f"({counted(int(negative.sum()), 'such row')} in all). Correct it. If it stands for an "
            "unknown time, list it in data.missing_in, which leaves the row out."
        )
    return times


def status_of(coded: Coded, data: Data, where: str, remarks: Remarks) -> Coded:
    """0 for censored, 1 for the event and 2 for a competing event, with a label for each."""
    values, labels = coded
    if not 0 < len(labels) <= _MOST_STATUSES:
        raise InputError(
            f"{where} has too many different values to be a status. With data.time, data.outcome "
            "names the column that says whether the event happened, such as 1 or 0."
        )
    competing = {class_named(label, labels, "data.competing") for label in data.competing or ()}
    event = _event(labels, competing, data, where, remarks)
    if event in competing:
        raise InputError(f"{quoted(labels[event])} is the event: remove it from data.competing.")
    status = np.array([2 if code in competing else code == event for code in range(len(labels))])
    censored, _, rivals = ([labels[n] for n in np.flatnonzero(status == s)] for s in range(3))
    if len(censored) > 1 and data.positive is not None and data.competing is None:
        remarks.caution(
            f"{where}: {listed(censored, 10)} all count as censored. List those that prevent the "
            "event, as death prevents relapse, in data.competing, or risks will be too high. If "
            "none does, set competing = [].",
            [data.column("outcome")],
        )
    classes = (EITHER.join(censored) or "censored", labels[event], EITHER.join(rivals))
    return status[values.astype(int)].astype(float), classes[: 3 if rivals else 2]


def _event(
    labels: tuple[str, ...], competing: set[int], data: Data, where: str, remarks: Remarks
) -> int:
    if data.positive is not None:
        return class_named(data.positive, labels, "data.positive")
    left = [label for code, label in enumerate(labels) if code not in competing]
    events = [label for label in left if affectedness(label) >= 0]
    if not events:
        raise InputError(
            f"{where} has no event: its values are {listed(labels)}. Correct data.outcome, or name "
            "the event in data.positive."
        )
    if len(left) == 2:
        if (positive := customary_positive(left)) is not None:
            return labels.index(left[positive])
        ask_for_positive(where, left, "the event", remarks)
    elif len(events) > 1:
        rivals = [labels[code] for code in sorted(competing)]
        remarks.question(
            f"{where} has the values {listed(labels, 10)}. Name the event, and those that prevent "
            "it. Any other value is censored.",
            {
                f"If {quoted(event)} is the event": config_lines(
                    positive=event, competing=rivals or [e for e in events if e != event]
                )
                for event in events[:5]
            },
        )
    return labels.index(events[-1])


def check_follow_up(
    outcome: OutcomeColumn, groups: NDArray[np.int64], where: str, remarks: Remarks
) -> None:
    """Refuses too few events, and a horizon at which no risk can be estimated."""
    assert outcome.time is not None
    events, longest = outcome.values == 1, outcome.time.max()
    count, event = len(np.unique(groups[events])), quoted(outcome.classes[1])
    unit = "subject" if count == events.sum() else "group"
    found = f"{where}: the event, {event}, happens in only {counted(count, unit)}"
    if count < _FEWEST_EVENTS:
        raise InputError(
            f"{found}, and {_FEWEST_EVENTS} events are the fewest that can be cross-validated. "
            "Check data.positive, or join several events into one with data.merge."
        )
    if count < _FEW_EVENTS:
        remarks.caution(f"{found}, so every estimate is very uncertain.", [outcome.name])
    if outcome.time.min() == longest:
        raise InputError(
            f"data.time: {quoted(outcome.time_name)} is {longest:g} in every row. With the same "
            "follow-up for all, the outcome is binary: set time = false."
        )
    first = outcome.time[events].min()
    for horizon in outcome.horizons:
        if not first <= horizon < longest:
            problem = "before the first event" if horizon < first else "beyond the follow-up"
            raise InputError(
                f"data.horizons: {horizon:g} is {problem}, so no risk can be estimated there. "
                f"Choose horizons from {first:g} to less than {longest:g}, in the units of "
                f"{quoted(outcome.time_name)}."
            )
        if (at_risk := int((outcome.time > horizon).sum())) < _FEW_AT_RISK:
            remarks.caution(
                f"Follow-up goes past the horizon {horizon:g} in only {counted(at_risk, 'row')}, "
                "so risks there are unreliable. Choose an earlier one in data.horizons.",
                [outcome.time_name],
            )

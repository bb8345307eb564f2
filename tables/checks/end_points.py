"""Follow-up that the settings do not name: a status's own time, and other end points."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fanfold.tables.checks.association import centred_ranks
from fanfold.tables.names import listed, quoted, words_of
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.study import OutcomeColumn
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.screening import InputColumn

_UNIT = "time|days?|weeks?|months?|mos?|years?|yrs?|duration"
_FOLLOW_UP = "fu|fup|follow|followup|lenfol|tte|surv|survival|os|[a-z]{1,2}fs|dss|[dp]fi|ttp"
_EVENT = (
    "events?|status|death|dead|died|deceased|alive|living|cens|censor(ed)?|vital|mortality|"
    "relapsed?|recur(red|rence)?|progress(ed|ion)|metastasis|failure|survived"
)
_FILLER = (
    "to|of|in|on|at|or|up|last|overall|free|specific|distant|contact|obs|observed|"
    r"observation|study|trial|risk|exit|end|clin|total|length|t|d|m|y|\d+"
)
_IS_TIME = re.compile(rf"(?:{_FOLLOW_UP}|{_EVENT})?(?:{_UNIT})|[a-z]time|{_FOLLOW_UP}")
_SPELLED_OUT = re.compile("time|day|week|month|year|follow|surv|duration", re.IGNORECASE)
_IS_EVENT = re.compile(rf"(?:{_FOLLOW_UP}|[a-z])?(?:{_EVENT})|{_FOLLOW_UP}")
_IS_FILLER = re.compile(_FILLER)
_OF_LIFE = re.compile(r"educ|school|pack|(?<![a-z])age", re.IGNORECASE)
_SHORT = {"t", "fu", "FU", "os", "OS", "pfs", "PFS", "dfs", "DFS", "rfs", "RFS"}
_FEWEST_TIMES = 8
_MOST_STATUSES = 4
_NARROW = 100


def names_event(name: str) -> bool:
    return any(map(_IS_EVENT.fullmatch, words_of(name)))


def names_follow_up(name: str, outcome: str = "") -> bool:
    """`time` and `OS_MONTHS`, or `stroke_days` beside the outcome `stroke`."""
    words = set(words_of(name)) - set(words_of(outcome)) or set(words_of(name))
    if words & {"free", "specific"}:
        words -= {"disease"}
    timed = words == {"t"} or any(map(_IS_TIME.fullmatch, words))
    return timed and all(map(_is_of_follow_up, words))


def names_status(name: str) -> bool:
    """`status` and `DFS_EVENT`, but not `smoking_status`."""
    return names_event(name) and all(map(_is_of_follow_up, words_of(name)))


def _is_of_follow_up(word: str) -> bool:
    return any(pattern.fullmatch(word) for pattern in (_IS_TIME, _IS_EVENT, _IS_FILLER))


def check_unnamed_time(
    outcome: OutcomeColumn, entries: Sequence[InputColumn], has_visits: bool, remarks: Remarks
) -> None:
    """Asks about a column, dropped or not, that behaves as the follow-up time of a status."""
    if not 2 <= len(outcome.classes) <= _MOST_STATUSES:
        return
    of_event = any(map(names_event, (outcome.name, *outcome.classes)))
    lengths = _lengths(entries)
    likely, possible = [], []
    for entry in lengths:
        name, words = entry.column, words_of(entry.column)
        named = names_follow_up(name, outcome.name) or (of_event and _is_time_to(name))
        timed = any(map(_IS_TIME.fullmatch, words)) and not _OF_LIFE.search(name)
        if not (named or timed or (of_event and len(entries) <= _NARROW)):
            continue
        sooner, z = _events_come_sooner(entry.view.column(name).numbers, outcome.values > 0)
        from_zero = entry.summary.minimum < 0.1 * entry.summary.maximum
        behaves = sooner > 0.7 and z > 4 and from_zero
        # Events need not come sooner than censoring, so a name may have to be enough.
        spelled_out = names_event(name) or "follow" in name.lower()
        bare = words == ("time",) and from_zero and not has_visits
        if (named and (of_event or spelled_out or bare or abs(z) > 2.5)) or (
            timed and behaves and of_event
        ):
            likely.append((named, len({*words} & {*words_of(outcome.name)}), z, name))
        elif behaves and not entry.reason and entry.summary.mean > entry.summary.maximum / 8:
            possible.append((z, name))
    if likely:
        name = max(likely)[-1]
        remarks.question(
            f"{quoted(name)} looks like the follow-up time of {quoted(outcome.name)}. Read as "
            "classes, those who were followed only briefly would count as free of the event.",
            {
                "If it is, for a time to event": config_lines(time=name),
                "If it is not, or all were followed long enough": config_lines(time=False),
            },
        )
    elif possible:
        name = max(possible)[-1]
        remarks.caution(
            f"{quoted(name)} starts near 0 and is much lower in rows with the event, as a "
            f"follow-up time is. If it is, set {config_lines(time=name)}; if not, time = false.",
            [name],
        )


def check_other_end_points(
    outcome: OutcomeColumn, predictors: Sequence[InputColumn], remarks: Remarks
) -> None:
    """Predictors that record another course of the same subjects, and so are known too late."""
    lengths = _lengths(predictors)
    times = [e for e in lengths if names_follow_up(e.column, outcome.name) or _is_time_to(e.column)]
    if outcome.time is None and not (times and names_event(outcome.name)):
        return
    if outcome.time is not None and len(predictors) <= _NARROW:
        times += [e for e in lengths if e not in times and _ends_with(e, outcome.time)]
    stems = {word for e in times for word in words_of(e.column) if not _is_of_follow_up(word)}
    statuses = [
        entry
        for entry in predictors
        if entry.summary.distinct <= _MOST_STATUSES
        and (names_status(entry.column) or not stems.isdisjoint(words_of(entry.column)))
    ]
    if names := sorted(entry.name for entry in times + statuses):
        remarks.caution(
            f"{listed(names)} may record follow-up or another end point, which is known only "
            "afterwards and makes the results look too good. Unless it was known at the start, add "
            "it to data.drop.",
            names,
        )


def _is_time_to(name: str) -> bool:
    words = words_of(name)
    return words[1:2] == ("to",) and bool(_IS_TIME.fullmatch(words[0]))


def _lengths(entries: Sequence[InputColumn]) -> list[InputColumn]:
    """Columns that could be times. Among thousands of genes, OS9 and TTP are not."""
    narrow = len(entries) <= _NARROW
    return [
        e
        for e in entries
        if (narrow or _SPELLED_OUT.search(e.column) or e.column in _SHORT) and _could_be_time(e)
    ]


def _could_be_time(entry: InputColumn) -> bool:
    summary = entry.summary
    return bool(
        entry.type is ColumnType.NUMERIC
        and summary.distinct >= _FEWEST_TIMES
        and 0 <= summary.minimum < summary.maximum / 2
    )


def _events_come_sooner(
    times: NDArray[np.float64], event: NDArray[np.bool_]
) -> tuple[float, float]:
    """The chance that an event's time is below another row's, and its Mann–Whitney z."""
    seen = ~np.isnan(times)
    events, others = int(event[seen].sum()), int((~event[seen]).sum())
    if not events * others:
        return 0.5, 0.0
    excess = -centred_ranks(times[seen])[event[seen]].mean() / others
    return 0.5 + excess, excess / np.sqrt((events + others + 1) / (12 * events * others))


def _ends_with(entry: InputColumn, time: NDArray[np.float64]) -> bool:
    """Two end points share their time in everyone who is censored for both."""
    same = entry.view.column(entry.column).numbers == time
    return bool(same.mean() > 0.25 and len(np.unique(time[same])) >= _FEWEST_TIMES)

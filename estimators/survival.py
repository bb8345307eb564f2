"""Times to event in scikit-survival's form: a structured array of (event, time)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fanfold.methods.outcomes import Survival


def is_survival(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def read_survival(y: Any, horizons: Sequence[float] | None = None) -> Survival:
    """The first field is true for an event, or is 0, 1 and 2 for censored, event and competing."""
    if not is_survival(y) or len(y.dtype.names) != 2 or y.ndim != 1:
        raise ValueError(
            "y must be a structured array of two fields, the event and then the time, such as "
            'np.rec.fromarrays([event, time], names="event,time").'
        )
    event_name, time_name = y.dtype.names
    status, time = np.asarray(y[event_name]), np.asarray(y[time_name], dtype=float)
    if not np.isin(status, (0, 1, 2)).all() or (status.min() > 0 and status.max() > 1):
        raise ValueError(
            f'y["{event_name}"] must be false or 0 if censored, true or 1 for the event, and 2 '
            "for a competing event. If it is coded 1 and 2, subtract 1. The event is the first "
            "field."
        )
    if (wrong := ~(np.isfinite(time) & (time >= 0))).any():
        raise ValueError(
            f'y["{time_name}"] is {time[wrong.argmax()]:g} at position {wrong.argmax()}. Give '
            "every row a time of 0 or more, or drop it."
        )
    if np.count_nonzero(status == 1) < 2:
        raise ValueError(f'y["{event_name}"] has fewer than two events. Check which value is 1.')
    horizons = () if horizons is None else horizons
    if beyond := [each for each in horizons if not 0 <= each <= time.max()]:
        raise ValueError(f"The horizon {beyond[0]:g} is outside follow-up, 0 to {time.max():g}.")
    return Survival.of(time, status, horizons, name=event_name, time_name=time_name)

"""Fitted models as nested dicts and lists of JSON values and numeric arrays, and back.

The names of the classes and of their fields are thereby part of a campaign folder's format.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def to_state(model: Any) -> Any:
    """Takes dataclasses, tuples, arrays and JSON scalars."""
    if is_dataclass(model):
        parts = {field.name: to_state(getattr(model, field.name)) for field in fields(model)}
        return {"type": type(model).__name__, **parts}
    if isinstance(model, tuple):
        return [to_state(part) for part in model]
    if isinstance(model, np.generic):
        return model.item()
    if model is None or isinstance(model, np.ndarray | str | int | float):
        return model
    raise TypeError(f"A {type(model).__name__} cannot be saved as plain arrays.")


def from_state(state: Any, allowed_types: Iterable[type]) -> Any:
    """Builds nothing but `allowed_types`, whatever the state names."""
    types = {allowed.__name__: allowed for allowed in allowed_types}

    def restore(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return tuple(map(restore, part))
        if not isinstance(part, Mapping):
            return part
        if part["type"] not in types:
            raise ValueError(
                f'The saved model has a part of the unknown type "{part["type"]}". '
                "It is damaged, or from a later release of fanfold: upgrade to open it."
            )
        return types[part["type"]](**{key: restore(part[key]) for key in part if key != "type"})

    return restore(state)

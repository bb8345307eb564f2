"""Which changes a campaign that already has results can take."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from fanfold.pipeline.settings import Amendable


@dataclass(frozen=True)
class Setting:
    key: tuple[str | int, ...]
    value: Any
    amendable: Amendable | None

    @property
    def name(self) -> str:
        steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in self.key)
        return "".join(steps).lstrip(".")


def amendable(field: FieldInfo) -> Amendable | None:
    """The field's mark, which may be on one member of a union."""
    marks = [
        *field.metadata,
        *(m for member in get_args(field.annotation) for m in get_args(member)),
    ]
    return next((mark for mark in marks if isinstance(mark, Amendable)), None)


def amendable_values(settings: BaseModel) -> dict[str, Any]:
    return {
        setting.name: setting.value
        for setting in _flattened(settings, settings.model_dump(mode="json"), ())
        if setting.amendable
    }


def refused_changes(table: str, stored: Mapping[str, Any], settings: BaseModel) -> list[str]:
    """A line for each setting that differs from the stored one in a way that it may not."""
    refused = []
    for setting in _flattened(settings, settings.model_dump(mode="json"), (), stored):
        before = _at(stored, setting.key, default=setting.value)
        if before == setting.value or setting.amendable is Amendable.FREELY:
            continue
        change = describe_change(f"{table}.{setting.name}", before, setting.value)
        if setting.amendable is None:
            refused.append(change)
        elif None in (before, setting.value) or setting.value < before:
            refused.append(f"{change} (it may only be raised)")
    return refused


def describe_change(name: str, before: Any, now: Any) -> str:
    was, is_now = ("unset" if value is None else json.dumps(value) for value in (before, now))
    return f"{name} was {was} and is now {is_now}"


def _flattened(
    model: BaseModel, dumped: Any, key: tuple[str | int, ...], stored: Any = None
) -> Iterator[Setting]:
    for name, field in type(model).model_fields.items():
        value, inner = getattr(model, name), (*key, name)
        mark = amendable(field)
        tables = isinstance(value, list | tuple) and all(isinstance(v, BaseModel) for v in value)
        if tables and not mark and len(_at(stored, inner, value) or ()) == len(value):
            for number, table in enumerate(value):
                yield from _flattened(table, dumped[name][number], (*inner, number), stored)
        else:
            yield Setting(inner, dumped[name], mark)


def _at(content: Any, key: tuple[str | int, ...], default: Any) -> Any:
    try:
        for step in key:
            content = content[step]
    except (KeyError, TypeError):
        return default
    return content

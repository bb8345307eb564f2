"""Writes settings.md from the models: python docs/write_settings.py"""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from fanfold.cluster.profile import ClusterProfile
from fanfold.pipeline.amendments import amendable
from fanfold.pipeline.config import General
from fanfold.pipeline.kinds import installed_kinds
from fanfold.tables.settings import Data

PAGE = Path(__file__).with_name("settings.md")

HEAD = """\
# Settings

A config is TOML, and its paths are relative to it. An unknown key is an error. The last column \
says what may change in a campaign that already has results.

This page is written from the code by `python docs/write_settings.py`.
"""


def page():
    kinds = [kind for kind in installed_kinds().values() if kind.package.startswith("fanfold.")]
    sections = [*tables("Top level", General, nested=False), *tables("`[data]`", Data)]
    for kind in sorted(kinds, key=lambda kind: kind.name):
        sections += tables(f"`[{kind.name}]`", kind.load("settings").Settings)
    return "\n".join([HEAD, *sections, *tables("Cluster profile", ClusterProfile)])


def tables(title, model, nested=True):
    rows = [row(name, field) for name, field in model.model_fields.items()]
    yield "\n".join(
        [f"## {title}\n", "| Key | Default | Meaning | Later |", "|---|---|---|---|", *rows, ""]
    )
    for name, field in model.model_fields.items() if nested else ():
        for inner in dict.fromkeys(filter(is_model, types_in(field.annotation))):
            yield from tables(f"{title}: a table in `{name}`", inner)


def row(name, field):
    if not field.description:
        raise ValueError(f"The setting {name} has no docstring")
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    shown = "" if default is None else f"`{json.dumps(to_jsonable_python(default))}`"
    meaning = " ".join(field.description.split()).replace("|", r"\|")
    literals = (kind for kind in types_in(field.annotation) if get_origin(kind) is Literal)
    choices = [choice for kind in literals for choice in get_args(kind) if isinstance(choice, str)]
    if any(choice not in meaning for choice in choices):
        meaning += f" Choices: {', '.join(f'`{choice}`' for choice in choices)}."
    later = mark.value if (mark := amendable(field)) else ""
    return f"| `{name}` | {'required' if field.is_required() else shown} | {meaning} | {later} |"


def types_in(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from types_in(argument)


def is_model(kind):
    return isinstance(kind, type) and issubclass(kind, BaseModel)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

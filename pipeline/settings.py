"""What a kind's settings are built from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from pydantic import BaseModel, ConfigDict

MAX_FAILED = 0.05


class Amendable(Enum):
    """Marks, in `Annotated`, a setting that may change in a campaign that has results."""

    UPWARDS = "may be raised"
    FREELY = "may be changed"


@dataclass(frozen=True)
class Needs:
    """What a kind wants read from `[data]`.

    `numbers` and `labels` map a setting's key to the columns that it names. Those columns are read
    into `Study.named`, as floats and as text, and are not features.
    """

    data: Literal["required", "optional"] = "required"
    outcome: Literal["any", "classes", "none"] = "any"
    features: bool = True
    numbers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Table(BaseModel):
    """One table of a config. A field's docstring is its entry in the settings reference.

    A validator that reads a file finds the config's folder in `info.context["folder"]`.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class KindSettings(Table):
    """The table named after the kind."""

    def needs(self) -> Needs:
        return Needs()

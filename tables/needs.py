"""What a kind asks of the reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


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
    marks: Mapping[str, str] = field(default_factory=dict)
    """By column of `numbers`, a pattern of text such as `<10` that the kind interprets itself.
    Such cells are blank in the column, and their text is in its `marks_column`."""
    prediction: bool = False
    """Whether the kind takes `time`, `covariates`, `batch` and `counts`. Others refuse them."""


def marks_column(name: str) -> str:
    return f"{name} (marks)"

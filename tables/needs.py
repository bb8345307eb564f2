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

"""What a kind asks of the reader."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from fanfold.tables.names import matching, tidy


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


def with_exact_needs(needs: Needs, known: Collection[str]) -> Needs:
    """Each pattern is replaced by the `known` columns that it matches and no other key names."""
    named = {name for names in (*needs.numbers.values(), *needs.labels.values()) for name in names}

    def exact(wanted: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        return {
            key: [name for entry in own for name in columns(entry)] for key, own in wanted.items()
        }

    def columns(entry: str) -> list[str]:
        found = [] if tidy(entry) in known else matching(entry, known)
        return sorted(set(found) - named) or [entry]

    return replace(needs, numbers=exact(needs.numbers), labels=exact(needs.labels))


def marks_column(name: str) -> str:
    return f"{name} (marks)"

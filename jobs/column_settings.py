"""Settings that name columns."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator

Columns = Annotated[
    list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]
"""A list of columns, or one alone."""


def refuse_two_roles(columns: Iterable[str | None]) -> None:
    for name, count in Counter(filter(None, columns)).items():
        if count > 1:
            raise ValueError(f'column "{name}" is named twice. Give each column one role')

"""The range of shares from which a job's size is drawn."""

from typing import Annotated, TypeAlias

from pydantic import AfterValidator


def _checked(shares: tuple[float, float]) -> tuple[float, float]:
    if not 0 < shares[0] <= shares[1] <= 1:
        raise ValueError(
            "give two fractions above 0 and at most 1, the smaller first: 5–15% is [0.05, 0.15]"
        )
    return shares


Range: TypeAlias = Annotated[tuple[float, float], AfterValidator(_checked)]

"""A fitted learner: a model of prepared columns, and the link that makes predictions of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from fanfold.methods.common.arrays import Floats
from fanfold.methods.outcomes.outcome import Link

# Few enough that a kernel between them and the training rows stays in the cache.
_ROWS_AT_ONCE = 512


class Model(Protocol):
    def predict(self, design: Floats, /) -> Floats:
        """A row for each row."""


class Predictor(Protocol):
    def predict(self, design: Floats, context: Floats | None = None) -> Floats:
        """Rows × the outcome's columns. `context` holds the baseline's columns, if it has one."""


@dataclass(frozen=True)
class Learner:
    model: Model
    link: Link
    context_slopes: Floats | None = None
    """If the model's scores add to a baseline's: the columns of its context × responses."""

    def predict(self, design: Floats, context: Floats | None = None) -> Floats:
        pieces = []
        for start in range(0, max(len(design), 1), _ROWS_AT_ONCE):
            piece = slice(start, start + _ROWS_AT_ONCE)
            output = self.model.predict(design[piece])
            if self.context_slopes is not None:
                assert context is not None
                output = output + context[piece] @ self.context_slopes
            pieces.append(self.link(output))
        return np.concatenate(pieces)


LeftOut: TypeAlias = Callable[[], Floats]
"""Gives each training row's prediction, as if its group had not been among them."""
Fitted: TypeAlias = tuple[Learner, LeftOut | None]


@dataclass(frozen=True)
class Constant:
    expected: Floats

    def predict(self, design: Floats) -> Floats:
        return np.tile(self.expected, (len(design), 1))

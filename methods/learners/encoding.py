"""From the raw inputs of a model to the design that its learners were fitted to."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.baseline import Context, outcome_residuals
from fanfold.methods.learners.options import Imputation
from fanfold.methods.preparation.blanks import blank_places, disguised, telling_blanks
from fanfold.methods.preparation.design import Preparation, fit_preparation, typical_values


@dataclass(frozen=True)
class Encoding:
    """Of one modality, or of several side by side."""

    parts: tuple[Ints, ...]
    """The columns of each."""
    preparations: tuple[Preparation, ...]
    may_be_absent: bool = False
    """Not so for the only modality: there, a row with no values is imputed like any other."""
    context: Context | None = None

    @property
    def numeric(self) -> Mask:
        return np.concatenate([preparation.numeric for preparation in self.preparations])

    def usable(self, inputs: Floats) -> Mask:
        return has_all(inputs, self.parts if self.may_be_absent else ())

    def __call__(self, inputs: Floats) -> Floats:
        pairs = zip(self.parts, self.preparations, strict=True)
        designs = [
            preparation.apply(inputs.take(columns, axis=1)) for columns, preparation in pairs
        ]
        return designs[0] if len(designs) == 1 else np.hstack(designs)

    def context_of(self, inputs: Floats) -> Floats | None:
        return self.context.of_new(inputs) if self.context else None


def has_all(values: Floats, parts: Iterable[Ints]) -> Mask:
    """A row has a modality if it has any value of it."""
    complete = np.ones(len(values), dtype=bool)
    for columns in parts:
        complete &= ~np.isnan(values).take(columns, axis=1).all(axis=1)
    return complete


def prepare(
    rows: Rows, imputation: Imputation, generator: np.random.Generator
) -> tuple[Preparation, Floats]:
    """The preparation that suits these rows' features, and the design to train on."""
    values, levels = rows.values, rows.levels
    missing = np.isnan(values)
    gappy = missing.any(axis=0) & ~missing.all(axis=0)
    low = np.zeros(len(levels), dtype=bool) if rows.low_blanks is None else rows.low_blanks
    if imputation != "auto" or not (gappy | low).any():
        preparation = fit_preparation(values, levels, imputation, generator)
        return preparation, preparation.apply(values)
    residuals = outcome_residuals(rows)
    residuals = residuals - residuals.mean(axis=1, keepdims=True)
    residuals /= np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-300)
    fill, indicated = typical_values(values), np.zeros(len(levels), dtype=bool)
    free = gappy & ~rows.neutral_blanks
    # A feature with no blanks here may have them in new rows, and then follows its table.
    placed = (levels == 0) & ~rows.neutral_blanks & ~missing.all(axis=0)
    for known_low in (False, True):
        if (some := placed & (low == known_low)).any():
            fill[some] = blank_places(values[:, some], fill[some], residuals, known_low)
    lines = np.where(missing, fill, values)[:, free] * (levels[free] == 0)
    indicated[free] = telling_blanks(missing[:, free], lines, residuals, len(levels))
    preparation = fit_preparation(values, levels, fill=fill, indicated=indicated)
    return preparation, preparation.apply(
        disguised(values, gappy & rows.neutral_blanks, residuals, generator)
    )

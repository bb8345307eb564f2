"""A score that is a sum of terms in the inputs' own units, and so can be worked by hand."""

from dataclasses import dataclass, replace

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.outcomes.outcome import Link

# The forms of a term. One that is 0 or more is the code of a category.
NUMBER, BLANK, LOGARITHM = -1, -2, -3


@dataclass(frozen=True)
class Equation:
    source: Ints
    """For each term, the column of the inputs that it reads."""
    form: Ints
    low: Floats
    high: Floats
    """A number is clipped to these before any logarithm is taken. NaN for other terms."""
    coefficients: Floats
    """Terms × responses."""
    intercepts: Floats
    link: Link

    def terms(self, inputs: Floats) -> Floats:
        """Rows × terms. Where an input is blank, its `BLANK` term is 1 and its others are 0."""
        values, logged = inputs[:, self.source], self.form == LOGARITHM
        blank, terms = np.isnan(values), np.clip(values, self.low, self.high)
        terms[:, logged] = np.log(terms[:, logged])
        terms = np.where(self.form >= 0, values == self.form, terms)
        return np.where(self.form == BLANK, blank, np.where(blank, 0.0, terms))

    def scores(self, inputs: Floats) -> Floats:
        return self.terms(inputs) @ self.coefficients + self.intercepts

    def predict(self, inputs: Floats) -> Floats:
        return self.link(self.scores(inputs))

    def reading(self, columns: Ints) -> "Equation":
        """The same equation, for inputs in which its column `c` has moved to `columns[c]`."""
        return replace(self, source=columns[self.source])

"""The settings of every comparison of classifiers."""

from typing import Annotated

from pydantic import Field

from fanfold.methods.learners.options import Imputation
from fanfold.pipeline.settings import Amendable, KindSettings, Needs


class ComparisonSettings(KindSettings):
    folds: int = Field(default=5, ge=2)
    """Folds of the cross-validation. Each class needs at least this many subjects."""
    repeats: Annotated[int, Amendable.UPWARDS] = Field(default=10, ge=1)
    """How many times the subjects are dealt into folds afresh."""
    trees: int = Field(default=100, ge=1)
    """Trees in each random forest."""
    imputation: Imputation = "median"
    """What stands in for a missing value, learned in each training fold: `"median"`, the column's
    `"minimum"`, or a `"forest"`'s prediction from the other columns, which is slow."""

    def needs(self) -> Needs:
        return Needs(outcome="classes")

"""The settings of every comparison of classifiers."""

from typing import Annotated

from pydantic import Field

from fanfold.jobs.supervised.settings import ModelSettings
from fanfold.methods.learners.options import Imputation
from fanfold.pipeline.settings import Amendable, Needs


class ComparisonSettings(ModelSettings):
    folds: int = Field(default=5, ge=2)
    """Folds of the cross-validation. Each class needs at least this many subjects."""
    repeats: Annotated[int, Amendable.UPWARDS] = Field(default=10, ge=1)
    """How many times the subjects are dealt into folds afresh."""
    trees: int = Field(default=100, ge=1)
    """Trees in each random forest."""
    imputation: Imputation = "auto"
    """What stands in for a missing value, learned in each training fold: `"auto"` learns
    whether blanks lie low, as below a limit of detection, or say nothing. Otherwise the column's
    `"median"` or `"minimum"`, or a `"forest"`'s prediction from the other columns, which is slow.
    """

    primary: Annotated[tuple[str, str] | None, Amendable.FREELY] = None
    """The one comparison that was planned beforehand, as two methods of `tables/comparison.csv`:
    `["auto", "logistic"]`. It is tested without an adjustment for the other pairs."""

    def needs(self) -> Needs:
        return Needs(outcome="classes", prediction=True)

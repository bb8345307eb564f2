"""The `[density]` table."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from fanfold.jobs.column_settings import Columns, refuse_two_roles
from fanfold.pipeline.settings import Amendable, KindSettings, Needs

Probability = Annotated[float, Field(gt=0, lt=1)]

RESULT_COLUMNS = {"family", "weight", "rows", "mean", "sd", "ks", "probability", "quantile"}


class Settings(KindSettings):
    value: str
    """The column of measurements, one person to a row."""
    by: Columns = Field(default=[])
    """The columns whose combinations are strata. Each stratum has its own mean and SD."""
    weight: str | None = None
    """The column of survey weights."""
    shared_weights: bool = False
    """Whether all strata use one set of family weights. It suits many small strata."""
    quantiles: Annotated[list[Probability], Amendable.FREELY] = Field([0.05, 0.25, 0.5, 0.75, 0.95])
    """The probabilities whose quantiles are reported, and added by `predict`."""
    thresholds: Annotated[list[float], Amendable.FREELY] = Field(default=[])
    """The share of people above each of these values is reported."""
    repeats: Annotated[int, Amendable.UPWARDS] = Field(20, ge=1)
    """How many times the ensemble is fitted to half of the people and judged on the others."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        refuse_two_roles([self.value, *self.by, self.weight])
        for name in sorted(RESULT_COLUMNS & set(self.by) | {"mean", "sd"} & {self.value}):
            raise ValueError(f'the results have a column "{name}" of their own. Rename yours')
        return self

    def needs(self) -> Needs:
        numbers = {"value": [self.value], "weight": [self.weight] if self.weight else []}
        return Needs(outcome="none", features=False, numbers=numbers, labels={"by": self.by})

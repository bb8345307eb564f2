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
    design_strata: str | None = None
    """The column of the strata in which the survey was sampled. They affect only the intervals."""
    cluster: str | None = None
    """The column of primary sampling units. Default: `data.group`, or else each person."""
    max_weight: float | None = Field(None, gt=0)
    """Larger survey weights are lowered to this."""
    as_given: Columns = Field(default=[])
    """Columns in which a value that stands far apart, such as 999 or a huge weight, is real."""
    shrink: bool = True
    """Whether the weights lean towards the best single family, as far as the gain over it may be
    chance. If not, they minimise the KS distance to this sample, as in the paper."""
    shared_weights: bool = False
    """Whether all strata use one set of family weights. It suits many small strata."""
    quantiles: Annotated[list[Probability], Amendable.FREELY] = Field([0.05, 0.25, 0.5, 0.75, 0.95])
    """The probabilities whose quantiles are reported, and added by `predict`."""
    thresholds: Annotated[list[float], Amendable.FREELY] = Field(default=[])
    """The share of people above each of these values is reported."""
    repeats: Annotated[int, Amendable.UPWARDS] = Field(20, ge=1)
    """How many times the ensemble is fitted to half of the people and scored on the others."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        refuse_two_roles([self.value, *self.by, self.weight])
        refuse_two_roles([self.value, self.weight, self.design_strata, self.cluster])
        if self.max_weight and not self.weight:
            raise ValueError("max_weight has no effect without weight. Add that, or remove it")
        for name in sorted(RESULT_COLUMNS & set(self.by) | {"mean", "sd"} & {self.value}):
            raise ValueError(f'the results have a column "{name}" of their own. Rename yours')
        return self

    def needs(self) -> Needs:
        numbers = {"value": [self.value], "weight": [self.weight] if self.weight else []}
        design = {"design_strata": self.design_strata, "cluster": self.cluster}
        labels = {"by": self.by} | {key: [name] for key, name in design.items() if name}
        return Needs(outcome="none", features=False, numbers=numbers, labels=labels)

"""The `[codem]` table."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from fanfold.jobs.column_settings import Columns, refuse_two_roles
from fanfold.pipeline.settings import Amendable, KindSettings, Needs, Table

DRAWS_PER_JOB = 50
MOST_IN_A_LEVEL = 14


class Covariate(Table):
    """A `[codem.covariates.NAME]` table, where NAME is a numeric column."""

    level: Literal[1, 2, 3] = 1
    """The strength of the evidence that links it to the cause: 1 is the strongest."""
    sign: Literal[-1, 0, 1] = 0
    """1 (or "+") if it should raise mortality, -1 (or "-") if lower it, 0 if either may be."""

    @field_validator("sign", mode="before")
    @classmethod
    def _read_sign(cls, sign: Any) -> Any:
        words = {"+": 1, "positive": 1, "-": -1, "negative": -1}
        return words.get(sign, sign) if isinstance(sign, str) else sign


class Settings(KindSettings):
    location: Columns = Field(["location"], min_length=1)
    """The columns that name the place, broadest first. One is enough."""
    year: str = "year"
    """The column of years."""
    age: str = "age"
    """The column of ages or age groups, such as `5-9` and `80+`; "" if the table has none."""
    sex: str | None = None
    """The column of sexes, if the table has one."""
    deaths: str = "deaths"
    """The column of deaths from the cause. Leave it empty in the rows that have no data."""
    population: str = "population"
    """The column of people, or person-years, among whom the deaths were counted."""
    all_deaths: str | None = None
    """The column of deaths from all causes. Naming it adds the cause-fraction components."""
    covariates: dict[str, Covariate] = Field(default={})
    """The candidate covariates, by column."""
    covariate_sets: int = Field(8, ge=1, le=100)
    """The most sets of covariates kept for each response, besides the empty set."""
    knockouts: int = Field(5, ge=2)
    """How many times test 1 is drawn to rank the components."""
    draws: Annotated[int, Amendable.UPWARDS] = Field(1000, ge=100, multiple_of=DRAWS_PER_JOB)
    """The draws that the components share, by their weights."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        counts = [self.deaths, self.population, self.all_deaths]
        refuse_two_roles([*self.keys, *counts, *self.covariates])
        for level, count in Counter(each.level for each in self.covariates.values()).items():
            if count > MOST_IN_A_LEVEL:
                raise ValueError(
                    f"level {level} has {count} covariates, and every subset of a level is tried. "
                    f"Keep at most {MOST_IN_A_LEVEL} in it"
                )
        return self

    @property
    def keys(self) -> list[str]:
        """The columns that identify a cell."""
        return [name for name in (*self.location, self.year, self.age, self.sex) if name]

    def needs(self) -> Needs:
        numbers = {
            key: getattr(self, key) for key in ("year", "deaths", "population", "all_deaths")
        }
        labels = {"age": self.age, "sex": self.sex}
        return Needs(
            outcome="none",
            features=False,
            numbers={key: [name] for key, name in numbers.items() if name}
            | {"covariates": sorted(self.covariates)},
            labels={"location": self.location}
            | {key: [name] for key, name in labels.items() if name},
        )

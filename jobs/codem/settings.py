"""The `[codem]` table."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from fanfold.jobs.column_settings import Columns, refuse_two_roles
from fanfold.pipeline.settings import Amendable, KindSettings, Needs, Table

DRAWS_PER_JOB = 50
MOST_IN_A_LEVEL = 14
WIDEST_RANGE = 100
SUPPRESSED = r"(<=?|≤) *\d+|\d+ *(-|–|to) *\d+|\*+|supp(ressed)?|[sxc]|\[[sxc]\]"
"""How tables write a count that is too small to publish."""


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
    """The column of deaths from the cause. Leave it empty in the rows that have no data. A
    suppressed count, such as `<10` or `1-4`, is read as that range."""
    population: str = "population"
    """The column of people, or person-years, among whom the deaths were counted."""
    all_deaths: str | None = None
    """The column of deaths from all causes. Naming it adds the cause-fraction components."""
    completeness: str | None = None
    """The column of the share of deaths that are registered, such as 0.85. Empty is 1."""
    registration: list[dict[str, Any]] = Field(default=[])
    """Completeness for chosen rows, as in `[{ year = 2019, completeness = 0.5 }]`. Any key column
    may pick the rows. With 0, their counts are not used."""
    shocks: list[dict[str, Any]] = Field(default=[])
    """Epidemics and disasters, as in `[{ country = "Haiti", year = 2010 }]`. Their deaths are
    counted as registered, and do not affect other years."""
    find_outliers: bool = True
    """Whether years that stand far apart are sought, and then asked about or taken as shocks."""
    suppressed_below: int | None = Field(None, ge=0, le=WIDEST_RANGE)
    """Deaths marked `*` or `Suppressed`, or if there is no such mark the empty ones, are fewer than
    this. With 0, nothing is known of them."""
    totals: Columns = Field(default=[])
    """Places, ages or sexes whose rows add up other rows, beyond those that are recognised."""
    not_totals: Columns = Field(default=[])
    """Labels that only look like totals."""
    sources: bool = False
    """Confirms that several rows for one cell are different sources for the same people."""
    as_given: Columns = Field(default=[])
    """Covariates in which a value that looks like a code for no data, such as −99, is real."""
    covariates: dict[str, Covariate] = Field(default={})
    """The candidate covariates, by column."""
    covariate_sets: int = Field(8, ge=1, le=100)
    """The most sets of covariates kept for each response, besides the empty set."""
    knockouts: int = Field(5, ge=2)
    """How many times test 1 is drawn to rank the components."""
    draws: Annotated[int, Amendable.UPWARDS] = Field(1000, ge=100, multiple_of=DRAWS_PER_JOB)
    """The draws that the components share, by their weights."""
    standard_population: Annotated[dict[str, NonNegativeFloat], Amendable.FREELY] = Field(
        default={}
    )
    """A weight for each age label. Default: the WHO world standard."""
    life_expectancy: Annotated[dict[str, NonNegativeFloat], Amendable.FREELY] = Field(default={})
    """The years lost by a death, for each age label. Default: the reference life table of the
    Global Burden of Disease 2019."""
    compare_years: Annotated[list[tuple[float, float]], Amendable.FREELY] = Field(default=[])
    """Pairs of years for `change.csv`. Default: the last year with data against the first, and
    against the year before."""
    save_draws: Annotated[bool, Amendable.FREELY] = False
    """Whether to write `draws.csv`, with a column for each draw of the rate."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        counts = [self.deaths, self.population, self.all_deaths, self.completeness]
        refuse_two_roles([*self.keys, *counts, *self.covariates])
        for key, extra in (("shocks", set()), ("registration", {"completeness"})):
            for entry in getattr(self, key):
                for name in sorted(entry.keys() - {*self.keys, *extra}):
                    raise ValueError(f'{key} names "{name}". Use any of: {", ".join(self.keys)}')
        for entry in self.registration:
            share = entry.get("completeness")
            if not isinstance(share, int | float) or not 0 <= share <= 1.5:
                raise ValueError("each entry of registration needs a completeness, such as 0.85")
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
            key: getattr(self, key)
            for key in ("year", "deaths", "population", "all_deaths", "completeness")
        }
        labels = {"age": self.age, "sex": self.sex}
        return Needs(
            outcome="none",
            features=False,
            numbers={key: [name] for key, name in numbers.items() if name}
            | {"covariates": sorted(self.covariates)},
            labels={"location": self.location}
            | {key: [name] for key, name in labels.items() if name},
            marks={name: SUPPRESSED for name in (self.deaths, self.all_deaths) if name},
        )

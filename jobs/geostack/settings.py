"""The `[geostack]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fanfold.jobs.column_settings import Columns, refuse_two_roles
from fanfold.pipeline.settings import KindSettings, Needs


class Settings(KindSettings):
    coordinates: list[str] = Field(min_length=2, max_length=2)
    """Two columns: longitude and latitude, or easting and northing."""
    units: Literal["degrees", "metres"] = "degrees"
    """Of the coordinates."""
    positive: str = "positive"
    """The column of people found positive. A row that leaves it empty is only predicted."""
    positive_as: Literal["count", "percent", "share"] | None = None
    """What that column holds. Default: a count, with a question if it looks like a prevalence."""
    tested: str = "tested"
    """The column of people tested."""
    covariates: Columns = Field(default=[])
    """Numeric columns that are known wherever the map is wanted."""
    time: str | None = None
    """A numeric column, such as the year, if prevalence is to vary over time too."""
    as_given: Columns = Field(default=[])
    """Columns in which a value that looks like a code for no data, such as −99, is real."""
    folds: int = Field(5, ge=2, le=20)
    """For the out-of-fold predictions that set the weights, and for each kind of validation."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        refuse_two_roles([*self.predictors, self.positive, self.tested])
        return self

    @property
    def position(self) -> list[str]:
        """The coordinates, longitude first if their names tell which it is; then time."""
        first, second = (name.lower() for name in self.coordinates)
        swapped = "lat" in first and ("lon" in second or "lng" in second)
        return self.coordinates[:: -1 if swapped else 1] + ([self.time] if self.time else [])

    @property
    def predictors(self) -> list[str]:
        return [*self.position, *sorted(self.covariates)]

    def needs(self) -> Needs:
        numbers = {
            "coordinates": self.coordinates,
            "positive": [self.positive],
            "tested": [self.tested],
            "covariates": self.covariates,
            "time": [self.time] if self.time else [],
        }
        return Needs(outcome="none", features=False, numbers=numbers)

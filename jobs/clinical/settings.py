"""The `[clinical]` table."""

from pydantic import PositiveInt

from fanfold.jobs.comparison.settings import ComparisonSettings


class Settings(ComparisonSettings):
    top: tuple[PositiveInt, ...] = (2, 5, 10, 20, 50)
    """The numbers of features, k, to select by Fisher score. Each dummy variable counts as one.
    A number that would select them all is left out, since each learner also runs on all."""

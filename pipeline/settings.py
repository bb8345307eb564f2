"""What a kind's settings are built from."""

from enum import Enum

from fanfold.config_table import Table as Table
from fanfold.tables.needs import Needs as Needs

MAX_FAILED = 0.05


class Amendable(Enum):
    """Marks, in `Annotated`, a setting that may change in a campaign that has results."""

    UPWARDS = "may be raised"
    FREELY = "may be changed"


class KindSettings(Table):
    """The table named after the kind."""

    def needs(self) -> Needs:
        return Needs()

    def worker_modules(self) -> list[str]:
        """What jobs import beyond the kind's `campaign` module. Local workers load it only once."""
        return []

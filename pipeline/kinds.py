"""Finding a kind by its entry point, and importing only the part of it that is needed."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from types import ModuleType
from typing import Literal

from fanfold.errors import InputError

Part = Literal["settings", "campaign", "predict", "evaluate", "example"]


@dataclass(frozen=True)
class Kind:
    name: str
    package: str

    @property
    def version(self) -> int:
        """Its package's `VERSION`, which covers all that it computes outside its jobs."""
        return getattr(import_module(self.package), "VERSION", 1)

    def has(self, part: Part) -> bool:
        return find_spec(f"{self.package}.{part}") is not None

    def load(self, part: Part) -> ModuleType:
        if not self.has(part):
            raise InputError(f'Campaigns of the kind "{self.name}" do not offer "{part}".')
        return import_module(f"{self.package}.{part}")


@cache
def installed_kinds() -> dict[str, Kind]:
    return {
        point.name: Kind(point.name, point.value) for point in entry_points(group="fanfold.kinds")
    }


def find_kind(name: object) -> Kind:
    kinds = installed_kinds()
    if not isinstance(name, str) or name.lower() not in kinds:
        problem = '"kind" is missing' if name is None else f'There is no kind "{name}"'
        raise InputError(f"{problem}. Choose one of: {', '.join(sorted(kinds))}.")
    return kinds[name.lower()]

"""Experiments, from a list, a grid or the authors' argument file."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationInfo

from fanfold.jobs.cbda.ranges import Range
from fanfold.pipeline.settings import Amendable, Table

_HEADER = ("M", "misValperc", "Kcol_min", "Kcol_max", "Nrow_min", "Nrow_max")


class Experiment(Table):
    """One set of jobs. What it leaves out is taken from `[cbda]`."""

    jobs: Annotated[int | None, Field(ge=1), Amendable.UPWARDS] = None
    """How many subsamples this experiment fits."""
    missing: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of cells hidden at random from its jobs, to try the imputation."""
    feature_range: Range | None = None
    """The least and greatest share of the features in one of its jobs."""
    case_range: Range | None = None
    """The least and greatest share of the training rows in one of its jobs."""


def listed_experiments(value: Any, info: ValidationInfo) -> Any:
    """Each way of writing `experiments`, as a list of tables."""
    if isinstance(value, str | Path):
        return read_argument_file(Path((info.context or {}).get("folder", ""), value))
    if isinstance(value, dict):
        choices = [_choices(key, entry) for key, entry in value.items()]
        if not all(choices):
            raise ValueError("a list in the grid is empty. Give it a value, or remove its key")
        return [dict(zip(value, chosen, strict=True)) for chosen in product(*choices)]
    return value


def read_argument_file(path: Path) -> list[dict[str, Any]]:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise ValueError(f"cannot read {path} ({error.strerror}). Correct the path") from error
    lines = [
        (number, line.split()) for number, line in enumerate(text.splitlines(), 1) if line.strip()
    ]
    header = [name.strip('"') for name in lines[0][1]] if lines else []
    if sorted(header) != sorted(_HEADER) or len(lines) < 2:
        raise ValueError(
            f'{path} must have the header "{" ".join(_HEADER)}", then a line for each experiment'
        )
    return [_experiment(header, cells, f"{path}, line {number}") for number, cells in lines[1:]]


def _choices(key: str, entry: Any) -> list[Any]:
    """A key's values in a grid, where a single value may stand without a list around it."""
    if not isinstance(entry, list | tuple):
        return [entry]
    one_range = key.endswith("_range") and entry and not isinstance(entry[0], list | tuple)
    return [entry] if one_range else list(entry)


def _experiment(header: list[str], cells: list[str], where: str) -> dict[str, Any]:
    try:
        row = dict(zip(header, map(float, cells), strict=True))
        jobs, missing, *limits = (row[name] for name in _HEADER)
        shares = [limit / 100 for limit in limits]
        experiment = {
            "jobs": jobs,
            "missing": missing / 100,
            "feature_range": shares[:2],
            "case_range": shares[2:],
        }
        return Experiment.model_validate(experiment).model_dump()
    except ValueError as error:
        raise ValueError(
            f'{where}: "{" ".join(cells)}" is not an experiment. Give six numbers: the jobs, then '
            "percentages up to 100, each minimum above 0 and no greater than its maximum"
        ) from error

"""A cluster profile. It is no part of a campaign's identity."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or {}).get("folder", Path.cwd()) / path.expanduser()
    if not path.is_file():
        raise ValueError(f"{path} does not exist.")
    return path


File = Annotated[Path, AfterValidator(_existing_file)]

_OURS = ("security", "protocol", "job_name", "name", "log_directory", "n_workers", "nanny")


class ClusterProfile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    backend: Literal["local", "slurm", "pbs", "sge", "lsf", "existing"] = "local"
    """Where workers come from."""
    workers: Annotated[int, Field(ge=0)] | None = None
    """For `local`: worker processes. One per usable core by default; 0 runs jobs in the driver."""
    nodes: Annotated[int, Field(ge=1)] | None = None
    """For a batch system: `submit` asks for one job of this many nodes, which holds the driver and
    its workers. More than one needs `slurm`. Without it, workers are separate jobs."""
    max_jobs: Annotated[int, Field(ge=1)] = 10
    """For separate worker jobs: the most that are queued or running at once."""
    patience: Annotated[float, Field(gt=0)] = 120
    """Seconds that a started worker may take to connect."""
    options: dict[str, Any] = {}
    """dask-jobqueue's keywords for one worker job or, with `nodes`, for each node."""
    driver: dict[str, Any] = {}
    """For `submit` without `nodes`: where the driver's job differs from a worker's."""
    address: str | None = None
    """For `existing`: the scheduler's address."""
    tls_ca_file: File | None = None
    """For `existing`: the certificate authority."""
    tls_cert: File | None = None
    """For `existing`: the client's certificate."""
    tls_key: File | None = None
    """For `existing`: the client's key."""

    @property
    def is_batch(self) -> bool:
        return self.backend not in ("local", "existing")

    @property
    def processes(self) -> int:
        """Workers in each job, or on each node."""
        return int(self.options.get("processes", self.options["cores"]))

    @model_validator(mode="after")
    def _suits_backend(self) -> Self:
        if self.backend == "existing" and not self.address:
            raise ValueError('backend = "existing" needs address = "tls://HOST:PORT".')
        if self.address and self.backend != "existing":
            raise ValueError('address needs backend = "existing".')
        if not self.is_batch and (self.options or self.driver):
            raise ValueError('[options] are for a batch system. Add backend = "slurm", say.')
        if self.is_batch and not {"cores", "memory"} <= set(self.options):
            raise ValueError('[options] needs one job\'s size, as in cores = 8, memory = "16GB".')
        if self.nodes and not self.is_batch:
            raise ValueError('nodes is for a batch system. Add backend = "slurm", say.')
        if self.nodes and (self.driver or "max_jobs" in self.model_fields_set):
            raise ValueError("With nodes there is only one job. Remove [driver] and max_jobs.")
        if (self.nodes or 1) > 1 and self.backend != "slurm":
            raise ValueError('Several nodes in one job need backend = "slurm". Set nodes = 1.')
        if ours := [key for key in _OURS if key in self.options or key in self.driver]:
            raise ValueError(f'fanfold sets "{ours[0]}" itself. Remove it from the profile.')
        return self

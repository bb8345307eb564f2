"""Talking to a batch system: submitting, listing and cancelling the jobs of one name."""

import getpass
import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from fanfold.cluster.pool import ClusterError, ProfileError

# Reasons for which Slurm keeps a job pending until somebody acts, with what to do.
_HOPELESS = {
    "PartitionTimeLimit|MaxWallDurationPerJob": "Shorten `walltime`, or choose another `queue`.",
    "PartitionDown|PartitionInactive": "The partition takes no jobs. Choose another `queue`.",
    "PartitionNodeLimit|PartitionConfig|BadConstraints|Max.*Per(Job|Node)|MaxMemPerLimit|QOSMin": (
        "No node may run a job of this size. Change `cores`, `memory` or `queue`."
    ),
    "InvalidAccount|InvalidQOS|AccountNotAllowed|QOSNotAllowed": "Check `account` and the QOS.",
    "JobHeldAdmin|DependencyNeverSatisfied|requeued held": "Ask the cluster's administrators.",
}


class QueueError(ClusterError):
    """A command of the batch system said no."""


@dataclass(frozen=True)
class Queued:
    running: bool
    reason: str = ""

    @property
    def remedy(self) -> str | None:
        """What to do about a job that will never start by itself."""
        hopeless = (text for reason, text in _HOPELESS.items() if re.search(reason, self.reason))
        return None if self.running else next(hopeless, None)

    @property
    def diagnosis(self) -> str:
        return f"It is pending for a reason that will not clear: {self.reason}. {self.remedy}"


@dataclass(frozen=True)
class Queue:
    job_class: str
    """In dask-jobqueue's module of the backend's name."""
    submit_command: Callable[[Path], list[str]]
    """Given the log's path, which is safer as an argument than in a directive."""
    cancel_command: str
    listing: Callable[[str], dict[str, Queued]]
    """This user's unfinished jobs of a name, by id."""

    def submit(self, script: str, log: Path) -> str:
        """The job starts in its log's folder."""
        answer = call(self.submit_command(log), script, log.parent)
        if not (number := re.search(r"(?:^|[Jj]ob <?)(\d+)", answer, re.MULTILINE)):
            raise QueueError(f"The answer holds no job id: {answer.strip()}")
        return number[1]

    def cancel(self, ids: Sequence[str]) -> None:
        if ids:
            call([self.cancel_command, *ids], check=False)  # Some may have ended by themselves.


def call(
    command: Sequence[str], text: str = "", folder: Path | None = None, check: bool = True
) -> str:
    # A driver that is itself a job must not pass its own allocation on to workers.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SLURM_") or name.startswith("SLURM_CONF")
    }
    try:
        done = subprocess.run(
            command,
            input=text,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
    except FileNotFoundError:
        raise ClusterError(
            f"{command[0]} is not on the PATH. Run this on the cluster's login node, "
            "and check `backend` in the profile."
        ) from None
    except subprocess.TimeoutExpired:
        raise QueueError(f"{command[0]} gave no answer in two minutes.") from None
    if check and done.returncode:
        raise QueueError((done.stderr or done.stdout).strip())
    return done.stdout


def _slurm(name: str) -> dict[str, Queued]:
    lines = call(["squeue", "-h", "-a", "-u", str(os.getuid()), "-n", name, "-o", "%i|%T|%r"])
    rows = (line.split("|", 2) for line in lines.splitlines())
    return {
        job: Queued(state == "RUNNING", reason)
        for job, state, reason in rows
        if state != "COMPLETING"
    }


def _pbs(name: str) -> dict[str, Queued]:
    select = ["qselect", "-u", getpass.getuser(), "-N", name, "-s"]
    return {
        job.partition(".")[0]: Queued(states == "R")
        for states in ("QHW", "R")
        for job in call([*select, states]).split()
    }


def _sge(name: str) -> dict[str, Queued]:
    listing = ElementTree.fromstring(call(["qstat", "-xml", "-u", getpass.getuser()]))
    return {
        job.findtext("JB_job_number", ""): Queued(job.get("state") == "running")
        for job in listing.iter("job_list")
        if job.findtext("JB_name") == name
    }


def _lsf(name: str) -> dict[str, Queued]:
    # bjobs reports an empty list as an error.
    lines = call(["bjobs", "-noheader", "-J", name, "-o", "jobid stat"], check=False)
    return {job: Queued(state == "RUN") for job, state in re.findall(r"(?m)^(\d+)\s+(\w+)", lines)}


QUEUES = {
    "slurm": Queue(
        "SLURMJob", lambda log: ["sbatch", "-o", str(log).replace("%", "%%")], "scancel", _slurm
    ),
    "pbs": Queue("PBSJob", lambda log: ["qsub", "-j", "oe", "-o", log.name], "qdel", _pbs),
    "sge": Queue("SGEJob", lambda log: ["qsub", "-terse", "-j", "y", "-o", log.name], "qdel", _sge),
    "lsf": Queue("LSFJob", lambda log: ["bsub", "-o", log.name], "bkill", _lsf),
}


def job_name(role: str, workspace: Path) -> str:
    """Of this campaign alone, and within PBS's 15 characters."""
    return f"ff{role[0]}-{hashlib.sha256(bytes(workspace)).hexdigest()[:11]}"


def rejection(error: QueueError) -> ProfileError:
    return ProfileError(
        f"The batch system rejected the job:\n{error}\nCheck `queue`, `account`, `cores`, `memory` "
        "and `walltime` in the profile. If the site rejects --mem, set "
        'job_directives_skip = ["--mem"].'
    )


def log_tail(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines()[-12:] if log.exists() else []
    return f"\nThe end of {log}:\n" + "".join(f"  {line}\n" for line in lines) if lines else ""

"""Talking to a batch system: submitting, listing and cancelling the jobs of one name."""

import getpass
import hashlib
import os
import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal
from xml.etree import ElementTree

from fanfold.cluster.pool import ClusterError, ProfileError

_HELD = "JobHeldAdmin|DependencyNeverSatisfied|requeued.in.held|JobHoldMaxRequeue"
_LAUNCH_FAILED = "requeued.held|error state"
# Reasons for which a job stays pending until somebody acts, with what to do.
_REMEDIES = {
    "PartitionTimeLimit|MaxWallDurationPerJob": "Shorten `walltime`, or choose another `queue`.",
    "PartitionDown|PartitionInactive": "The partition takes no jobs. Choose another `queue`.",
    "PartitionNodeLimit|PartitionConfig|BadConstraints|Max.*Per(Job|Node)|MaxMemPerLimit|QOSMin": (
        "No node may run a job of this size. Change `cores`, `memory`, `nodes` or `queue`."
    ),
    "InvalidAccount|InvalidQOS|AccountNotAllowed|QOSNotAllowed": "Check `account` and the QOS.",
    f"{_HELD}|{_LAUNCH_FAILED}": "Ask the cluster's administrators.",
}
_NO_ANSWER = (
    "timed out|no answer|unable to contact|connection refused|cannot connect|zero bytes|"
    "temporarily|try again|not responding|is down|backup controller"
)


class QueueError(ClusterError):
    """A command of the batch system failed."""

    @property
    def is_transient(self) -> bool:
        """Whether the controller did not answer. It may have obeyed all the same."""
        return bool(re.search(_NO_ANSWER, str(self), re.IGNORECASE))


@dataclass(frozen=True)
class QueuedJob:
    state: Literal["pending", "running", "completing"]
    """A suspended job is pending. A completing one may become pending again."""
    reason: str = ""

    @property
    def remedy(self) -> str | None:
        """What to do about a job that will never start by itself."""
        remedies = (text for reason, text in _REMEDIES.items() if re.search(reason, self.reason))
        return next(remedies, None) if self.state == "pending" else None

    @property
    def is_held(self) -> bool:
        """Whether this job has been set aside, where another like it might run."""
        return self.state == "pending" and bool(
            re.search(f"{_HELD}|JobHeldUser|suspended", self.reason)
        )

    @property
    def failed_to_launch(self) -> bool:
        return self.state == "pending" and bool(re.search(_LAUNCH_FAILED, self.reason))

    @property
    def diagnosis(self) -> str:
        return f"It is pending for a reason that will not clear: {self.reason}. {self.remedy}"


_SUSPENDED = QueuedJob("pending", "suspended")
_SLURM_STATES = {
    "RUNNING": QueuedJob("running"),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), QueuedJob("completing")),
    **dict.fromkeys(("SUSPENDED", "STOPPED"), _SUSPENDED),
}


@dataclass(frozen=True)
class Queue(ABC):
    """This user's jobs of one name."""

    name: str
    clusters: Sequence[str] = ()
    """Slurm's `--clusters`, if the jobs go to another cluster than the local one."""

    job_class: ClassVar[str]
    """In dask-jobqueue's module of the backend's name."""
    job_variable: ClassVar[str]
    """The environment variable that holds a job's id."""
    cancel_command: ClassVar[str] = "qdel"

    @abstractmethod
    def submit_command(self, log: Path) -> list[str]:
        """The log's path is safer as an argument than in a directive."""

    @abstractmethod
    def jobs(self) -> dict[str, QueuedJob]:
        """Those that have not left the queue, by id."""

    def submit(self, script: str, log: Path) -> str:
        """The job starts in its log's folder."""
        answer = call(self.submit_command(log), script, log.parent)
        if not (number := re.search(r"(?:^|[Jj]ob <?)(\d+)", answer, re.MULTILINE)):
            raise QueueError(f"The answer holds no job id: {answer.strip()}")
        return number[1]

    def cancel(self, ids: Sequence[str]) -> None:
        """It also fails for a job that has just ended, so only `jobs` can tell if it worked."""
        if ids:
            call([self.cancel_command, *ids])


class Slurm(Queue):
    job_class, job_variable = "SLURMJob", "SLURM_JOB_ID"

    def submit_command(self, log: Path) -> list[str]:
        return ["sbatch", "--open-mode=append", "-o", str(log).replace("%", "%%")]

    def jobs(self) -> dict[str, QueuedJob]:
        asked = ["-h", "-a", "-u", str(os.getuid()), "-n", self.name, "-o", "%i|%T|%r"]
        lines = "".join(call(["squeue", *cluster, *asked]) for cluster in self.cluster_options())
        rows = re.findall(r"(?m)^(\d+)\|(\w+)\|(.*)", lines)
        return {
            job: _SLURM_STATES.get(state, QueuedJob("pending", why)) for job, state, why in rows
        }

    def cancel(self, ids: Sequence[str]) -> None:
        # With the name, since another cluster may have given the same id to another job.
        for cluster in self.cluster_options() if ids else ():
            call(["scancel", *cluster, "-n", self.name, *ids])

    def cluster_options(self) -> list[list[str]]:
        return [["-M", cluster] for cluster in self.clusters] or [[]]


class PBS(Queue):
    job_class, job_variable = "PBSJob", "PBS_JOBID"

    def submit_command(self, log: Path) -> list[str]:
        return ["qsub", "-j", "oe", "-o", log.name]

    def jobs(self) -> dict[str, QueuedJob]:
        try:
            pending = self._ids("QHWTSU")
        except QueueError:
            pending = self._ids("QHWTS")  # Torque has no state U.
        running = dict.fromkeys(self._ids("R"), QueuedJob("running"))
        completing = dict.fromkeys(self._ids("E"), QueuedJob("completing"))
        return completing | dict.fromkeys(pending, QueuedJob("pending")) | running

    def _ids(self, states: str) -> list[str]:
        found = call(["qselect", "-u", getpass.getuser(), "-N", self.name, "-s", states])
        return [job.partition(".")[0] for job in found.split()]


class GridEngine(Queue):
    job_class, job_variable = "SGEJob", "JOB_ID"

    def submit_command(self, log: Path) -> list[str]:
        return ["qsub", "-terse", "-j", "y", "-o", log.name]

    def jobs(self) -> dict[str, QueuedJob]:
        answer = call(["qstat", "-xml", "-u", getpass.getuser()])
        try:
            listing = ElementTree.fromstring(answer)
        except ElementTree.ParseError:
            raise QueueError(f"qstat gave no answer in XML: {answer:.200}") from None
        return {
            job.findtext("JB_job_number", ""): self._job(job)
            for job in listing.iter("job_list")
            if job.findtext("JB_name") == self.name
        }

    def _job(self, job: ElementTree.Element) -> QueuedJob:
        letters = set(job.findtext("state", ""))
        if "d" in letters:
            return QueuedJob("completing")
        if letters & set("sST"):
            return _SUSPENDED
        if job.get("state") == "running" and "E" not in letters:
            return QueuedJob("running")
        return QueuedJob("pending", "error state" if "E" in letters else "")


class LSF(Queue):
    job_class, job_variable, cancel_command = "LSFJob", "LSB_JOBID", "bkill"

    def submit_command(self, log: Path) -> list[str]:
        return ["bsub", "-o", log.name]

    def jobs(self) -> dict[str, QueuedJob]:
        try:
            lines = call(["bjobs", "-noheader", "-J", self.name, "-o", "jobid stat"])
        except QueueError as error:
            if not re.search(r"Job <.*> is not found|No (\w+ )?job found", str(error)):
                raise
            return {}  # bjobs reports an empty list as an error.
        return {
            job: _SUSPENDED
            if "SUSP" in state
            else QueuedJob("running" if state == "RUN" else "pending")
            for job, state in re.findall(r"(?m)^(\d+)\s+(\w+)", lines)
            if state not in ("DONE", "EXIT")
        }


QUEUES: dict[str, type[Queue]] = {"slurm": Slurm, "pbs": PBS, "sge": GridEngine, "lsf": LSF}


def call(command: Sequence[str], text: str = "", folder: Path | None = None) -> str:
    # A driver that is itself a job must not pass its own allocation on to workers. SQUEUE_ and
    # SCANCEL_ variables are filters, which would hide jobs.
    hidden = r"SLURM_(?!CONF|CLUSTERS$|JWT$)|SQUEUE_|SCANCEL_"
    environment = {name: value for name, value in os.environ.items() if not re.match(hidden, name)}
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
    if done.returncode:
        raise QueueError((done.stderr or done.stdout).strip())
    return done.stdout


def job_name(role: str, workspace: Path) -> str:
    """Of this campaign alone, and within PBS's 15 characters."""
    return f"ff{role[0]}-{hashlib.sha256(bytes(workspace)).hexdigest()[:11]}"


def rejection(error: QueueError) -> ClusterError:
    if error.is_transient:
        return ClusterError(f"The batch system does not answer:\n{error}\nTry again later.")
    return ProfileError(
        f"The batch system rejected the job:\n{error}\nCheck `queue`, `account`, `cores`, `memory` "
        "and `walltime` in the profile. If the site rejects --mem, set "
        'job_directives_skip = ["--mem"].'
    )


def log_tail(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines()[-12:] if log.exists() else []
    return f"\nThe end of {log}:\n" + "".join(f"  {line}\n" for line in lines) if lines else ""

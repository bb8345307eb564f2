"""`fanfold check`: trying a cluster profile with one tiny job."""

import re
import shutil
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from fanfold.cluster.allocation import is_in_job
from fanfold.cluster.connect import connector
from fanfold.cluster.driver_job import LOG, driver_jobs, submit_driver
from fanfold.cluster.pool import ClusterError, Pool, ProfileError, Workload
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.queues import QUEUES, QueueError, Slurm, call, log_tail, rejection
from fanfold.cluster.scripts import driver_script, worker_script
from fanfold.cluster.workspace import cancel_all, clear_at_end, profile_queue
from fanfold.durable import read_when_visible, write_json
from fanfold.pipeline.driver import explained
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.record import package_versions

_WORKS = "The profile works."
_QUEUE_SECONDS = 600
_PATIENCE = 60

Note = Callable[[str], None]


def check_profile(profile: ClusterProfile, place: Path, note: Note) -> str:
    """Raises, with what to change, unless a campaign could run in the folder `place`."""
    with explained(Folder(place)):
        workspace = Path(tempfile.mkdtemp(prefix="fanfold-check-", dir=place)).resolve()
        try:
            if profile.nodes and is_in_job(profile):
                _try_workers(profile, workspace, note)
            elif profile.is_batch:
                _check_full_size(profile, workspace, note)
                (_try_allocation if profile.nodes else _try_workers)(
                    _tiny(profile), workspace, note
                )
            else:
                _try_workers(profile.model_copy(update={"workers": 1}), workspace, note)
        finally:
            shutil.rmtree(workspace, ignore_errors=True)
    return _WORKS


def _tiny(profile: ClusterProfile) -> ClusterProfile:
    sized = ("job_cpu", "job_mem", "ncpus", "mem")
    options = {key: value for key, value in profile.options.items() if key not in sized}
    walltime = "00:05" if profile.backend == "lsf" else "00:05:00"
    options |= {"cores": 1, "processes": 1, "memory": "2GB", "walltime": walltime}
    smaller = {"options": options, "patience": min(profile.patience, _PATIENCE)}
    smaller |= {"nodes": min(profile.nodes, 2)} if profile.nodes else {"max_jobs": 1}
    return profile.model_copy(update=smaller)


def _check_full_size(profile: ClusterProfile, workspace: Path, note: Note) -> None:
    """Slurm can judge the real jobs without running them."""
    scripts = [driver_script(profile, workspace, [])]
    scripts += [] if profile.nodes else [worker_script(profile, workspace)]
    queue = profile_queue(profile, "worker", workspace)
    if not isinstance(queue, Slurm):
        return
    for script, options in zip(
        scripts, (profile.options | profile.driver, profile.options), strict=False
    ):
        try:
            call(["sbatch", "--test-only"], script, workspace)
            partition = ["-p", options["queue"]] if "queue" in options else []
            listed = call(["sinfo", *queue.cluster_options()[0], "-h", *partition, "-o", "%P|%l"])
        except QueueError as error:
            raise rejection(error) from None
        # --test-only passes a walltime over the limit, and the job then waits for ever.
        limits = re.findall(r"(?m)\|(.+)" if partition else r"(?m)\*\|(.+)", listed)
        asked = str(options.get("walltime", 0))
        if limits and all(_seconds(asked) > _seconds(limit) for limit in limits):
            raise ProfileError(
                f"The walltime {asked} is over the partition's limit of {limits[0]}. "
                "Shorten `walltime`, or choose another `queue`."
            )
    note("Slurm accepts jobs of the profile's size.")


def _seconds(walltime: str) -> float:
    """Of Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", walltime):
        return float("inf")
    days, _, rest = walltime.rpartition("-")
    parts = list(map(int, rest.split(":")))
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86_400 + sum(p * unit for p, unit in zip(parts, units, strict=False))


def _try_allocation(profile: ClusterProfile, workspace: Path, note: Note) -> None:
    """Submits a job that runs this same check from inside."""
    write_json(workspace / "profile.json", profile.model_dump(mode="json", exclude_unset=True))
    arguments = ["check", str(workspace / "profile.json"), "--out", str(workspace)]
    script, deadline = driver_script(profile, workspace, arguments, requeue=False), _deadline()
    try:
        note(f"Submitted job {submit_driver(profile, workspace, script)}.")
        while (jobs := driver_jobs(workspace)) != {}:
            _wait(deadline, " ".join(job.reason for job in (jobs or {}).values()))
    finally:
        cancel_all(profile_queue(profile, "driver", workspace))
    log = workspace / LOG
    if (logged := read_when_visible(log, bool)) is None:
        raise ProfileError(_unshared(workspace))
    if _WORKS not in logged.decode(errors="replace"):
        raise ProfileError(
            "The job failed. If its log shows a missing module or program, set `python` or "
            f"`job_script_prologue`.{log_tail(log)}"
        )
    note(logged.decode(errors="replace").partition(_WORKS)[0].strip())


def _try_workers(profile: ClusterProfile, workspace: Path, note: Note) -> None:
    def fail_on_idle_node(text: str) -> None:
        raise ProfileError(text)

    (sign := workspace / "sign").write_text("seen")
    connect = connector(profile, None, workspace, [], fail_on_idle_node if profile.nodes else note)
    assert connect is not None
    with ExitStack() as stack:
        stack.callback(clear_at_end, workspace, note, finished=True)
        pool, deadline = stack.enter_context(connect()), _deadline()
        wanted = profile.nodes * profile.processes if profile.nodes else 1
        while pool.adapt(Workload(blocks=1, seconds=1)) < wanted:
            _wait(deadline, "")
        _try_each(pool, profile, sign, note)


def _try_each(pool: Pool, profile: ClusterProfile, sign: Path, note: Note) -> None:
    submits = profile.is_batch and not profile.nodes
    backend = profile.backend if submits else None
    for worker in pool.client.nthreads():
        asked = (_look_around, sign, package_versions(), backend)
        host, problem = pool.client.submit(*asked, workers=[worker], pure=False).result()
        if problem:
            raise ProfileError(f"On {host}: {problem}")
        note(f"A worker on {host} connects, has the same packages and can write in the folder.")
    if submits:
        note(
            "The driver ran on this machine. With `fanfold submit` it runs on a compute node: if "
            "those cannot reach each other, set `nodes = 1`."
        )


def _look_around(sign: Path, versions: dict[str, str], backend: str | None) -> tuple[str, str]:
    """Runs on a worker. Returns its host, and what is wrong there."""
    from fanfold.pipeline.computing.task import check_versions

    host = socket.gethostname()
    check_versions(versions)
    if read_when_visible(sign, bool) is None:
        return host, _unshared(sign.parent)
    try:
        sign.with_name("answer").write_text(host)
        if backend:
            QUEUES[backend]("fanfold-check").jobs()
    except OSError as error:
        return host, f"{sign.parents[1]} cannot be written in ({error.strerror}). Choose another."
    except ClusterError as error:
        return host, (
            f"the queue cannot be reached ({error}), so a submitted driver could start no worker "
            "jobs. Set `nodes = 1`, or use `fanfold run --cluster` on the login node."
        )
    return host, ""


def _unshared(workspace: Path) -> str:
    return f"The nodes cannot see {workspace.parent}. Use a folder that they share, with --out."


def _deadline() -> float:
    return time.monotonic() + _QUEUE_SECONDS


def _wait(deadline: float, reason: str) -> None:
    if time.monotonic() > deadline:
        raise ClusterError(
            f"The job has waited {_QUEUE_SECONDS // 60} minutes, and was cancelled. The cluster "
            f"may only be busy: try later, or with another `queue`. {reason}".strip()
        )
    time.sleep(2)

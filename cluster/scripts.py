"""Batch scripts for workers and for the driver. dask-jobqueue writes the directives."""

import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fanfold.cluster.environment import DASK, NO_DASHBOARD, VARIABLES
from fanfold.cluster.pool import ProfileError
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.queues import QUEUES, job_name

# numba's cache index has no lock, so the cache must be on the node; and it holds pickles, so the
# folder must be ours alone.
_NODE_FOLDER = (
    'scratch="${TMPDIR:-/tmp}/fanfold-$(id -u)"; mkdir -m 700 "$scratch" 2>/dev/null',
    '[ -O "$scratch" ] && [ ! -L "$scratch" ] || scratch=$(mktemp -d)',
    'export NUMBA_CACHE_DIR="$scratch/numba" DASK_TEMPORARY_DIRECTORY="$scratch"',
)

# Given no host, a worker listens on every network. This finds the one that leads to the driver.
_ADDRESS_TOWARDS = (
    "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM); "
    "s.connect((sys.argv[1], 9)); print(s.getsockname()[0])"
)

# Slurm does not requeue a job at its walltime unless asked. The shell asks, because it answers a
# signal even while Python is deep in a kernel. The count stops a driver that can never finish.
_REQUEUE = """\
trap '[ "${{SLURM_RESTART_COUNT:-0}}" -lt 200 ] && scontrol requeue "$SLURM_JOB_ID"' USR1
trap : TERM
{command} &
driver=$!
while wait $driver; status=$?; kill -0 $driver 2>/dev/null; do :; done
exit $status
"""


def processes_per_job(profile: ClusterProfile) -> int:
    return int(profile.options.get("processes", profile.options["cores"]))


def worker_script(profile: ClusterProfile, workspace: Path, address: str, worker: str) -> str:
    certificate, key = (str(workspace / "keys" / name) for name in ("certificate", "key"))
    arguments = ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
    arguments += ["--no-dashboard", "--dashboard-address", NO_DASHBOARD]
    options = {"death_timeout": int(profile.patience), **profile.options}
    options["processes"] = processes_per_job(profile)
    options["worker_extra_args"] = [*options.get("worker_extra_args", ()), shlex.join(arguments)]
    if "interface" not in options:
        find = [_python(options), "-c", _ADDRESS_TOWARDS, urlsplit(address).hostname or ""]
        options["worker_extra_args"].append(f'--host "$({shlex.join(find)})"')
    dask = {f"DASK_{key.upper().replace('.', '__').replace('-', '_')}": DASK[key] for key in DASK}
    job = _job(profile, options, job_name("worker", workspace), worker, dask, address)
    return str(job.job_script())


def driver_script(profile: ClusterProfile, workspace: Path, arguments: Sequence[str]) -> str:
    options = {key: value for key, value in profile.options.items() if not key.startswith("job_m")}
    options |= {"cores": 1, "processes": 1, "job_cpu": None, **profile.driver}
    if profile.backend == "slurm":
        requeue = ["--requeue", "--signal=B:USR1@60", "--open-mode=append"]
        options["job_extra_directives"] = [*options.get("job_extra_directives", ()), *requeue]
    else:
        del options["job_cpu"]
    job = _job(profile, options, job_name("driver", workspace), "driver", {}, "")
    command = shlex.join([_python(options), "-m", "fanfold", *arguments])
    ending = _REQUEUE.format(command=command) if profile.backend == "slurm" else f"{command}\n"
    # The last line of dask-jobqueue's script starts a worker.
    return str(job.job_script()).rpartition(job._command_template)[0] + ending


def _job(
    profile: ClusterProfile,
    options: dict[str, Any],
    name: str,
    worker: str,
    variables: dict[str, Any],
    address: str,
) -> Any:
    queue = QUEUES[profile.backend]
    exports = [f"export {k}={shlex.quote(str(v))}" for k, v in (VARIABLES | variables).items()]
    ours = {
        "job_name": name,
        "python": shlex.quote(_python(options)),
        "job_script_prologue": [*options.get("job_script_prologue", ()), *_NODE_FOLDER, *exports],
    }
    keywords = {key: value for key, value in options.items() if key != "scheduler_options"}
    job_class = getattr(import_module(f"dask_jobqueue.{profile.backend}"), queue.job_class)
    try:
        return job_class(shlex.quote(address), name=worker, **(keywords | ours))
    except (TypeError, ValueError) as error:
        raise ProfileError(
            f"dask-jobqueue does not accept the profile's [options]: {error}"
        ) from None


def _python(options: dict[str, Any]) -> str:
    return str(options.get("python", sys.executable))

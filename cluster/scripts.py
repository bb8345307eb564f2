"""Batch scripts for workers and for the driver. dask-jobqueue writes the directives."""

import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from fanfold.cluster.environment import DASK, NO_DASHBOARD, VARIABLES
from fanfold.cluster.pool import ProfileError
from fanfold.cluster.profile import ClusterProfile
from fanfold.cluster.queues import QUEUES, job_name
from fanfold.cluster.workspace import KEYS, REQUEUED

# Compiled kernels are cached on the node, since a shared file system may have no locks. The cache
# holds pickles, so the folder must be ours alone.
_NODE_FOLDER = (
    'scratch="${TMPDIR:-/tmp}/fanfold-$(id -u)"; mkdir -m 700 "$scratch" 2>/dev/null',
    '[ -O "$scratch" ] && [ ! -L "$scratch" ] || scratch=$(mktemp -d)',
    'export NUMBA_CACHE_DIR="$scratch/numba" DASK_TEMPORARY_DIRECTORY="$scratch"',
)
# Slurm does not requeue a job at its walltime unless asked. The shell asks, because it answers a
# signal even while Python is deep in a kernel. The count stops a driver that can never finish.
_REQUEUE = """\
requeue() {{
  [ "${{SLURM_RESTART_COUNT:-0}}" -lt 200 ] || return
  echo "$SLURM_JOB_ID ${{SLURM_RESTART_COUNT:-0}}" > {requeued}
  scontrol requeue "$SLURM_JOB_ID"
}}
trap requeue USR1
trap : TERM
{command} &
driver=$!
while wait $driver; status=$?; kill -0 $driver 2>/dev/null; do :; done
exit $status
"""


def worker_script(profile: ClusterProfile, workspace: Path) -> str:
    """For a job of workers, which are named after its id."""
    job_id = f'"${{{QUEUES[profile.backend].job_variable}%%.*}}"'
    return _workers(profile, dict(profile.options), workspace, job_id)


def node_script(profile: ClusterProfile, workspace: Path, node: str) -> str:
    """For one node of the driver's own job, which has already run the prologue."""
    options: dict[str, Any] = profile.options | {"job_script_prologue": []}
    return _workers(profile, options, workspace, shlex.quote(node))


def driver_script(
    profile: ClusterProfile, workspace: Path, arguments: Sequence[str], requeue: bool = True
) -> str:
    """With `nodes`, the job has the workers' size. Otherwise it has one core."""
    options = dict(profile.options)
    if profile.nodes is None:
        options = {key: options[key] for key in options if key not in ("job_mem", "job_cpu")}
        options |= {"cores": 1, "processes": 1, **profile.driver}
    command = shlex.join([_python(options), "-m", "fanfold", *arguments])
    ending, directives, skipped = f"{command}\n", [], []
    if profile.backend == "slurm" and requeue:
        directives += ["--requeue", "--signal=B:USR1@60", "--open-mode=append"]
        ending = _REQUEUE.format(command=command, requeued=shlex.quote(str(workspace / REQUEUED)))
    if (profile.nodes or 1) > 1:
        directives += [f"--nodes={profile.nodes}", "--ntasks-per-node=1", "--no-kill"]
        skipped.append("#SBATCH -n 1")
    options["job_extra_directives"] = [*options.get("job_extra_directives", ()), *directives]
    options["job_directives_skip"] = [*options.get("job_directives_skip", ()), *skipped]
    job = _job(profile, options, job_name("driver", workspace), "driver", [])
    # The last line of dask-jobqueue's script starts a worker.
    return str(job.job_script()).rpartition(job._command_template)[0] + ending


def _workers(profile: ClusterProfile, options: dict[str, Any], workspace: Path, name: str) -> str:
    keys = workspace / KEYS
    certificate, key = str(keys / "certificate"), str(keys / "key")
    arguments = ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
    arguments += ["--no-dashboard", "--dashboard-address", NO_DASHBOARD]
    options = {"death_timeout": int(profile.patience), **options, "processes": profile.processes}
    options["worker_extra_args"] = [*options.get("worker_extra_args", ()), shlex.join(arguments)]
    if "interface" not in options:
        options["worker_extra_args"].append('--host "${found#* }"')
    find = [_python(options), "-m", "fanfold.cluster.find_driver", str(keys), str(profile.patience)]
    dask = {f"DASK_{key.upper().replace('.', '__').replace('-', '_')}": DASK[key] for key in DASK}
    lines = [*_exports(dask), f"found=$({shlex.join(find)}) || exit 1"]
    # The process id tells a requeued job's workers from those that it had before.
    job = _job(profile, options, job_name("worker", workspace), f"{name}/$$", lines)
    return str(job.job_script())


def _job(
    profile: ClusterProfile, options: dict[str, Any], name: str, worker: str, lines: list[str]
) -> Any:
    prologue = [
        *options.get("job_script_prologue", ()),
        *_NODE_FOLDER,
        *_exports(VARIABLES),
        *lines,
    ]
    keywords = {key: value for key, value in options.items() if key != "scheduler_options"}
    keywords |= {"python": shlex.quote(_python(options)), "job_script_prologue": prologue}
    directives = options.get("job_extra_directives", ())
    if profile.backend == "sge" and not any(each.startswith("-S") for each in directives):
        keywords["job_extra_directives"] = ["-S /bin/bash", *directives]  # The default is csh.
    module = import_module(f"dask_jobqueue.{profile.backend}")
    try:
        job_class = getattr(module, QUEUES[profile.backend].job_class)
        return job_class('"${found% *}"', name=worker, job_name=name, **keywords)
    except (TypeError, ValueError) as error:
        raise ProfileError(
            f"dask-jobqueue does not accept the profile's [options]: {error}"
        ) from None


def _exports(variables: dict[str, Any]) -> list[str]:
    return [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]


def _python(options: dict[str, Any]) -> str:
    return str(options.get("python", sys.executable))

"""How far a campaign has got. It reads only small files, so it is safe and quick during a run."""

from collections.abc import Iterator
from typing import Any

from fanfold.cluster.driver_job import LOG, driver_jobs
from fanfold.cluster.queues import log_tail
from fanfold.pipeline.reporting.units import duration
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import ledgers
from fanfold.pipeline.storage.lock import host_of, live_driver
from fanfold.pipeline.storage.record import read_record
from fanfold.pipeline.storage.state import CampaignState, read_state


def status(folder: Folder) -> dict[str, Any]:
    record, driver, stored = read_record(folder), live_driver(folder), read_state(folder)
    stages = {}
    for ledger in ledgers(folder):
        if layout := ledger.layout():
            markers = ledger.markers()
            stages[ledger.stage] = {
                "jobs_done": sum(marker.jobs for marker in markers),
                "jobs_total": layout.jobs,
                "failures": sum(len(marker.failures) for marker in markers),
            }
    done, total, failures = (
        sum(stage[count] for stage in stages.values())
        for count in ("jobs_done", "jobs_total", "failures")
    )
    state, cause = ("running", None) if driver else _without_driver(folder, stored)
    return {
        "kind": record.settings["kind"],
        "state": state,
        "jobs_done": done,
        "jobs_total": total if state == "finished" else max(total, record.jobs),
        "failures": failures,
        "seconds_left": {"running": stored.seconds_left, "finished": 0}.get(state),
        "cause": cause,
        "driver": driver and {"host": host_of(driver), "process": driver.pid},
        "stages": stages,
    }


def _without_driver(folder: Folder, stored: CampaignState) -> tuple[str, str | None]:
    """The state and its cause, when no driver is alive. One may be waiting in a queue."""
    queued = None if stored.state == "finished" else driver_jobs(folder.cluster)
    if queued and (
        stored.state != "failed" or any(j.state != "completing" for j in queued.values())
    ):
        job = next(iter(queued.values()))
        return "submitted", job.diagnosis if job.remedy else None
    if stored.state == "submitted" and queued is not None:
        return "failed", f"The driver's job ended before it began.{log_tail(folder.cluster / LOG)}"
    if stored.state == "failed":
        return "failed", stored.message
    return stored.state.replace("running", "interrupted"), None


def status_text(found: dict[str, Any]) -> str:
    text = "{state}: {jobs_done:,} of {jobs_total:,} jobs done, {failures:,} failed".format(**found)
    if found["seconds_left"]:
        text += f", about {duration(found['seconds_left'])} left"
    if found["driver"]:
        text += "\nThe driver is process {process} on {host}.".format(**found["driver"])
    return text + (f"\n{found['cause']}" if found["cause"] else "")


def failed_jobs(folder: Folder) -> Iterator[tuple[str, int, str]]:
    """The stage, number and traceback of each."""
    read_record(folder)
    for ledger in ledgers(folder):
        for marker in ledger.markers():
            for job, traceback in marker.failures.items():
                yield ledger.stage, int(job), traceback

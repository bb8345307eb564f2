"""Driving the `fanfold` command, and the toy kind, as a user would."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

import fanfold

COMMAND = [sys.executable, "-m", "fanfold"]


def command(*arguments, code=0, **keywords):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=400, **keywords
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


@contextmanager
def started(*arguments, **keywords):
    driver = subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **keywords,
    )
    with driver:
        try:
            yield driver
        finally:
            driver.kill()


def wait_until(condition, seconds=120, every=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return found


def have_ended(processes):
    def has_ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def table_bytes(folder):
    tables = {path.name: path.read_bytes() for path in (folder / "tables").glob("*.csv")}
    assert tables
    return tables


def every_file(folder):
    """With its time, so that writing the same bytes again shows too."""
    files = filter(Path.is_file, folder.rglob("*"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def toml_table(name, keys):
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(keys[key])}\n" for key in keys)


class Toy:
    """A toy campaign in a folder, with a log of the jobs that really ran."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "study.campaign"

    def config(self, head="", **settings):
        path = self.folder / "study.toml"
        table = toml_table("toy", {"script": str(self.folder), **settings})
        path.write_text(f'kind = "toy"\n{head}\n{table}')
        return path

    def run(self, head="", **settings):
        return fanfold.run(self.config(head, **settings), workers=0, quiet=True)

    def undisturbed_tables(self, **settings):
        out = self.folder / f"undisturbed-{time.monotonic_ns()}"
        fanfold.run({"kind": "toy", "toy": settings}, out, workers=0, quiet=True)
        return table_bytes(out)

    def script(self, faults):
        (self.folder / "faults.json").write_text(json.dumps(faults))

    def clear_script(self):
        (self.folder / "faults.json").unlink()

    def jobs_run(self, forget=True):
        log = self.folder / "log"
        jobs = sorted(map(int, log.read_text().split())) if log.exists() else []
        if forget:
            log.unlink(missing_ok=True)
        return jobs

    def hosts(self, jobs):
        """Where these jobs have been made to wait."""
        return [path.suffix[1:] for job in jobs for path in self.folder.glob(f"waiting-{job}.*")]

    def wait_for_job(self, job):
        wait_until(lambda: job in self.jobs_run(forget=False))

"""A toy campaign, submitted from the login node of the tests' own Slurm."""

import subprocess

from command_runner import COMMAND, table_bytes, toml_table, wait_until

from fanfold.cluster.queues import job_name
from fanfold.pipeline.storage.folder import folder_at
from fanfold.pipeline.storage.state import read_state

# Jobs that claim to be long, so that the campaign is worth several worker jobs.
LONG = {"seconds": 2.0}


class SubmittedToy:
    def __init__(self, toy, cluster):
        self.toy, self.cluster = toy, cluster
        self.workers_name = job_name("worker", toy.out / "cluster")

    def profile(self, head, driver=None, **options):
        options = {"queue": "main", "cores": 1, "memory": "2GB", "walltime": "00:20:00", **options}
        tables = toml_table("options", options) + (toml_table("driver", driver) if driver else "")
        path = self.toy.folder / "cluster.toml"
        path.write_text(f'backend = "slurm"\n{head}\n{tables}')
        return path

    def command(self, *arguments, code=0):
        """Returns all that it printed."""
        words = [*self.cluster.on(), *COMMAND, *map(str, arguments)]
        done = subprocess.run(words, env=self.cluster.environment, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def submit(self, head, **options):
        self.command("submit", self.toy.config(**LONG), "--cluster", self.profile(head, **options))

    def hold_up(self, workers):
        """Makes each of the first workers wait in a job, until the script is cleared."""
        self.toy.script(dict.fromkeys(range(40), "wait"))
        return lambda: len(set(self.toy.hosts(range(40)))) >= workers

    def workers(self, state="RUNNING"):
        return [job for job in self.cluster.jobs(self.workers_name) if job[1] == state]

    def log(self):
        return (self.toy.out / "cluster" / "driver.log").read_text()

    def ends(self, state):
        wait_until(lambda: not self.cluster.jobs(), 400, every=0.5)
        assert read_state(folder_at(self.toy.out)).state == state, self.log()
        assert "Traceback" not in self.log().partition("The end of")[0]
        assert not (self.toy.out / "cluster" / "keys").exists()

    def ends_with_the_local_bytes(self):
        self.ends("finished")
        assert table_bytes(self.toy.out) == self.toy.undisturbed_tables()

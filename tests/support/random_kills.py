"""`kill -9` at random instants: python tests/support/random_kills.py [KILLS]

A small CBDA campaign is killed and run again until it finishes, and its tables must be those of an
undisturbed run. An instant is a random point of the campaign's course, set-up and reduce included.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from command_runner import command, started, table_bytes

CONFIG = """kind = "cbda"
[data]
path = "table.csv"
outcome = "y"
[cbda]
protocol = "paper"
jobs = 300
learners = ["logistic"]
"""


def markers(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("ledger/*/[0-9]*.json")}


def survive_kills(folder, kills, seed=0):
    """Returns how many kills fell in each phase."""
    values = np.random.default_rng(seed).normal(size=(120, 30))
    table = pd.DataFrame(values).add_prefix("x").assign(y=(values[:, :3].sum(axis=1) > 0) * 1)
    table.to_csv(folder / "table.csv", index=False)
    config = folder / "study.toml"
    config.write_text(CONFIG)
    command("run", config, "--out", folder / "undisturbed", "--workers", 1)
    began = time.monotonic()
    command("run", config, "--out", folder / "timed", "--workers", 2)
    length, expected = time.monotonic() - began, table_bytes(folder / "undisturbed")
    blocks = len(markers(folder / "timed"))
    chance, phases, number, kept = random.Random(seed), Counter(), 0, {}
    while phases.total() < kills or kept:
        out = folder / f"killed{number}"
        with started("run", config, "--out", out, "--workers", 2) as driver:
            try:
                driver.wait(chance.uniform(0, length) if phases.total() < kills else 400)
            except subprocess.TimeoutExpired:
                # The driver alone, or everything at once as when a node fails.
                chance.choice([os.kill, os.killpg])(driver.pid, signal.SIGKILL)
            printed = driver.communicate(timeout=60)[1]
        assert kept.items() <= markers(out).items(), "a finished block was computed again"
        kept = markers(out)
        if driver.returncode == -signal.SIGKILL:
            phases["set-up" if not kept else "jobs" if len(kept) < blocks else "reduce"] += 1
            continue
        assert driver.returncode == 0, printed
        assert table_bytes(out) == expected
        command("verify", out)
        number, kept = number + 1, {}
    return phases


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        survived = survive_kills(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100)
    print(f"The same tables after {survived.total()} kills: {dict(survived)}")

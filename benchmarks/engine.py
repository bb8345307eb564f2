"""What the engine itself costs: python benchmarks/engine.py. It needs a quiet machine."""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

import psutil
from measure import measure

FANFOLD = [sys.executable, "-m", "fanfold"]
# The tests' toy kind stands in for a real one, so that no statistics are timed.
SUPPORT = Path(__file__).parents[1] / "tests" / "support"


def toy_config(folder, name, **settings):
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    path = folder / f"{name}.toml"
    path.write_text(f'kind = "toy"\n[toy]\nlisted = 100\n{keys}')
    return path


def driver_alone(config):
    """The CPU seconds and peak memory of the driver, without its workers."""
    driver = psutil.Popen([*FANFOLD, "run", config], stdout=DEVNULL, stderr=DEVNULL)
    cpu = peak = 0
    while driver.status() != psutil.STATUS_ZOMBIE:
        cpu, peak = sum(driver.cpu_times()[:2]), max(peak, driver.memory_info().rss)
        time.sleep(0.02)
    if driver.wait():
        raise SystemExit(f"{config} failed")
    return cpu, peak


def many_jobs(folder):
    for jobs in (100_000, 1_000_000):
        # Declared at a paper job's 0.1 s, so that they are cut into blocks as those would be.
        config = toy_config(folder, f"many{jobs}", jobs=jobs, seconds=0.1)
        _, peak = driver_alone(config)
        files = sum(path.is_file() for path in config.with_suffix(".campaign").rglob("*"))
        again = measure([*FANFOLD, "run", config]).wall
        status = measure([*FANFOLD, "status", config.with_suffix(".campaign")]).wall
        print(
            f"{jobs:,} jobs: driver peak {peak / 1e6:.0f} MB, {files:,} files, "
            f"resumed when finished in {again:.2f} s, status in {status:.2f} s"
        )


def cost_of_a_block(folder):
    few, many = (
        driver_alone(toy_config(folder, f"blocks{blocks}", jobs=blocks, seconds=2))[0]
        for blocks in (200, 2200)
    )
    block = (many - few) / 2000
    print(
        f"Driver CPU for a block: {block * 1e3:.1f} ms, so it can feed "
        f"{2 / block:,.0f} cores at 2 s a block, and {60 / block:,.0f} at 60 s"
    )


def long_campaign(folder, seconds):
    walls = []
    for workers in (1, 2):
        config = toy_config(folder, f"long{workers}", jobs=seconds * 20, spin=0.05)
        cost = measure([*FANFOLD, "run", config, "--workers", workers])
        walls.append(cost.wall)
        print(
            f"{seconds} CPU s of jobs on {workers}: {cost.wall:.1f} s, {cost.cpu:.1f} CPU s, of "
            f"which {1 - seconds / cost.cpu:.1%} is the engine's, start-up and report included"
        )
    print(f"Two workers are {walls[0] / walls[1]:.2f} times one")


def quick_commands(folder):
    wall = statistics.median(measure([*FANFOLD, "--help"]).wall for _ in range(5))
    mistake = folder / "mistake.toml"
    mistake.write_text('kind = "cbda"\n[data]\npath = "t.csv"\n[cbda]\nfrd = 0.1\n')
    began = time.perf_counter()
    psutil.Popen([*FANFOLD, "run", mistake], stderr=DEVNULL).wait()
    print(f"--help: {wall:.2f} s; a mistake in a config: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = str(SUPPORT)
    with tempfile.TemporaryDirectory() as scratch:
        quick_commands(Path(scratch))
        many_jobs(Path(scratch))
        cost_of_a_block(Path(scratch))
        long_campaign(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 120)

"""The cost of a whole command, with every process that it starts. Linux only."""

import ctypes
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass

_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak_bytes: int
    """The resident peak of the largest process."""


def measure(argv, cwd=None) -> Cost:
    command = [sys.executable, __file__, *map(str, argv)]
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, check=True)
    return Cost(**json.loads(done.stdout))


def _adopt_and_run(argv):
    # Workers' parent outlives the driver, so their time reaches only whoever adopts orphans.
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    began = time.perf_counter()
    driver = subprocess.Popen(argv, stdout=subprocess.DEVNULL)
    cpu, wall, peak, code = 0.0, 0.0, 0, 0
    while True:
        try:
            process, status, usage = os.wait3(0)
        except ChildProcessError:
            break
        cpu, peak = cpu + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss * 1024)
        if process == driver.pid:
            wall, code = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    print(json.dumps({"cpu": cpu, "wall": wall, "peak_bytes": peak}))
    return code


if __name__ == "__main__":
    sys.exit(_adopt_and_run(sys.argv[1:]))

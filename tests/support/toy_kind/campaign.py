import ctypes
import json
import os
import signal
import socket
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.pipeline.findings import Findings, Listing, Plan, Plot, Section
from fanfold.pipeline.stage import Output, Stage

VERSIONS = {}
"""Tests change a stage's method here."""


def plan(study, settings):
    return Plan(settings, settings.jobs + settings.top, settings.jobs * settings.seconds, 1, 1)


def analyse(study, settings, run):
    columns = [f"c{number}" for number in range(settings.width)]
    outputs = {"draw": Output("f8", {"column": columns}), "zero": Output("i4")}
    stage = Stage(
        "draws", settings.jobs, draw, settings, outputs, settings.seconds, True, ("jobs", "top")
    )
    [draws] = run(replace(stage, version=VERSIONS.get("draws", 1)))
    best, rows = np.empty(0), []
    for block in draws.blocks("draw"):
        best = np.sort([*best, *block["draw"][:, 0]])[::-1][: settings.top]
        rows += zip(block["job"], block["draw"].sum(axis=1), strict=True)
        del rows[settings.listed :]
    stage = Stage("doubled", settings.top, double, best, {"value": Output("f8")}, 0.001)
    [doubled] = run(replace(stage, version=VERSIONS.get("doubled", 1)))
    table = pd.DataFrame(rows, columns=["job", settings.title])
    top = pd.DataFrame({"name": settings.title, "value": doubled["value"]})
    plot = Plot(
        f"top-{settings.top}",
        settings.title,
        lambda f: f.subplots().barh([settings.title], best[:1]),
    )
    return Findings(
        answer=f"{settings.title}: the best is {best[0]:.3f}.",
        sections=[Section(settings.title, [plot, Listing(settings.title, top), settings.title])],
        methods="Normal numbers were drawn.",
        tables={"draws": table, "top": top},
        summary={"best": best[0], "undefined": np.nan},
    )


def draw(settings, job, generator):
    if settings.script:
        act(Path(settings.script), job)
    if settings.pause:
        time.sleep(settings.pause)
    until = time.thread_time() + settings.spin
    while time.thread_time() < until:
        sum(range(1000))
    return {"draw": generator.normal(size=settings.width), "zero": 0}


def double(best, job, generator):
    return {"value": 2 * best[job]}


def act(script, job):
    with (script / "log").open("a") as log:
        print(job, file=log)
    faults = script / "faults.json"
    match json.loads(faults.read_text()).get(str(job)) if faults.exists() else None:
        case "raise":
            raise ZeroDivisionError(f"job {job} was told to fail")
        case "segfault":
            ctypes.string_at(0)
        case "segfault once" if not (script / "crashed").exists():
            (script / "crashed").touch()
            ctypes.string_at(0)
        case "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hoard":
            hoard = np.ones(80_000_000)
            time.sleep(3)
            del hoard
        case "wait":
            (script / f"waiting-{job}.{socket.gethostname()}").touch()
            deadline = time.monotonic() + 400
            while faults.exists() and time.monotonic() < deadline:
                time.sleep(0.05)

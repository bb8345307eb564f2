"""Every kind at its defaults, small and ten times larger: python benchmarks/kinds.py [KIND…]

Each is timed whole, through the command line and through Python, beside what `plan` foretold. The
first run compiles the kernels afresh. It needs a quiet machine.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure

from fanfold.jobs.codem import example as codem_example
from fanfold.jobs.geostack import example as geostack_example

FANFOLD = [sys.executable, "-m", "fanfold"]
PYTHON = "import fanfold, sys; fanfold.run(sys.argv[1], sys.argv[2], quiet=True).tables"
SUPERVISED = '[data]\npath = "table.csv"\noutcome = "y"\nid = "id"\n'


def cohort(generator, rows, columns):
    values = generator.standard_t(6, (rows, columns)) + 0.5 * generator.normal(size=(rows, 1))
    risk = values[:, :: columns // 4].sum(axis=1) + generator.logistic(size=rows)
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    return table.assign(id=[f"s{row}" for row in range(rows)], y=(risk > 1) * 1)


def cbda(generator, scale):
    return f'kind = "cbda"\n{SUPERVISED}', {"table.csv": cohort(generator, 250, 400 * scale)}


def dirac(generator, scale):
    return f'kind = "dirac"\n[dirac]\nfusions = {100_000 * scale}\ncases_per_class = [150]\n', {}


def clinical(generator, scale):
    return f'kind = "clinical"\n{SUPERVISED}', {"table.csv": cohort(generator, 150 * scale, 24)}


def multimodal(generator, scale):
    table = cohort(generator, 90, 40 * scale)
    halves = {f"{name}.csv": table.iloc[:, start:-2:2] for start, name in enumerate("ab")}
    config = f'kind = "multimodal"\n{SUPERVISED}[data.tables]\na = "a.csv"\nb = "b.csv"\n'
    tables = {name: half.assign(id=table["id"]) for name, half in halves.items()}
    return config, {"table.csv": table[["id", "y"]], **tables}


def codem(generator, scale):
    panel = codem_example.simulate_panel(generator, (10 * scale, 2, 4, 15))
    return codem_example.CONFIG, {"deaths.csv": panel}


def geostack(generator, scale):
    surveys = geostack_example.simulate_surveys(generator.random((120 * scale, 2)), generator)
    return geostack_example.CONFIG, {"surveys.csv": surveys}


def density(generator, scale):
    values = pd.DataFrame({"level": generator.lognormal(1, 0.5, 20_000 * scale).round(3)})
    config = 'kind = "density"\n[data]\npath = "t.csv"\n[density]\nvalue = "level"\n'
    return config, {"t.csv": values}


def time_kind(kind, scale, folder):
    text, tables = kind(np.random.default_rng(2027), scale)
    config = folder / "study.toml"
    config.write_text(text)
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    routes = {
        "first run": [*FANFOLD, "run", config, "--out", folder / "first"],
        "command": [*FANFOLD, "run", config, "--out", folder / "command"],
        "Python": [sys.executable, "-c", PYTHON, config, folder / "python"],
    }
    if scale > 1:
        del routes["first run"]
    cells = [
        f"{cost.wall:.0f} s, {cost.cpu:.0f} CPU s, {cost.peak_bytes / 1e6:.0f} MB"
        for cost in map(measure, routes.values())
    ]
    forecast = subprocess.check_output([*FANFOLD, "plan", config], text=True)
    jobs = json.loads((folder / "command" / "summary.json").read_text())["jobs_run"]
    planned = re.search(r"Time: +about (.*?) on", forecast)[1]
    cells = [kind.__name__, f"{scale}×", f"{jobs:,}", *[""] * (scale > 1), *cells, planned]
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    print("| Kind | Size | Jobs | First run | Command | Python | `plan` said |")
    print("|---" * 7 + "|")
    for kind in (cbda, dirac, clinical, multimodal, codem, geostack, density):
        if kind.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as kernels:
                os.environ["NUMBA_CACHE_DIR"] = kernels
                for scale in (1, 10):
                    with tempfile.TemporaryDirectory() as scratch:
                        time_kind(kind, scale, Path(scratch))

"""Every kind at its defaults, small and ten times larger: python benchmarks/kinds.py [KIND…]

Each is timed whole, through the command line and through Python, beside what `plan` foretold. The
first run compiles the kernels afresh. It needs a quiet machine.
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure

from fanfold.jobs.codem import example as codem_example
from fanfold.jobs.geostack import example as geostack_example

FANFOLD = [sys.executable, "-m", "fanfold"]
PYTHON = "import fanfold, sys; fanfold.run(sys.argv[1], sys.argv[2], quiet=True).tables"
NEW_PAIRS = pd.DataFrame({"auroc_a": [0.8], "auroc_b": 0.75, "correlation": 0.1})
SUPERVISED = '[data]\npath = "table.csv"\noutcome = "y"\nid = "id"\n'


def cohort(generator, rows, columns):
    values = generator.standard_t(6, (rows, columns)) + 0.5 * generator.normal(size=(rows, 1))
    risk = values[:, :: columns // 4].sum(axis=1) + generator.logistic(size=rows)
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    return table.assign(id=[f"s{row}" for row in range(rows)], y=(risk > 1) * 1)


def cbda(generator, scale):
    return f'kind = "cbda"\n{SUPERVISED}', {"table.csv": cohort(generator, 180, 700 * scale)}


def dirac(generator, scale):
    return f'kind = "dirac"\n[dirac]\nfusions = {60_000 * scale}\ncases_per_class = [400]\n', {}


def clinical(generator, scale):
    return f'kind = "clinical"\n{SUPERVISED}', {"table.csv": cohort(generator, 110 * scale, 36)}


def multimodal(generator, scale):
    table = cohort(generator, 140, 120 * scale)
    halves = {f"{name}.csv": table.iloc[:, start:-2:2] for start, name in enumerate("ab")}
    config = f'kind = "multimodal"\n{SUPERVISED}[data.tables]\na = "a.csv"\nb = "b.csv"\n'
    tables = {name: half.assign(id=table["id"]) for name, half in halves.items()}
    return config, {"table.csv": table[["id", "y"]], **tables}


def codem(generator, scale):
    panel = codem_example.simulate_panel(generator, (14 * scale, 2, 5, 20))
    return codem_example.CONFIG, {"deaths.csv": panel}


def geostack(generator, scale):
    surveys = geostack_example.simulate_surveys(generator.random((170 * scale, 2)), generator)
    return geostack_example.CONFIG, {"surveys.csv": surveys}


def density(generator, scale):
    values = pd.DataFrame({"level": generator.gamma(4, 3, 50_000 * scale).round(3)})
    config = 'kind = "density"\n[data]\npath = "t.csv"\n[density]\nvalue = "level"\n'
    return config, {"t.csv": values}


def campaign_row(kind, scale, folder):
    text, tables = kind(np.random.default_rng(41), scale)
    config = folder / "study.toml"
    config.write_text(text)
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    row = {"Kind": kind.__name__, "Size": f"{scale}×", "First run": ""}
    if scale == 1:
        row["First run"] = whole([*FANFOLD, "run", config, "--out", folder / "first"])
    row["Command"] = whole([*FANFOLD, "run", config])
    row["Python"] = whole([sys.executable, "-c", PYTHON, config, folder / "python"])
    forecast = subprocess.check_output([*FANFOLD, "plan", config], text=True)
    return row | {"`plan` said": re.search(r"Time: +about (.*?) on", forecast)[1]}


def commands_row(kind, folder):
    """On the small campaign in `folder`, and the kind's example."""
    campaign, new_rows = folder / "study.campaign", folder / "new.csv"
    tables = [pd.read_csv(path) for path in sorted(folder.glob("*.csv"))] or [NEW_PAIRS]
    reduce(pd.merge, tables).to_csv(new_rows, index=False)
    subprocess.run(
        [*FANFOLD, "example", kind.__name__, folder / "example"], check=True, capture_output=True
    )
    commands = {
        "The example": ["run", folder / "example" / "study.toml"],
        "`plan`": ["plan", folder / "study.toml"],
        "`status`": ["status", campaign],
        "`report`": ["report", campaign],
        "`predict`": ["predict", campaign, new_rows] if kind is not codem else None,
    }
    return {"Kind": kind.__name__} | {
        name: f"{measure([*FANFOLD, *arguments]).wall:.2f}" if arguments else ""
        for name, arguments in commands.items()
    }


def whole(argv):
    cost = measure(argv)
    return f"{cost.wall:.1f}, {cost.cpu:.1f}, {cost.peak_bytes / 1e6:.0f}"


def print_table(title, rows):
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(title, *(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n")


if __name__ == "__main__":
    campaigns, commands = [], []
    for kind in (cbda, dirac, clinical, multimodal, codem, geostack, density):
        if kind.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["NUMBA_CACHE_DIR"] = scratch
                for scale in (1, 10):
                    Path(scratch, str(scale)).mkdir()
                    campaigns.append(campaign_row(kind, scale, Path(scratch, str(scale))))
                commands.append(commands_row(kind, Path(scratch, "1")))
    print_table("Seconds on the clock, CPU seconds, and peak MB:", campaigns)
    print_table("Seconds on the clock:", commands)

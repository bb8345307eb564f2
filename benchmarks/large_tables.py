"""Time and memory of reading a large CSV file, and of default CBDA on it.

    python benchmarks/large_tables.py SCRATCH 10000x1000 100000x1000 200x5000 200x50000
    python benchmarks/large_tables.py SCRATCH 200x50000 --parquet
    python benchmarks/large_tables.py SCRATCH 5000x500000 --genotypes
    python benchmarks/large_tables.py SCRATCH 1000000x1000 --campaign

Each table has ten planted features. A million rows by a thousand columns need 23 GB in SCRATCH.
"""

import argparse
import csv
import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure

from fanfold.tables.load import open_study

PLANTED = 10
READ = """
import pathlib, sys
from fanfold.tables.load import load_study
from fanfold.tables.settings import Data
from fanfold.pipeline.settings import Needs
data = Data(path=sys.argv[1], outcome="outcome", id="id")
load_study(data, Needs(prediction=True), pathlib.Path(sys.argv[2]), print)
"""


def planted_names(columns):
    return [f"x{column}" for column in np.linspace(0, columns - 1, PLANTED).astype(int)]


def write_table(path, rows, columns):
    """Standard normal features to three decimals, and an outcome that is logistic in ten."""
    generator = np.random.default_rng(1)
    spellings = np.array([f",{n / 1000:.3f}" for n in range(-9999, 10_000)], dtype="S8")
    planted = [int(name[1:]) for name in planted_names(columns)]
    step = max(1, 2_000_000 // columns)
    with path.open("wb") as file:
        file.write(",".join(["id", "outcome", *(f"x{n}" for n in range(columns))]).encode() + b"\n")
        for first in range(0, rows, step):
            count = min(step, rows - first)
            values = generator.standard_normal((count, columns), dtype=np.float32)
            cases = values[:, planted].sum(axis=1) > generator.logistic(size=count)
            cells = spellings.take((values * 1000).round().astype(np.int32) + 9999)
            for number, (case, row) in enumerate(zip(cases, cells, strict=True), first):
                file.write(b"S%07d,%d%b\n" % (number, case, row.tobytes().translate(None, b"\0")))


def write_genotypes(path, rows, columns):
    """Independent counts of an allele, and an outcome that is logistic in ten."""
    generator = np.random.default_rng(1)
    frequencies = generator.uniform(0.1, 0.5, columns).astype(np.float32)
    planted = [int(name[1:]) for name in planted_names(columns)]
    line = np.full(2 * columns, ord(","), np.uint8)
    with path.open("wb") as file:
        file.write(",".join(["id", "outcome", *(f"x{n}" for n in range(columns))]).encode() + b"\n")
        for number in range(rows):
            alleles = (generator.random((2, columns), np.float32) < frequencies).sum(0, np.uint8)
            case = (alleles[planted] - 2 * frequencies[planted]).sum() / 2 > generator.logistic()
            line[1::2] = alleles + ord("0")
            file.write(b"S%07d,%d%b\n" % (number, case, line.tobytes()))


def subsample_milliseconds(folder):
    """What a job pays for 2,000 random rows of 30 random columns."""
    study, generator = open_study(folder), np.random.default_rng(2)
    began = time.process_time()
    for _ in range(50):
        columns = generator.integers(len(study.features), size=30)
        study.values(columns, generator.integers(study.rows, size=min(2000, study.rows)))
    return (time.process_time() - began) / 50 * 1000


def reading(table, work):
    cost = measure([sys.executable, "-c", READ, table, work])
    return cost, f"a subsample takes {subsample_milliseconds(work):.2f} ms"


def campaign(table, work, columns):
    config = table.with_suffix(".toml")
    data = f'path = {json.dumps(table.name)}\noutcome = "outcome"\nid = "id"\n'
    config.write_text(f'kind = "cbda"\n[data]\n{data}')
    cost = measure([Path(sys.executable).with_name("fanfold"), "run", config, "--out", work])
    with (work / "tables" / "features.csv").open(newline="") as file:
        features = list(csv.DictReader(file))
    planted = set(planted_names(columns))
    selected = {row["feature"] for row in features if row["selected"] == "True"}
    leading = {row["feature"] for row in features[:PLANTED]}
    return cost, (
        f"{len(leading & planted)} planted in the top ten, {len(selected & planted)} selected "
        f"with {len(selected - planted)} others"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path, help="a folder; tables in it are used again")
    parser.add_argument("sizes", nargs="+", metavar="ROWSxCOLUMNS")
    parser.add_argument("--campaign", action="store_true", help="run default CBDA as well")
    parser.add_argument("--parquet", action="store_true", help="read it as pandas saves Parquet")
    parser.add_argument("--genotypes", action="store_true", help="of 0, 1 and 2")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    for size in options.sizes:
        rows, columns = map(int, size.split("x"))
        table = options.scratch / f"{size}{'-genotypes' * options.genotypes}.csv"
        work, write = (
            table.with_suffix(".out"),
            write_genotypes if options.genotypes else write_table,
        )
        if not table.exists():
            write(table.with_suffix(".partial"), rows, columns)
            table.with_suffix(".partial").rename(table)
        if options.parquet:
            text, table = table, table.with_suffix(".parquet")
            if not table.exists():
                pd.read_csv(text).to_parquet(table)
        shutil.rmtree(work, ignore_errors=True)
        cost, result = campaign(table, work, columns) if options.campaign else reading(table, work)
        print(
            f"{rows:,} × {columns:,} ({table.stat().st_size / 1e6:,.0f} MB): {cost.cpu:.1f} CPU s, "
            f"{cost.wall:.1f} s wall, peak {cost.peak_bytes / 1e6:.0f} MB; {result}",
            flush=True,
        )


if __name__ == "__main__":
    main()

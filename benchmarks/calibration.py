"""Whether discoveries and `q_value_alone` keep their rate of 0.1 on data built to break it.

    python benchmarks/calibration.py RESULTS.jsonl                 # each structure
    python benchmarks/calibration.py RESULTS.jsonl --suites grid   # every combination
    python benchmarks/calibration.py RESULTS.jsonl --suites real --data DATA

On noise the rate is the chance of any discovery, and with signal the false discovery rate. Each
run is added to RESULTS.jsonl, and runs that are already there are not repeated. The last line
names any cell that is above 0.1 by more than simulation error.
"""

import argparse
import json
import random
from functools import partial
from itertools import cycle, product
from pathlib import Path

import calibration_problems as problems
import numpy as np
import pandas as pd
from calibration_problems import Cell, Study
from scipy.stats import binom
from selection_problems import censored, confounded, matrix, table


def simulated(cells):
    return [
        (cell._asdict() | {"signal": signal}, partial(problems.simulate, cell, signal))
        for cell, signal in product(cells, (False, True))
    ]


def grid(_):
    factors = (problems.STRUCTURES, problems.BLANKS, problems.CODINGS, problems.WIDTHS)
    return simulated(Cell(*cell) for cell in product(problems.OUTCOMES, *factors))


def structures(_):
    """The further structures for each outcome, with the kinds of blanks and codings in turn."""
    forms = cycle([("none", "numbers"), ("at random", "words"), ("below a limit", "numbers")])
    return simulated(
        Cell(outcome, structure, *next(forms))
        for structure, outcome in product(problems.FURTHER_STRUCTURES, problems.OUTCOMES)
        if outcome == "survival" or "censoring" not in structure
    )


def real(folder):
    """Real matrices, with outcomes that are shuffled or made from a nuisance alone."""

    def from_nuisance(by, seed):
        problem = confounded(np.random.default_rng(seed), folder, by, true=0)
        design = {"covariates": problem.covariates, "batch": problem.batch}
        return Study(problem.values, problem.outcome, np.arange(0), design, problem.counts)

    def shuffled(name, column, seed):
        known = table(folder, name)
        outcome = known[column].to_numpy()
        if column == "time":
            outcome = censored(np.where(known["event"], outcome, np.inf), outcome)
        outcome = outcome[np.random.default_rng(seed).permutation(len(outcome))]
        return Study(matrix(folder, name), outcome, np.arange(0))

    def thinned(name, seed):
        """Labels are tosses of a coin, and one arm has a third of the reads."""
        generator, reads = np.random.default_rng(seed), matrix(folder, name)
        if name == "crc_5cohorts":
            depths = generator.lognormal(10, 0.5, len(reads)).astype(int)
            reads = generator.multinomial(depths, reads / reads.sum(axis=1, keepdims=True))
        arm = generator.integers(2, size=len(reads))
        reads = generator.binomial(reads[:, :2000].astype(int), np.where(arm, 1 / 3, 1)[:, None])
        return Study(reads, arm, np.arange(0), counts=True)

    studies = {"colon_alon": "tissue", "srbct_khan": "tumor", "sorlie": "time"}
    makers = {f"{by} alone": partial(from_nuisance, by) for by in ("site", "depth", "age")}
    makers |= {f"{name}, shuffled": partial(shuffled, name, y) for name, y in studies.items()}
    makers |= {
        f"{name}, thinned": partial(thinned, name) for name in ("crc_5cohorts", "rnaseq_montpick")
    }
    return [({"structure": name, "signal": False}, make) for name, make in makers.items()]


def summarise(runs):
    rates = ["false", "false_alone"]
    factors = [name for name in Cell._fields if name in runs]
    for suite, of_suite in runs.groupby("suite", sort=False):
        print(f"\n{suite}: {len(of_suite)} runs")
        for factor in factors if suite == "grid" else ["structure"]:
            means = of_suite.pivot_table([*rates, "found"], factor, "signal", sort=False)
            print(means.drop(columns=("found", False)).round(3).to_string())
    cells = runs.groupby([*factors, "signal"], dropna=False)[rates]
    # A share varies no more than a count does. The level allows for the number of cells.
    p_values = binom.sf(np.ceil(cells.sum()) - 1, cells.count(), problems.FDR)
    above = cells.mean()[(p_values < 0.05 / p_values.size).any(axis=1)]
    print(
        f"\nOf {cells.ngroups} cells, above the rate:", above.to_string() if len(above) else "none"
    )


def main():
    suites = {suite.__name__: suite for suite in (structures, grid, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--suites", nargs="*", choices=suites, default=["structures"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    arguments.results.touch()
    records = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    done = {record["key"] for record in records}
    for seed, suite in product(range(arguments.seeds), arguments.suites):
        cells = suites[suite](arguments.data)
        # Shuffled, so that a run that is cut short is a fair sample.
        random.Random(seed).shuffle(cells)
        for labels, make in cells:
            if (key := f"{seed} {labels}") not in done:
                errors = problems.errors(make(seed), seed)
                records.append({"key": key, "suite": suite, **labels, **errors})
                with arguments.results.open("a") as file:
                    print(json.dumps(records[-1]), file=file)
    summarise(pd.DataFrame(records))


if __name__ == "__main__":
    main()

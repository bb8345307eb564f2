"""How often the advice is to fuse: where nothing helps, and where one pair does.

python benchmarks/dirac_noise.py [TABLES]
"""

import sys

import numpy as np

from fanfold.jobs.dirac.advice import advice_table
from fanfold.jobs.dirac.analyses import ScoreColumns, analyses_of
from fanfold.jobs.dirac.choices import ChoiceInputs, choices_stage
from fanfold.jobs.dirac.settings import Settings
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays

# Controls, cases, columns, and how many columns have an AUROC of 0.76. The rest are noise.
PROBLEMS = [
    (15, 15, 5, 0),
    (50, 50, 20, 0),
    (180, 20, 20, 0),
    (30, 30, 100, 0),
    (200, 200, 3, 0),
    (100, 100, 20, 1),
    (100, 100, 20, 2),
    (200, 200, 20, 2),
]


def advises_fusion(controls, cases, columns, informative, seed):
    outcome = np.repeat([0, 1], [controls, cases])
    values = np.random.default_rng([seed, controls, columns]).normal(size=(len(outcome), columns))
    values[:, :informative] += outcome[:, None]
    scores = ScoreColumns.of(study_from_arrays(values, outcome, 2), Settings())
    choosing = ChoiceInputs(scores, analyses_of(scores, Settings()))
    [results] = MemoryRun(seed)(choices_stage(choosing))
    return advice_table(choosing, results)["helps"].any()


if __name__ == "__main__":
    tables = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print("controls cases columns informative  advised")
    for problem in PROBLEMS:
        advised = sum(advises_fusion(*problem, seed) for seed in range(tables))
        print("{:8} {:5} {:7} {:11}".format(*problem), f" {advised} of {tables}", flush=True)

"""Running the adaptive protocol on small simulated tables."""

from dataclasses import replace

import numpy as np

from fanfold.jobs.cbda.adaptive.defaults import resolved
from fanfold.jobs.cbda.adaptive.selection import select
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import Feature, study_from_arrays

QUICK = {"permutations": 20, "finalists": 20, "learners": ["logistic"], "validation_folds": 3}


def quick_settings(study, **keys):
    return resolved(study_rows(study), Settings(**{**QUICK, **keys}))


def selection_of(study, seed=0, **keys):
    return select(MemoryRun(seed), [study_rows(study)], quick_settings(study, **keys))[0]


def selected(values, outcome, classes, groups=None, seed=0, **keys):
    selection = selection_of(study_from_arrays(values, outcome, classes, groups), seed, **keys)
    return set(np.flatnonzero(selection.q_values <= keys.get("fdr", 0.1)).tolist())


def with_levels(study, column, count):
    features = list(study.features)
    features[column] = Feature(features[column].name, tuple(map(str, range(count))))
    return replace(study, features=tuple(features))


def cases(log_odds, generator):
    return (generator.logistic(size=len(log_odds)) < log_odds).astype(int)


def autoregressive(rows, width, correlation, generator):
    values = generator.standard_normal((rows, width))
    for column in range(1, width):
        values[:, column] *= np.sqrt(1 - correlation**2)
        values[:, column] += correlation * values[:, column - 1]
    return values

"""Small, quick campaigns by the paper's protocol."""

import numpy as np

from fanfold.jobs.cbda.campaign import plan
from fanfold.jobs.cbda.paper.protocol import subsample_stages
from fanfold.jobs.cbda.paper.split import split_rows
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays

CHEAP = {"protocol": "paper", "jobs": 20, "learners": ["logistic"], "job_folds": 2}


def cheap_settings(study, **changes):
    return plan(study, Settings(**CHEAP | changes)).settings


def signal_study(rows=100, features=12, classes=2, groups=None):
    """The outcome follows the first feature."""
    generator = np.random.default_rng(0)
    values = generator.standard_normal((rows, features))
    outcome = values[:, 0] + 0.4 * generator.standard_normal(rows)
    if classes:
        outcome = np.argsort(np.argsort(outcome)) * classes // rows
    return study_from_arrays(values, outcome, classes, groups)


def first_stage(study, **changes):
    """The first experiment's stage, and the test rows."""
    settings = cheap_settings(study, **changes)
    training, test = split_rows(study_rows(study), settings.test_share, np.random.default_rng(0))
    return subsample_stages(training, settings, MemoryRun(0))[0], test

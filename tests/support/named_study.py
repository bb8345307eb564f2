"""Running a kind that reads named columns, with no campaign folder."""

import numpy as np

from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import MemoryMatrix, Study


def named_study(table, groups=None):
    table = table.reset_index(drop=True)
    groups = np.arange(len(table)) if groups is None else groups
    return Study((), MemoryMatrix(np.zeros((len(table), 0))), groups, named=table)


def analysed(campaign, table, settings, seed=1, groups=None):
    study = named_study(table, groups)
    return campaign.analyse(study, campaign.plan(study, settings).settings, MemoryRun(seed))

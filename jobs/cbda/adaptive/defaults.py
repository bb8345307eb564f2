"""Filling in the settings that depend on the table, and refusing those that cannot work."""

import math

from fanfold.errors import InputError
from fanfold.jobs.cbda.adaptive.knockoff_route import check_knockoffs
from fanfold.jobs.cbda.adaptive.rounds import Design
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.common.rows import Rows

_PANEL = 30
_JOBS_IN_A_ROUND, _JOB_CELLS = 32, 8_000_000
_CASE_RANGE = (0.75, 0.75)


def resolved(rows: Rows, settings: Settings) -> Settings:
    width = rows.width
    tried = max(2 * math.sqrt(width), min(width / _JOBS_IN_A_ROUND, _JOB_CELLS / len(rows)))
    feature_range = (min(tried / width, 1.0),) * 2
    settings = settings.model_copy(
        update={
            "feature_range": settings.feature_range or feature_range,
            "case_range": settings.case_range or _CASE_RANGE,
            "top": settings.top or _PANEL,
        }
    )
    design = design_of(rows, settings)
    if design.case_range[1] == 1:
        raise InputError(
            "cbda.case_range reaches 1, which leaves a job no rows to test its features on. "
            "Lower it, for instance to [0.6, 0.8]."
        )
    jobs = settings.jobs or design.default_jobs
    if jobs < design.pass_jobs:
        raise InputError(
            f"cbda.jobs is {jobs}, too few to try each of the {width:,} features even once. "
            f"Raise it to {design.pass_jobs} or more, remove it, or widen cbda.feature_range."
        )
    if settings.error_control == "knockoffs":
        check_knockoffs(rows)
    return settings.model_copy(update={"jobs": jobs})


def design_of(rows: Rows, settings: Settings) -> Design:
    assert settings.feature_range and settings.case_range
    return Design(len(rows), rows.width, settings.feature_range, settings.case_range)

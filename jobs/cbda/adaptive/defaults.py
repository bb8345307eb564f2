"""Filling in the settings that depend on the table, and refusing those that cannot work."""

import math

from fanfold.errors import InputError
from fanfold.jobs.cbda.adaptive.knockoff_route import check_knockoffs
from fanfold.jobs.cbda.adaptive.rounds import DEFAULT_ROUNDS, Design
from fanfold.jobs.cbda.settings import Settings
from fanfold.tables.study import Study

_PANEL = 30
_CASE_RANGE = (0.75, 0.75)


def resolved(study: Study, settings: Settings) -> Settings:
    width = len(study.features)
    # Jobs grow with the square root of the width, and so does their number.
    feature_range = (min(2 / math.sqrt(width), 1.0), min(2.5 / math.sqrt(width), 1.0))
    settings = settings.model_copy(
        update={
            "feature_range": settings.feature_range or feature_range,
            "case_range": settings.case_range or _CASE_RANGE,
            "top": settings.top or _PANEL,
        }
    )
    design = design_of(study, settings)
    if design.case_range[1] == 1:
        raise InputError(
            "cbda.case_range reaches 1, which leaves a job no rows to judge its features on. "
            "Lower it, for instance to [0.6, 0.8]."
        )
    jobs = settings.jobs or DEFAULT_ROUNDS * design.round_jobs
    if jobs < design.pass_jobs:
        raise InputError(
            f"cbda.jobs is {jobs}, too few to try each of the {width:,} features even once. "
            f"Raise it to {design.pass_jobs} or more, remove it, or widen cbda.feature_range."
        )
    if settings.error_control == "knockoffs":
        check_knockoffs(study)
    return settings.model_copy(update={"jobs": jobs})


def design_of(study: Study, settings: Settings) -> Design:
    assert settings.feature_range and settings.case_range
    return Design(study.rows, len(study.features), settings.feature_range, settings.case_range)

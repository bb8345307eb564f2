"""CBDA's two protocols behind one kind. Only the one in use is imported."""

from importlib import import_module
from types import ModuleType

from fanfold.errors import InputError
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.panels import check_model_settings
from fanfold.methods.learners.options import check_learners
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study


def plan(study: Study, settings: Settings) -> Plan:
    check_model_settings(study, settings, "cbda")
    try:
        check_learners(settings.learners, study_rows(study))
    except ValueError as error:
        raise InputError(f"cbda.learners: {error}") from error
    return _protocol(settings).plan(study, settings)


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    return _protocol(settings).analyse(study, settings, run)


def _protocol(settings: Settings) -> ModuleType:
    return import_module(f"fanfold.jobs.cbda.{settings.protocol}.campaign")

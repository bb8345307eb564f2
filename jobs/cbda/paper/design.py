"""The size of each experiment: defaults that depend on the data, and the checks on them."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from math import ceil
from statistics import fmean

import numpy as np

from fanfold.errors import InputError
from fanfold.jobs.cbda.paper.experiments import Experiment
from fanfold.jobs.cbda.paper.split import FIXED_SHARE, enough_rows
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.settings import AFTER_SEARCH
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.options import QUICK, Options
from fanfold.tables.study import Study

AMENDABLE = ("jobs", "top", "fdr", "rank_by", "stopping_rule", "true_features", *AFTER_SEARCH)

# One to test on, one to score a job, and two to cross-validate its learners.
_FEWEST_GROUPS = 4
_FEWEST_CASES = 6
_MOST_DRAWN = 0.95


@dataclass(frozen=True)
class Design:
    """An experiment with nothing left to defaults."""

    name: str
    jobs: int
    missing: float
    feature_range: tuple[float, float]
    case_range: tuple[float, float]


def designs(settings: Settings) -> list[Design]:
    """Of resolved settings."""
    assert settings.jobs and settings.feature_range and settings.case_range
    return [
        Design(
            f"experiment-{number:02d}" if settings.experiments else "subsamples",
            experiment.jobs or settings.jobs,
            experiment.missing,
            experiment.feature_range or settings.feature_range,
            experiment.case_range or settings.case_range,
        )
        for number, experiment in enumerate(settings.experiments or [Experiment()], 1)
    ]


def job_options(settings: Settings) -> Options:
    return replace(
        settings.ensemble(QUICK),
        folds=settings.job_folds,
        trees=settings.job_trees,
        rounds=settings.job_boosting_rounds,
        balance=settings.balance,
    )


def pool_size(study: Study, settings: Settings) -> float:
    """About how many rows the jobs draw from."""
    kept = 1 - FIXED_SHARE if settings.score_on == "fixed" else 1
    return study.rows * (1 - settings.test_share) * kept


def resolved(study: Study, rows: Rows, settings: Settings) -> Settings:
    """The settings with every default filled in. Raises InputError if they cannot be run."""
    _check_outcome(rows, settings)
    _check_true_features(study, settings)
    pool = pool_size(study, settings)
    feature_range = settings.feature_range or _default_feature_range(len(study.features), pool)
    most = min(0.8, enough_rows(rows) / pool)
    filled = settings.model_copy(
        update={
            "feature_range": feature_range,
            "case_range": settings.case_range or (_rounded(0.75 * most), _rounded(most)),
            "jobs": settings.jobs or 1000 * max(3, round(0.1 / fmean(feature_range))),
        }
    )
    fewest = min(design.jobs for design in designs(filled))
    top = settings.top or ceil(fewest / 10)
    if top > fewest:
        raise InputError(
            f"cbda.top is {top:,}, but there are only {fewest:,} jobs to choose from. "
            "Lower top, or raise jobs."
        )
    for design in designs(filled):
        _check_cases(design, pool, settings)
    return filled.model_copy(update={"top": top})


def _default_feature_range(width: int, pool: float) -> tuple[float, float]:
    """The paper's 5–15%, moved to keep a job's features between about 15 and 300.

    With more features than rows, a job's score says next to nothing about any one of them.
    """
    most = np.clip(pool, 45, 300)
    low = np.clip(0.05, min(15 / width, 0.2), most / 3 / width)
    high = np.clip(0.15, min(30 / width, 0.5), most / width)
    return _rounded(low), _rounded(high)


def _rounded(share: float) -> float:
    return float(f"{share:.3g}")


def _check_outcome(rows: Rows, settings: Settings) -> None:
    outcome = rows.outcome
    unit = "rows" if rows.subjects == len(rows) else "groups"
    for label, members in outcome.needed().items():
        count = len(np.unique(rows.groups[members]))
        if count < _FEWEST_GROUPS:
            raise InputError(
                f'Column "{outcome.name}": "{label}" occurs in only {count} of the {unit}. To '
                f"train, score and test on separate {unit}, each class needs {_FEWEST_GROUPS}. "
                "Merge it with another class, or remove its rows."
            )
    if rows.subjects < _FEWEST_GROUPS:
        raise InputError(
            f"The data have only {rows.subjects} {unit}. To train, score and test on "
            f"separate {unit} takes {_FEWEST_GROUPS}. Check data.path and data.group."
        )
    for key in ("rank_by", "stopping_rule"):
        if not outcome.classes and getattr(settings, key).startswith("accuracy"):
            raise InputError(
                f'cbda.{key} is "{getattr(settings, key)}", but column "{outcome.name}" has '
                "no classes, and so no accuracy. Remove that setting."
            )


def _check_true_features(study: Study, settings: Settings) -> None:
    names = [feature.name for feature in study.features]
    for name in sorted(set(settings.true_features) - set(names)):
        nearest = get_close_matches(name, names, 1)
        remedy = f'Did you mean "{nearest[0]}"?' if nearest else "Remove it."
        raise InputError(f'cbda.true_features: "{name}" is not one of the features. {remedy}')


def _check_cases(design: Design, pool: float, settings: Settings) -> None:
    key = f"cbda.experiments, {design.name}: " if settings.experiments else "cbda."
    low, high = design.case_range
    if low * pool < _FEWEST_CASES:
        raise InputError(
            f"{key}case_range starts at {low:g}, which is {low * pool:.0f} of about {pool:.0f} "
            f"training rows. A job needs {_FEWEST_CASES}. Raise it, or bring more rows."
        )
    if high > _MOST_DRAWN and settings.score_on == "undrawn":
        raise InputError(
            f"{key}case_range ends at {high:g}, which leaves too few undrawn rows to score a job. "
            f'Keep it to {_MOST_DRAWN}, or set cbda.score_on = "fixed".'
        )

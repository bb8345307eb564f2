"""Values and weights that can be read in two ways, or that are suspicious."""

import re
from collections.abc import Iterator

import numpy as np

from fanfold.jobs.density.settings import Settings
from fanfold.jobs.density.survey import Survey
from fanfold.jobs.named_columns import code_questions, rows_text
from fanfold.methods.common.arrays import Mask
from fanfold.methods.densities.survey_design import effective_size
from fanfold.tables.questions import Question, ask, config_lines
from fanfold.tables.study import Caution, Study

HUGE = 10
"""A weight is huge if it is this many times all but a few of the others."""
GRAVE_LOSS, NOTABLE_LOSS = 0.25, 0.75
"""Shares of the effective sample size: lost to a few weights, and lost to all of them."""
_NAME_OF_A_CLUSTER = re.compile(r"psu|cluster", re.IGNORECASE)


def ask_about(study: Study, survey: Survey, settings: Settings) -> None:
    coded = code_questions(study, [settings.value], settings.as_given, "density")
    ask([*coded, *_weight_questions(study, survey, settings)])


def _weight_questions(study: Study, survey: Survey, settings: Settings) -> Iterator[Question]:
    if not settings.weight or settings.weight in settings.as_given or settings.max_weight:
        return
    weights, ordered = survey.weights, np.sort(survey.weights)[::-1]
    few = 1 + len(weights) // 100
    for count in np.flatnonzero(ordered[:few] > HUGE * ordered[1 : few + 1])[-1:]:
        cap = ordered[count + 1]
        now, capped = effective_size(weights), effective_size(np.minimum(weights, cap))
        if now < (1 - GRAVE_LOSS) * capped:
            yield Question(
                f'Column "{settings.weight}" is up to {ordered[0]:,.10g} in '
                f"{_named(study, survey, weights > cap)}, and at most {cap:,.10g} elsewhere. That "
                f"lowers the effective sample size from {capped:,.0f} to {now:,.0f}.",
                {
                    "If it is a mistake, correct it or": f"max_weight = {cap:.10g}",
                    "If it is real": config_lines(as_given=[*settings.as_given, settings.weight]),
                },
                "density",
            )


def cautions(study: Study, survey: Survey, settings: Settings) -> Iterator[Caution]:
    far = np.zeros(len(survey.values), dtype=bool)
    for rows, sample in zip(survey.rows_by_stratum(), survey.samples(), strict=True):
        far[rows] = np.isin(survey.values[rows], list(sample.far if sample else ()))
    if far.any() and settings.value not in settings.as_given:
        yield Caution(
            f"{settings.value} is far from all other values in {_named(study, survey, far)}, the "
            f"first being {survey.values[far][0]:g}. Check them. They count in the mean and the "
            "SD, and in the shares by their own weight only.",
            (settings.value,),
        )
    size = effective_size(survey.weights)
    if settings.weight and size < (1 - NOTABLE_LOSS) * len(survey.weights):
        largest = survey.weights >= np.sort(survey.weights)[-3]
        yield Caution(
            f"{settings.weight} is so uneven that the {len(survey.weights):,} rows have an "
            f"effective sample size of {size:,.0f}. It is largest in "
            f"{_named(study, survey, largest)}. To trim it, set density.max_weight.",
            (settings.weight,),
        )
    if settings.design_strata and (lone := np.count_nonzero(survey.clusters_in == 1)):
        yield Caution(
            f"{lone} of the strata in {settings.design_strata} have only one cluster. Each was "
            "compared with the overall mean, which may widen the intervals.",
            (settings.design_strata,),
        )
    columns = study.origin.columns()["column"] if study.origin else ()
    unused = [name for name in columns if _NAME_OF_A_CLUSTER.search(name)]
    if unused and not settings.cluster and len(np.unique(study.groups)) == study.rows:
        yield Caution(
            f"The intervals take people as sampled one by one. If {unused[0]} holds the survey's "
            "clusters, they are too narrow: name it in density.cluster.",
            (unused[0],),
        )


def _named(study: Study, survey: Survey, rows: Mask) -> str:
    return rows_text(study, np.isin(np.arange(study.rows), np.flatnonzero(survey.used)[rows]))

"""What every kind adds to its findings for a paper: the equation, panels, thresholds and cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.assessment import Assessment
from fanfold.jobs.supervised.manuscript.baseline import baseline_listing, baseline_table
from fanfold.jobs.supervised.manuscript.flow import flow_table
from fanfold.jobs.supervised.manuscript.tripod import tripod_table
from fanfold.jobs.supervised.model import SavedModel
from fanfold.jobs.supervised.panel_sizes import PanelSizes
from fanfold.jobs.supervised.panels import BLEND, EQUATION, PanelFit, final_model
from fanfold.jobs.supervised.performance import difference_phrase, interval_text
from fanfold.jobs.supervised.printed_equation import PrintedEquation
from fanfold.jobs.supervised.settings import ModelSettings
from fanfold.jobs.supervised.thresholds import Thresholds, threshold_section, threshold_table
from fanfold.methods.common.arrays import Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.intervals import interval
from fanfold.methods.learners.stack import Stack
from fanfold.methods.preparation.counts import per_million
from fanfold.phrases import counted
from fanfold.pipeline.findings import Findings, Listing, Section
from fanfold.tables.study import Caution

_MOST_DESCRIBED = 40


@dataclass(frozen=True)
class Publication:
    assessment: Assessment
    settings: ModelSettings
    rows: Rows
    """All of the study's."""
    fit: PanelFit
    blend: Stack
    features: Ints
    """Those that the blend reads, in its order."""

    def added_to(
        self, findings: Findings, described: Ints, generator: np.random.Generator
    ) -> Findings:
        """`described` are the features for the baseline table, the most important first."""
        assessment, study, outcome = self.assessment, self.assessment.study, self.rows.outcome
        printed, sizes, thresholds = self._printed(), self._sizes, self._thresholds()
        tables = {
            **findings.tables,
            **printed.tables(),
            "panel_sizes": sizes.table,
            **({"thresholds": thresholds} if len(thresholds) else {}),
            "flow": flow_table(study, outcome, assessment.uses),
            "baseline": baseline_table(study, outcome, np.sort(described), generator),
        }
        tables["tripod"] = tripod_table(tables)
        sections = [
            Section("The equation", [self._cost(), *printed.parts()]),
            *([sizes.section(assessment.rows)] if sizes.sizes else []),
        ]
        if len(thresholds):
            sections.append(threshold_section(assessment.linear, thresholds, assessment.rows))
        sections += _manuscript_sections(assessment, tables, self._names(described))
        return replace(
            findings,
            answer=f"{findings.answer} {sizes.verdict}" if sizes.too_spread else findings.answer,
            sections=[*findings.sections, *sections],
            methods=f"{findings.methods} {self._methods(bool(len(thresholds)))}",
            tables=tables,
            summary={**findings.summary, **self._summary()},
            model=self._model.saved(),
            cautions=[*findings.cautions, *self._cautions()],
        )

    @cached_property
    def _model(self) -> SavedModel:
        return final_model(self.assessment.study, self.fit, self.blend, self.features)

    @cached_property
    def _in_equation(self) -> list[str]:
        assert self._model.equation
        sources = dict.fromkeys(self._model.equation.source.tolist())
        return self._names(self.features[[s for s in sources if s < len(self.features)]])

    @cached_property
    def _sizes(self) -> PanelSizes:
        ranked = self._names(self.fit.ranked)
        return PanelSizes(self.assessment.linear, self.fit.panels.sizes, ranked, self.rows.width)

    def _printed(self) -> PrintedEquation:
        rows = self.fit.rows
        values = rows.columns(self.features)
        per_million(values, self.fit.panels.counts[self.features])
        return PrintedEquation(self._model, rows.outcome, np.hstack([values, rows.covariates]))

    def _thresholds(self) -> pd.DataFrame:
        scores, final = self.assessment.linear, self._model.thresholds
        by_fold = self.assessment.thresholds
        assert final is not None
        models = {
            name: Thresholds(method, final[n], None if by_fold is None else by_fold[:, :, n])
            for n, (name, method) in enumerate(
                {BLEND: scores.recommended, EQUATION: EQUATION}.items()
            )
        }
        return threshold_table(scores, models, self.settings)

    def _cost(self) -> str:
        scores, title = self.assessment.linear, self.assessment.linear.headline_title
        beside = " and the covariates" * bool(self.assessment.study.covariates)
        against = difference_phrase(title, scores.difference(EQUATION, scores.recommended))
        return (
            f"A penalised {scores.outcome.equation} regression on "
            f"{counted(len(self._in_equation), 'feature')}{beside} can be worked by hand, or by "
            f"`fanfold predict --equation`. On {self.assessment.rows}, which took no part in it, "
            f"its {title} is {interval_text(scores.score(EQUATION))}. Against the blend that is "
            f"{against}."
        )

    def _methods(self, has_thresholds: bool) -> str:
        penalty = "an elastic-net" if self.settings.panel is None else "a ridge"
        return (
            f"Beside the blend, a {self.rows.outcome.equation} regression with {penalty} penalty "
            "was fitted to the panel, with any covariates unpenalised, numbers clipped at about "
            "their 1st and 99th percentiles, and skewed ones logged. It, and ridge regressions on "
            "panels of each size, were chosen, tuned and fitted within the training rows"
            + ", as was each threshold for a target sensitivity" * has_thresholds
            + "."
        )

    def _summary(self) -> dict[str, Any]:
        scores = self.assessment.linear
        gap = scores.difference(EQUATION, scores.recommended)
        performance = {name: scores.score(EQUATION, name) for name in scores.held_out.measures}
        return {
            "equation": {
                "features": self._in_equation,
                "performance": performance,
                "against_blend": interval(gap.estimate, gap.low, gap.high),
            },
            "too_spread_for_a_panel": self._sizes.too_spread,
        }

    def _cautions(self) -> list[Caution]:
        if not isinstance(self.settings.panel, tuple):
            return []
        text = (
            "The panel was given by name. If these features were picked after a look at results "
            "from these same rows, the scores of the model and its equation are too good: quote "
            "those in tables/panel_sizes.csv, or score it on a new cohort with `fanfold evaluate`."
        )
        return [Caution(text, tuple(self._names(self.fit.panel)))]

    def _names(self, features: Ints) -> list[str]:
        return [self.assessment.study.features[feature].name for feature in features]


def _manuscript_sections(
    assessment: Assessment, tables: dict[str, pd.DataFrame], described: Sequence[str]
) -> list[Section]:
    flow = tables["flow"].astype({"groups": "string"}).fillna("").rename(columns=str.capitalize)
    tripod = tables["tripod"].drop(columns="answered")
    return [
        Section(
            "The cohort",
            [
                Listing(
                    "The rows, from the files to the analysis. Rows of one subject, and identical "
                    "rows, make one group.",
                    flow,
                ),
                baseline_listing(assessment.study, tables["baseline"], described[:_MOST_DESCRIBED]),
            ],
        ),
        Section(
            "For the manuscript",
            [
                Listing(
                    "The topics of TRIPOD+AI: where this campaign answers each, and what is left.",
                    tripod.set_axis(["Item", "Topic", "Where", "Left to the authors"], axis=1),
                )
            ],
        ),
    ]

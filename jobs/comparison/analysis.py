"""Running a comparison, and the findings that it has whatever its kind."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.comparison import report, tables, verdict
from fanfold.jobs.comparison.design import AUTO, Compared, Design
from fanfold.jobs.supervised.assessment import Assessment
from fanfold.jobs.supervised.cross_validation import PREVALENCE, CrossValidation
from fanfold.jobs.supervised.panels import Panels
from fanfold.jobs.supervised.performance import LEVEL
from fanfold.jobs.supervised.publication import Publication
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.evaluation.significance import kruskal_wallis
from fanfold.pipeline.findings import Findings, Section
from fanfold.pipeline.stage import Results, Run
from fanfold.tables.study import Study


@dataclass(frozen=True)
class Comparison:
    design: Design
    validation: CrossValidation
    assessment: Assessment
    results: Results
    final: Publication
    """The models that were fitted to every row."""
    generator: np.random.Generator

    @property
    def scores(self) -> Scores:
        return self.assessment.scores

    @cached_property
    def table(self) -> pd.DataFrame:
        return tables.comparison_table(self.scores)

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        return tables.pairwise_table(self.scores, self.design.methods.names)

    def best(self, names: Sequence[str]) -> str:
        return max(names, key=lambda name: np.mean(self.scores.by_repeat(name)))

    def findings(
        self,
        remark: str,
        compared: str,
        sections: Sequence[Section],
        own_tables: Mapping[str, pd.DataFrame],
    ) -> Findings:
        """The kind adds a sentence to the answer, says what it `compared`, and gives its detail."""
        scores, design, assessment = self.scores, self.design, self.assessment
        leader, weights = self.best(design.methods.names), self._weights()
        summary = self._summary(leader)
        kruskal = summary["kruskal_wallis"] if design.settings.repeats > 1 else None
        sentences = [
            verdict.primary_sentence(scores, design.settings.primary),
            verdict.auto_sentence(assessment),
            remark,
            verdict.ranking_sentence(scores, leader, self.pairwise),
        ]
        findings = Findings(
            answer=assessment.answer(" ".join(filter(None, sentences))),
            sections=[
                *assessment.gain_sections(),
                report.comparison_section(scores, self.table),
                report.tests_section(scores, self.pairwise, leader, kruskal),
                report.auto_section(assessment, weights, "decision_curves" not in own_tables),
                *assessment.batch_sections(),
                *sections,
            ],
            methods=verdict.methods_paragraph(design, assessment, compared),
            tables={
                "comparison": self.table,
                "pairwise": self.pairwise,
                "fold_scores": tables.fold_table(scores),
                "predictions": tables.held_out_table(assessment, self.validation),
                "auto": weights,
                **assessment.tables(),
                **own_tables,
            },
            summary=summary,
            preview=report.paper_table(scores, report.best_first(scores, self.table).head(8)),
        )
        described = pd.unique(np.append(self.final.fit.ranked, np.arange(design.rows.width)))
        return self.final.added_to(findings, described, self.generator)

    def _summary(self, leader: str) -> dict[str, Any]:
        scores, design = self.scores, self.design
        repeats = np.array([scores.by_repeat(name) for name in design.methods.names])
        statistic, p_value = kruskal_wallis(repeats)
        others = tables.against(self.pairwise, leader)
        summary = {
            "model": AUTO,
            "rows": len(design.rows),
            "rows_compared": int(design.compared.sum()),
            **self.assessment.summary(),
            "prevalence_brier": scores.score(PREVALENCE, "brier")["estimate"],
            "highest": leader,
            "clearly_below_highest": others.index[others["p_holm"] < LEVEL].tolist(),
            "kruskal_wallis": {"statistic": statistic, "p_value": p_value},
        }
        if primary := design.settings.primary:
            summary["primary"] = {"methods": primary, **asdict(scores.difference(*primary))}
        return summary

    def _weights(self) -> pd.DataFrame:
        auto = self.final.blend
        table = pd.DataFrame(
            {
                "modality": [" + ".join(member.modalities) for member in auto.members],
                "learner": auto.labels,
                "weight": auto.weights,
            }
        )
        return table if len(self.design.methods.modalities) > 1 else table.drop(columns="modality")


def compare(study: Study, design: Design, run: Run) -> Comparison:
    validation, rows, settings = design.validation(run.seed), design.rows, design.settings
    panels = Panels.of(study, rows, settings, settings.imputation, run.seed)
    methods = Compared(design.methods, panels)
    results = run(*validation.stages("folds", methods, design.seconds, ["repeats", "primary"]))
    auto, features, linear = methods.fit(rows, run.generator("final model"))
    assessment = Assessment.cross_validated(study, validation, results)
    final = Publication(assessment, settings, rows, linear, auto, features)
    return Comparison(design, validation, assessment, results[0], final, run.generator("baseline"))

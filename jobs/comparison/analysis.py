"""Running a comparison, and the findings that it has whatever its kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from fanfold.jobs.comparison import report, tables, verdict
from fanfold.jobs.comparison.contest import AUTO, PREVALENCE, Contest
from fanfold.jobs.comparison.predict import saved_model
from fanfold.jobs.comparison.scores import Scores, gather
from fanfold.methods.evaluation.significance import kruskal_wallis
from fanfold.methods.fusion.auto import fit_auto
from fanfold.methods.fusion.decisions import Blend
from fanfold.pipeline.findings import Findings, Section
from fanfold.pipeline.stage import Results, Run


@dataclass(frozen=True)
class Comparison:
    scores: Scores
    results: Results
    auto: Blend
    """Fitted to every row."""

    @cached_property
    def table(self) -> pd.DataFrame:
        return tables.comparison_table(self.scores)

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        return tables.pairwise_table(self.scores)

    def best(self, names: Sequence[str]) -> str:
        return max(names, key=lambda name: self.scores.performances[name]["auroc"]["estimate"])

    def findings(
        self,
        remark: str,
        compared: str,
        sections: Sequence[Section],
        own_tables: Mapping[str, pd.DataFrame],
    ) -> Findings:
        """The kind adds a sentence to the answer, says what it `compared`, and gives its detail."""
        scores, contest = self.scores, self.scores.contest
        leader = self.best(contest.entrants.names)
        summary, weights = self._summary(leader), self._weights()
        ranking = verdict.ranking_sentence(leader, self.pairwise)
        kruskal = summary["kruskal_wallis"] if contest.settings.repeats > 1 else None
        return Findings(
            answer=f"{verdict.auto_sentence(scores)} {remark} {ranking}",
            sections=[
                report.comparison_section(self.table, int(contest.compared.sum())),
                report.tests_section(self.pairwise, leader, kruskal),
                report.auto_section(scores, weights),
                *sections,
            ],
            methods=verdict.methods_paragraph(contest, compared),
            tables={
                "comparison": self.table,
                "pairwise": self.pairwise,
                "fold_scores": tables.fold_table(scores),
                "predictions": tables.prediction_table(scores),
                "auto": weights,
                **own_tables,
            },
            summary=summary,
            preview=report.paper_table(report.best_first(self.table).head(8)),
            model=saved_model(contest.study.features, contest.outcome.classes, self.auto),
        )

    def _summary(self, leader: str) -> dict[str, Any]:
        scores, contest = self.scores, self.scores.contest
        statistic, p_value = kruskal_wallis(scores.repeat_aurocs[: len(contest.entrants.names)])
        others = tables.against(self.pairwise, leader)
        return {
            "model": AUTO,
            "classes": list(contest.outcome.classes),
            "rows": contest.study.rows,
            "rows_compared": int(contest.compared.sum()),
            "performance": scores.performances[AUTO],
            "prevalence_brier": scores.performances[PREVALENCE]["brier"]["estimate"],
            "highest": leader,
            "clearly_below_highest": others.index[others["p_holm"] < verdict.LEVEL].tolist(),
            "kruskal_wallis": {"statistic": statistic, "p_value": p_value},
        }

    def _weights(self) -> pd.DataFrame:
        members = self.auto.members
        table = pd.DataFrame(
            {
                "modality": [" + ".join(member.names) for member in members],
                "learner": [member.label for member in members],
                "weight": self.auto.weights(),
            }
        )
        return table if len(self.scores.contest.modalities) > 1 else table.drop(columns="modality")


def compare(contest: Contest, run: Run) -> Comparison:
    [results] = run(contest.stage(run.seed))
    auto = fit_auto(contest.training(None, run.generator("final model")))
    return Comparison(gather(contest, results), results, auto)

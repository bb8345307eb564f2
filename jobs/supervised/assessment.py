"""How well the recommended model predicts: the findings that every predicting kind shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.batches import LeftOutBatches
from fanfold.jobs.supervised.cross_validation import (
    COVARIATES_ALONE,
    FEATURES_ALONE,
    CrossValidation,
)
from fanfold.jobs.supervised.decision_curves import decision_curves, decision_plot
from fanfold.jobs.supervised.performance import (
    difference_phrase,
    interval_text,
    performance_listing,
    performance_phrase,
)
from fanfold.jobs.supervised.plots import prediction_plot
from fanfold.jobs.supervised.risk_groups import risk_group_plot, risk_group_table
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.evaluation.intervals import interval
from fanfold.phrases import some_of
from fanfold.pipeline.findings import Listing, Plot, Section
from fanfold.pipeline.stage import Results
from fanfold.tables.study import Study

REFERENCE_TITLES = {COVARIATES_ALONE: "Covariates alone", FEATURES_ALONE: "Features alone"}


@dataclass(frozen=True)
class Assessment:
    study: Study
    everyone: Scores
    """Of every row that was predicted."""
    scores: Scores
    """Of the rows on which methods are compared."""
    rows: str
    """Which rows those are, as in "the 60 test rows"."""
    linear: Scores
    """Of the same rows: the recommended model, the equation and the panels of each size."""
    uses: Mapping[str, Mask]
    """The study's rows that served each purpose."""
    thresholds: Floats | None = None
    """Repeats × folds × what `PanelFit.thresholds` gave there."""
    batches: LeftOutBatches | None = None

    @classmethod
    def cross_validated(
        cls, study: Study, validation: CrossValidation, results: Sequence[Results]
    ) -> "Assessment":
        """`results` are those of `validation.stages`."""
        scored, folds = validation.scored, results[0]
        everyone = Scores(
            HeldOut.of(validation.rows[scored], validation.folds[:, scored]),
            validation.gathered(folds),
        )
        compared, batches = validation.compared[scored], None
        if study.batch and len(results) > 1:
            batches = LeftOutBatches.of(study.batch, validation, results[1])
        repeats = len(validation.folds)
        rows = f"{compared.sum():,} held-out rows" + f", in {repeats} repeats" * (repeats > 1)
        scores = everyone if compared.all() else everyone[compared]
        linear = validation.gathered(folds, "linear_predictions")
        linear = {name: each[:, compared] for name, each in linear.items()}
        used = np.isin(np.arange(study.rows), scored[compared])
        uses, thresholds = {"Scored while held out in cross-validation": used}, None
        if "thresholds" in folds.outputs:
            thresholds = np.array(np.split(folds["thresholds"], repeats))
        return cls(study, everyone, scores, rows, scores.beside(linear), uses, thresholds, batches)

    @property
    def phrase(self) -> str:
        """`an AUROC of 0.85 (95% interval 0.70 to 0.93)`, saying within what it was measured."""
        within = f"within each {self.study.batch.name}, " if self.study.batch else ""
        return f"{within}{performance_phrase(self.scores)}"

    def answer(self, sentences: str) -> str:
        """A kind's own sentences, after the gain if there are covariates."""
        if not (gain := self.scores.gain):
            return sentences
        names = some_of([each.name for each in self.study.covariates], 4)
        verdict = difference_phrase(self.scores.headline_title, gain)
        return f"Adding the features to {names} gives {verdict}. {sentences}"

    def gain_sections(self) -> list[Section]:
        """For the top of the report."""
        scores = self.scores
        if not scores.gain:
            return []
        titles = {**REFERENCE_TITLES, scores.recommended: "Covariates and features"}
        measures = {name: each.title for name, each in list(scores.held_out.measures.items())}
        shown = [name for name in measures if name in (scores.outcome.headline, "brier", "rmse")]
        table = pd.DataFrame(
            {"Model": title, **{measures[m]: interval_text(scores.score(name, m)) for m in shown}}
            for name, title in titles.items()
            if name in scores.predictions
        )
        text = (
            f"Adding the features gives {difference_phrase(scores.headline_title, scores.gain)}. "
            "This is one planned comparison, paired by subject, so its interval is narrower than "
            "the overlap of those above suggests. The covariates are never penalised, and may bend."
        )
        caption = f"Each model on the same {self.rows}, with 95% intervals."
        return [Section("What the features add", [Listing(caption, table), text])]

    def parts(self, with_decisions: bool = True) -> list[str | Plot | Listing]:
        """The measures and the figures, for a kind's section on its model."""
        scores = self.scores
        parts: list[str | Plot | Listing] = [
            performance_listing(scores, f"Performance on {self.rows}."),
            *self._comparability(),
            prediction_plot(*scores.stacked(scores.recommended), self.rows),
        ]
        if self._risk_groups is not None:
            parts.append(risk_group_plot(scores, self._risk_groups))
        if with_decisions and scores.outcome.risks():
            parts.append(decision_plot(scores, self._decisions, self._decision_titles))
        return parts

    def batch_sections(self) -> list[Section]:
        return [self.batches.section()] if self.batches else []

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "decision_curves": self._decisions if self.scores.outcome.risks() else None,
            "risk_groups": self._risk_groups,
            "batches": self.batches.table if self.batches else None,
        }
        return {name: table for name, table in tables.items() if table is not None}

    def summary(self) -> dict[str, Any]:
        scores, found = self.scores, dict(self.scores.outcome.summary)
        found["performance"] = dict(scores.performance)
        if gain := scores.gain:
            found["performance"]["gain"] = interval(gain.estimate, gain.low, gain.high)
            found["gain_p_value"] = gain.p_value
            found |= {n: scores.score(n) for n in REFERENCE_TITLES if n in scores.predictions}
        return found | ({"left_out_batches": self.batches.summary()} if self.batches else {})

    def methods(self) -> str:
        """Sentences on what was adjusted for, and on the intervals."""
        study, scores = self.study, self.scores
        names = some_of([each.name for each in study.covariates], 12)
        sentences = [
            bool(names)
            * f"The covariates ({names}) entered every model unpenalised, with restricted cubic "
            "splines as far as held-out rows bore them out, and features were fitted to what they "
            "left. The gain over the covariates alone was the one planned comparison.",
            any(each.counts for each in study.features)
            * "Counts were expressed as log counts per million of each sample's own total, and "
            "models and scores allowed for the total itself.",
        ]
        if study.batch:
            sentences.append(
                f"{study.batch.name} was allowed for in training and never used to predict, and "
                f"{scores.headline_title} was measured within its values."
            )
        if scores.outcome.follow_up():
            sentences.append(
                "Learners modelled cause-specific hazards, and risks were cumulative incidences. "
                "Brier scores, time-dependent AUROC, calibration and net benefit were weighted by "
                "the inverse probability of censoring."
            )
        if scores.held_out.cross_validated:
            sentences.append(
                "Each 95% interval counted subjects, and was widened for the overlap between "
                "training sets."
            )
        return " ".join(filter(None, sentences))

    def _comparability(self) -> list[str]:
        if not np.any(self.scores.held_out.batch):
            return []
        sames = [f"the same {self.study.batch.name}"] if self.study.batch else []
        sames += ["similar depth of sequencing"] * any(f.counts for f in self.study.features)
        sames = sames or ["the same source, as told by the columns that it lacks"]
        return [
            f"{self.scores.headline_title} compares only rows of {' and '.join(sames)}, so nothing "
            "is earned by recognising those."
        ]

    @cached_property
    def _risk_groups(self) -> pd.DataFrame | None:
        return risk_group_table(self.scores)

    @property
    def _decision_titles(self) -> dict[str, str]:
        others = {COVARIATES_ALONE: "Covariates alone"} if self.scores.gain else {}
        return {self.scores.recommended: "The model", **others}

    @cached_property
    def _decisions(self) -> pd.DataFrame:
        return decision_curves(self.scores, list(self._decision_titles))

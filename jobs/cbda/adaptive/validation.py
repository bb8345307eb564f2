"""The final model, and the cross-validation of everything that leads to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanfold.jobs.cbda.adaptive.alone import EffectSizes, estimate_effects, p_values_alone
from fanfold.jobs.cbda.adaptive.prediction import Panel, PanelProcedure, model_seconds
from fanfold.jobs.cbda.adaptive.selection import Selection, select
from fanfold.jobs.cbda.association import benjamini_hochberg
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.assessment import Assessment
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.cross_validation import CrossValidation
from fanfold.jobs.supervised.panels import PanelFit, Panels
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.stack import Stack
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study

# By default the folds are dealt afresh until about this many subjects have been held out.
_HELD_OUT_SUBJECTS, _MOST_REPEATS = 200, 5


@dataclass(frozen=True)
class Analysis:
    study: Study
    settings: Settings
    validation: CrossValidation
    selection: Selection
    fold_selections: Sequence[Selection]
    p_values_alone: Floats
    effect_sizes: EffectSizes
    panel: Ints
    stack: Stack
    linear: PanelFit
    assessment: Assessment

    @property
    def rows(self) -> Rows:
        return self.validation.rows

    @property
    def discoveries(self) -> Ints:
        """The representative of each signal, best first."""
        return self.selection.discoveries

    @cached_property
    def q_values_alone(self) -> Floats:
        return benjamini_hochberg(self.p_values_alone)

    @cached_property
    def ranking(self) -> Ints:
        return self.selection.ranking(self.p_values_alone)

    @cached_property
    def stability(self) -> Floats:
        """The share of folds with a discovery that holds the feature, or another of its set."""
        sets = np.arange(self.rows.width)
        for signal in self.selection.signals:
            sets[signal.members] = signal.members[0]
        return np.mean([np.bincount(sets, f.discovered)[sets] > 0 for f in self.fold_selections], 0)

    def names(self, features: Sequence[int] | Ints) -> list[str]:
        return [self.study.features[position].name for position in features]


def deal_folds(rows: Rows, settings: Settings, seed: int) -> CrossValidation:
    """In a small cohort, the score of a single dealing is largely its luck."""
    repeats = settings.validation_repeats
    if rows.subjects <= settings.validation_folds:
        repeats = 1  # Each group is a fold, however they are dealt.
    repeats = repeats or int(np.clip(round(_HELD_OUT_SUBJECTS / rows.subjects), 1, _MOST_REPEATS))
    if not settings.validation_repeats and len(rows) > 5 * _HELD_OUT_SUBJECTS:
        repeats = 1
    return CrossValidation.deal(rows, settings.validation_folds, repeats, seed)


def validates_on_workers(rows: int, splits: int) -> bool:
    """A few small models take less time to fit than each worker would take to import XGBoost."""
    return splits * model_seconds(rows) > 3


def mine_and_validate(study: Study, settings: Settings, run: Run) -> Analysis:
    rows = study_rows(study)
    validation = deal_folds(rows, settings, run.seed)
    selections = select(run, [rows, *validation.trainings()], settings)
    assert settings.top
    panels = Panels.of(study, rows, settings, settings.imputation, run.seed, settings.top)
    final, *chosen = (Panel.of(selection, settings, panels) for selection in selections)
    stages = validation.stages(
        "validation", PanelProcedure(chosen, panels), model_seconds(len(rows)), ["fdr"]
    )
    results = (run if validates_on_workers(len(rows), len(chosen)) else MemoryRun(run.seed))(
        *stages
    )
    return Analysis(
        study,
        settings,
        validation,
        selections[0],
        selections[1 : 1 + validation.fold_splits],
        p_values_alone(run, rows),
        estimate_effects(run, rows),
        final.features,
        final.fit(rows, run.generator("final-model")),
        panels.fit(rows, run.generator("equation"), (final.ranked, final.features)),
        Assessment.cross_validated(study, validation, results),
    )

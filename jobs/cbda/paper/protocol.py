"""The paper's steps in order, from the split to the one look at the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fanfold.jobs.cbda.association import FOLDS, by_feature
from fanfold.jobs.cbda.paper import chance
from fanfold.jobs.cbda.paper.cost import fit_seconds, job_seconds
from fanfold.jobs.cbda.paper.design import AMENDABLE, designs, job_options
from fanfold.jobs.cbda.paper.mining import Cell, Mined, Tally, mine, pooled, summed
from fanfold.jobs.cbda.paper.nested import Curve, Nesting, nested_sizes, nested_stage
from fanfold.jobs.cbda.paper.split import FINAL_ROWS, FIXED_SHARE, Training, split_study
from fanfold.jobs.cbda.paper.subsample import MEASURES, Subsampling, score_subsample
from fanfold.jobs.cbda.rows import Rows
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.intervals import Interval
from fanfold.methods.evaluation.metrics import performance
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.super_learner import SuperLearner
from fanfold.pipeline.stage import Run, Stage
from fanfold.tables.study import OutcomeColumn, Study

_PREDICTED_AT_ONCE = 10_000


@dataclass(frozen=True)
class Ranking:
    experiments: Sequence[Mined]
    measures: Sequence[str]
    tally: Tally
    """Of every experiment's top jobs, by the chosen measure."""
    association: Floats
    q_values: Floats
    selected: Mask


@dataclass(frozen=True)
class FinalModel:
    panel: Ints
    learner: SuperLearner
    fitted_rows: int
    test: Rows
    predictions: Floats

    @cached_property
    def performance(self) -> dict[str, Interval]:
        return performance(self.test.outcome, self.predictions, self.test.groups)


@dataclass(frozen=True)
class Analysis:
    study: Study
    settings: Settings
    training: Training
    ranking: Ranking
    curve: Curve
    final: FinalModel

    @property
    def outcome(self) -> OutcomeColumn:
        assert self.study.outcome is not None
        return self.study.outcome

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outcome.classes

    def names(self, features: Ints) -> list[str]:
        return [self.study.features[position].name for position in features]


def run_protocol(study: Study, settings: Settings, run: Run) -> Analysis:
    training, test = split_study(study, settings.test_share, run.generator("split"))
    ranking = rank_features(training, settings, run)
    curve = nested_curve(training, ranking, settings, run)
    panel = ranking.tally.order[: curve.chosen_size(settings.stopping_rule)]
    final = _final_model(training, test, panel, settings, run.generator("final model"))
    return Analysis(study, settings, training, ranking, curve, final)


def subsample_stages(training: Training, settings: Settings, run: Run) -> list[Stage[Subsampling]]:
    pool, fixed = training.rows, None
    if settings.score_on == "fixed":
        generator = run.generator("fixed rows")
        pool, fixed = pool.divided(1 - FIXED_SHARE, generator)
        fixed = fixed.thinned(training.enough, generator)
    key = int(run.generator("missing").integers(2**63))
    return [
        Stage(
            design.name,
            design.jobs,
            score_subsample,
            inputs := Subsampling(settings, design, pool, fixed, training.enough, key),
            inputs.outputs,
            job_seconds(pool.study, settings, design),
            may_fail=True,
            unaffected_by=AMENDABLE,
        )
        for design in designs(settings)
    ]


def rank_features(training: Training, settings: Settings, run: Run) -> Ranking:
    assert settings.top
    width = len(training.rows.study.features)
    measures = MEASURES if training.rows.classes else MEASURES[:1]
    shuffling = chance.association_stage(training)
    *results, associations = run(*subsample_stages(training, settings, run), shuffling)
    strengths = by_feature(associations["strength_without_fold"], width)
    experiments = [
        mine(design, result, settings.top, measures, strengths)
        for design, result in zip(designs(settings), results, strict=True)
    ]
    tally = pooled(experiments, Cell(settings.rank_by))
    association = by_feature(associations["p_value"], width)
    q_values = chance.q_values(tally.p_values, association)
    return Ranking(experiments, measures, tally, association, q_values, q_values <= settings.fdr)


def nested_curve(training: Training, ranking: Ranking, settings: Settings, run: Run) -> Curve:
    rows = training.checked
    sizes = nested_sizes(len(rows.study.features))
    orders = [
        summed([each.fold_tallies[fold] for each in ranking.experiments]).order[: sizes[-1]]
        for fold in range(FOLDS)
    ]
    inputs = Nesting(rows, training.folds, orders, job_options(settings))
    seconds = FOLDS * fit_seconds(len(rows), float(np.mean(sizes)), rows.classes, inputs.options)
    [results] = run(nested_stage(inputs, seconds))
    return Curve.of(inputs, results["scores"])


def final_options(settings: Settings) -> Options:
    return replace(settings.ensemble(Options()), balance=settings.balance)


def _final_model(
    training: Training, test: Rows, panel: Ints, settings: Settings, generator: np.random.Generator
) -> FinalModel:
    rows = training.rows.thinned(FINAL_ROWS * training.enough, generator)
    learner = rows.fit(rows.values(panel), panel, final_options(settings), generator)
    predictions = [
        learner.predict(test[start : start + _PREDICTED_AT_ONCE].values(panel))
        for start in range(0, len(test), _PREDICTED_AT_ONCE)
    ]
    return FinalModel(panel, learner, len(rows), test, np.concatenate(predictions))

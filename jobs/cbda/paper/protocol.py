"""The paper's steps in order, from the split to the one look at the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.cbda.association import FOLDS, by_feature
from fanfold.jobs.cbda.paper import chance
from fanfold.jobs.cbda.paper.cost import fit_seconds, job_seconds
from fanfold.jobs.cbda.paper.design import AMENDABLE, designs, job_options
from fanfold.jobs.cbda.paper.mining import Cell, Mined, Tally, mine, pooled, summed
from fanfold.jobs.cbda.paper.nested import Curve, Nesting, nested_sizes, nested_stage
from fanfold.jobs.cbda.paper.split import FINAL_ROWS, FIXED_SHARE, Split, split_rows
from fanfold.jobs.cbda.paper.subsample import MEASURES, Subsampling, score_subsample
from fanfold.jobs.cbda.settings import Settings
from fanfold.jobs.supervised.assessment import Assessment
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.cross_validation import (
    COVARIATES_ALONE,
    FEATURES_ALONE,
    covariates_alone,
)
from fanfold.jobs.supervised.panels import PanelFit, Panels
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.learners.options import Options
from fanfold.methods.learners.stack import Stack
from fanfold.methods.learners.super_learner import fit_super_learner
from fanfold.methods.outcomes import Outcome
from fanfold.phrases import counted
from fanfold.pipeline.stage import Run, Stage
from fanfold.tables.study import Study

_PREDICTED_AT_ONCE = 10_000
_FINAL = "final"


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
    stack: Stack
    linear: PanelFit
    fitted_rows: int
    test: Rows
    assessment: Assessment

    @property
    def predictions(self) -> Floats:
        return self.assessment.scores.predictions[_FINAL][0]


@dataclass(frozen=True)
class Analysis:
    study: Study
    settings: Settings
    training: Split
    ranking: Ranking
    curve: Curve
    final: FinalModel

    @property
    def outcome(self) -> Outcome:
        return self.training.rows.outcome

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outcome.classes

    def names(self, features: Ints) -> list[str]:
        return [self.study.features[position].name for position in features]


def run_protocol(study: Study, settings: Settings, run: Run) -> Analysis:
    rows = study_rows(study)
    training, test = split_rows(rows, settings.test_share, run.generator("split"))
    ranking = rank_features(study, training, settings, run)
    curve = nested_curve(training, ranking, settings, run)
    panels = Panels.of(study, rows, settings, settings.imputation, run.seed)
    order = ranking.tally.order
    panel = panels.choose(order, order[: curve.chosen_size(settings.stopping_rule)])
    linear = panels.fit(training.rows, run.generator("equation"), (order[: panels.longest], panel))
    final = _final_model(study, training, test, linear, settings, run.generator("final model"))
    return Analysis(study, settings, training, ranking, curve, final)


def subsample_stages(training: Split, settings: Settings, run: Run) -> list[Stage[Subsampling]]:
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
            job_seconds(pool, settings, design),
            may_fail=True,
            unaffected_by=AMENDABLE,
        )
        for design in designs(settings)
    ]


def rank_features(study: Study, training: Split, settings: Settings, run: Run) -> Ranking:
    assert settings.top
    width = training.rows.width
    measures = MEASURES if training.rows.outcome.classes else MEASURES[:1]
    association_tests = chance.association_stage(training)
    *results, associations = run(*subsample_stages(training, settings, run), association_tests)
    strengths = by_feature(associations["strength_without_fold"], width)
    experiments = [
        mine(design, result, settings.top, measures, strengths)
        for design, result in zip(designs(settings), results, strict=True)
    ]
    tally = pooled(experiments, Cell(settings.rank_by))
    association = by_feature(associations["p_value"], width)
    q_values = chance.q_values(tally.p_values, association)
    return Ranking(experiments, measures, tally, association, q_values, q_values <= settings.fdr)


def nested_curve(training: Split, ranking: Ranking, settings: Settings, run: Run) -> Curve:
    rows = training.checked
    sizes = nested_sizes(rows.width)
    orders = [
        summed([each.fold_tallies[fold] for each in ranking.experiments]).order[: sizes[-1]]
        for fold in range(FOLDS)
    ]
    inputs = Nesting(rows, training.folds, orders, job_options(settings))
    seconds = FOLDS * fit_seconds(len(rows), float(np.mean(sizes)), rows.outcome, inputs.options)
    [results] = run(nested_stage(inputs, seconds))
    return Curve.of(inputs, results["scores"])


def final_options(settings: Settings) -> Options:
    return replace(settings.ensemble(Options()), balance=settings.balance)


def _final_model(
    study: Study,
    training: Split,
    test: Rows,
    linear: PanelFit,
    settings: Settings,
    generator: np.random.Generator,
) -> FinalModel:
    panel = linear.panel
    rows = training.rows.thinned(FINAL_ROWS * training.enough, generator).only(panel)
    stack = fit_super_learner(rows, generator, final_options(settings))
    predictions = {_FINAL: _predicted(stack, test, panel)}
    if rows.covariates.size:
        alone = fit_super_learner(rows.without_covariates(), generator, final_options(settings))
        predictions[COVARIATES_ALONE] = covariates_alone(rows, test)
        predictions[FEATURES_ALONE] = _predicted(alone, test.without_covariates(), panel)
    scores = Scores(HeldOut.of(test), {name: each[None] for name, each in predictions.items()})
    beside = {name: each[None] for name, each in linear.predictions(test, generator).items()}
    tested = np.isin(np.arange(study.rows), test.positions)
    uses = {"Set aside for training": ~tested, "Set aside for the test, and scored": tested}
    named = f"the {counted(len(test), 'test row')}"
    assessment = Assessment(study, scores, scores, named, scores.beside(beside), uses)
    return FinalModel(panel, stack, linear, len(rows), test, assessment)


def _predicted(stack: Stack, test: Rows, panel: Ints) -> Floats:
    pieces = (test[at : at + _PREDICTED_AT_ONCE] for at in range(0, len(test), _PREDICTED_AT_ONCE))
    return np.concatenate([stack.predict(piece.only(panel).inputs) for piece in pieces])

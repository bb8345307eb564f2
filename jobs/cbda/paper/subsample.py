"""Steps 4 to 6: one job draws cases and features, fits a super learner and filters by knockoffs."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from fanfold.jobs.cbda.paper.design import Design, job_options
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.baseline import outcome_residuals, with_baseline
from fanfold.methods.learners.super_learner import fit_super_learner
from fanfold.methods.preparation.design import fit_preparation, independent_design
from fanfold.methods.selection import knockoffs
from fanfold.pipeline.stage import Output

MEASURES = ("mse", "accuracy")
NO_ENTRY = -1
# A small share of a few large groups would be one group, which cannot be cross-validated.
_FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Subsampling:
    settings: Settings
    design: Design
    pool: Rows
    """The rows that jobs draw from."""
    fixed: Rows | None
    """The rows that score every job, if they are not those left undrawn."""
    most_scored: int
    missing_key: int

    @property
    def most_features(self) -> int:
        return max(1, round(self.design.feature_range[1] * self.pool.width))

    @property
    def most_cases(self) -> int:
        return ceil(self.design.case_range[1] * len(self.pool))

    @property
    def outputs(self) -> dict[str, Output]:
        drawn = {"drawn_feature": self.most_features}
        return {
            "features": Output("int32", drawn),
            "knockoff_picks": Output("bool", drawn),
            # Rounding within each class can add a row for each.
            "cases": Output(
                "int32", {"drawn_case": self.most_cases + int(self.pool.outcome.strata.max()) + 2}
            ),
            "mse": Output("float64"),
            "accuracy": Output("float64"),
            "weights": Output("float32", {"learner": job_options(self.settings).names}),
        }

    def seen(self, rows: Rows, features: Ints) -> Rows:
        """These features, with the experiment's share of their cells hidden."""
        values = rows.columns(features)
        if self.design.missing:
            draws = cell_draws(rows.positions, features, self.missing_key)
            values[draws < self.design.missing] = np.nan
        return rows.with_values(values, features)


def score_subsample(
    inputs: Subsampling, job: int, generator: np.random.Generator
) -> dict[str, ArrayLike]:
    """Lists are padded with −1. A learner that failed has NaN for its weight."""
    features, cases, scored = draw_subsample(inputs, generator)
    training = with_baseline(inputs.seen(cases, features))
    stack = fit_super_learner(training, generator, job_options(inputs.settings))
    scores = row_scores(scored, stack.predict(inputs.seen(scored, features).inputs))
    picks = knockoff_picks(training, inputs.settings, generator)
    outputs = inputs.outputs
    return {
        "features": _padded(features, outputs["features"], NO_ENTRY),
        "knockoff_picks": _padded(picks, outputs["knockoff_picks"], False),
        "cases": _padded(cases.positions, outputs["cases"], NO_ENTRY),
        **dict(zip(MEASURES, scores.mean(axis=1), strict=True)),
        "weights": np.where([bool(each.failure) for each in stack.members], np.nan, stack.weights),
    }


def draw_subsample(inputs: Subsampling, generator: np.random.Generator) -> tuple[Ints, Rows, Rows]:
    """A job's features, the rows that it is fitted to, and the rows that score it."""
    pool, width = inputs.pool, inputs.pool.width
    count = max(1, round(generator.uniform(*inputs.design.feature_range) * width))
    features = np.sort(generator.choice(width, count, replace=False))
    share = generator.uniform(*inputs.design.case_range)
    least = min(0.5, _FEWEST_GROUPS / pool.subjects)
    drawn, undrawn = pool.divided(max(share, least), generator)
    cases = drawn.thinned(inputs.most_cases, generator)
    scored = inputs.fixed or undrawn.thinned(inputs.most_scored, generator)
    return features, cases, scored


def row_scores(rows: Rows, predictions: Floats) -> Floats:
    """Measures × rows. Only classes have an accuracy.

    The squared error is that within batches, so that no job gains by recognising a batch.
    """
    outcome = rows.outcome
    right = predictions.argmax(axis=1) == outcome.strata if outcome.classes else np.nan
    centred, unbiasing = predictions.copy(), np.ones(len(rows))
    for batch in () if rows.batch is None else np.flatnonzero(np.bincount(rows.batch) > 1):
        own = rows.batch == batch
        errors, weights = predictions[own] - outcome.ideal[own], outcome.weights[own]
        centred[own] -= (errors * weights).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-9)
        # The batch's mean error takes a degree of freedom.
        unbiasing[own] = len(errors) / (len(errors) - 1)
    return np.array(np.broadcast_arrays(unbiasing * outcome.squared_errors(centred), right))


def knockoff_picks(cases: Rows, settings: Settings, generator: np.random.Generator) -> Mask:
    """From the real rows: SMOTE's would count as evidence."""
    if settings.knockoff_method == "none":
        return np.zeros(cases.width, dtype=bool)
    preparation = fit_preparation(cases.values, cases.levels, settings.imputation, generator)
    design, source = independent_design(cases.values, preparation)
    if not len(source):
        return np.zeros(cases.width, dtype=bool)
    fixed = settings.knockoff_method == "fixed-x" and len(design) > 2 * len(source)
    build = knockoffs.fixed_x_knockoffs if fixed else knockoffs.model_x_knockoffs
    copies = build(design, generator, settings.knockoff_solver)
    by_column = knockoffs.lasso_statistics(design, copies, outcome_residuals(cases), generator)
    statistics = np.bincount(source, by_column, cases.width).astype(float)
    return knockoffs.knockoff_q_values(statistics, settings.knockoff_plus) <= settings.knockoff_fdr


def cell_draws(rows: Ints, features: Ints, key: int) -> Floats:
    """A uniform draw for each cell that is the same in every job, with no table of them stored.

    It is the SplitMix64 hash of the cell's place.
    """
    cells = (rows.astype(np.uint64)[:, None] << 32) + features.astype(np.uint64)
    mixed = cells * 0x9E3779B97F4A7C15 + key
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> shift)) * factor
    return (mixed ^ (mixed >> 31)) / 2.0**64


def _padded(entries: Numbers, output: Output, filler: int) -> Numbers:
    return np.pad(entries, (0, output.shape[0] - len(entries)), constant_values=filler)

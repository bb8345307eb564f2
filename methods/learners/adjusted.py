"""Learners that add to a baseline's scores: for covariates, batch, depth and times to event."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.boosting import Boosted, boost_scores
from fanfold.methods.learners.forest import fit_out_of_bag_forest
from fanfold.methods.learners.learner import Fitted, Learner, Model
from fanfold.methods.learners.linear import Linear
from fanfold.methods.learners.penalised import calibration_line
from fanfold.methods.outcomes import Continuous
from fanfold.methods.outcomes.continuous import Rescaling

# A forest's scores are stretched by no more than this to calibrate them.
_MOST_STRETCH = 4.0
# They keep this much even where out-of-bag rows see nothing, so that they still rank subjects.
_LEAST_STRETCH = 0.05


@dataclass(frozen=True)
class SideBySide:
    """A model for each response."""

    models: tuple[Model, ...]

    def predict(self, design: Floats) -> Floats:
        return np.hstack([model.predict(design) for model in self.models])


def context_effects(rows: Rows) -> tuple[Floats, Floats]:
    """The rows' context, and its columns × features: the slopes of each feature on it."""
    assert rows.baseline
    context, used = rows.baseline.context.of_training(rows), rows.baseline.context.explains_features
    # Centred, a constant column is rounding error, which the inverse would blow up.
    used = used & (np.ptp(context, axis=0) > 0)
    effects = np.zeros((len(used), rows.width))
    if used.any():
        known = context[:, used] - context[:, used].mean(axis=0)
        effects[used] = np.linalg.pinv(known, rcond=1e-6) @ rows.values
    return context, effects


def adjusted_linear(rows: Rows, fit: Callable[[Rows], tuple[Linear, Floats]]) -> Fitted:
    """Fits to what the context leaves of the features, as a joint regression would.

    `fit` also gives each row's held-out score, without the baseline's part.
    """
    assert rows.baseline
    context, effects = context_effects(rows)
    model, scores = fit(rows.holding(rows.values - context @ effects))
    if rows.outcome.responses()[0].stratified:
        # The baseline hazard is for new rows, whose features keep the differences between batches.
        batch = rows.baseline.context.of_batch
        scores = scores + context[:, batch] @ effects[batch] @ model.slopes
        effects[batch] = 0
    learner, left_out = _on_baseline(rows, model, scores)
    return replace(learner, context_slopes=rows.baseline.slopes - effects @ model.slopes), left_out


def adjusted_kernel(rows: Rows, fit: Callable[[Rows], tuple[Model, Floats]]) -> Fitted:
    return _on_baseline(rows, *fit(rows))


def adjusted_boosting(rows: Rows, rounds: int, generator: np.random.Generator) -> Learner:
    model = boost_scores(rows, rounds, generator)
    return _on_baseline(rows, model, model.predict(rows.values))[0]


def adjusted_forest(rows: Rows, trees: int, generator: np.random.Generator) -> Fitted:
    """Trees split the baseline's residuals. For a time to event, that is the log-rank score."""
    assert rows.baseline
    offsets, steps = rows.baseline.scores(rows), _newton_steps(rows)
    forest, out_of_bag = fit_out_of_bag_forest(rows.values, steps, rows.groups, trees, generator)
    responses = rows.outcome.responses(rows.batch)
    lines = np.array(list(map(calibration_line, out_of_bag.T, responses, offsets.T)))
    stretch = np.clip(lines[:, 1], _LEAST_STRETCH, _MOST_STRETCH)
    stretched = Boosted(lines[:, 0], replace(forest, value=forest.value * stretch), logistic=False)
    return _on_baseline(rows, stretched, lines[:, 0] + out_of_bag * stretch)


def adjusted_regressor(rows: Rows, fit: Callable[[Rows], Model]) -> Learner:
    """Any regression of the baseline's residuals is one step of Newton's method from it."""
    plain = Rows.of(rows.values, rows.outcome, rows.groups)
    models = [fit(replace(plain, outcome=Continuous(step))) for step in _newton_steps(rows).T]
    model = SideBySide(tuple(models))
    return _on_baseline(rows, model, model.predict(rows.values))[0]


def in_standard_units(rows: Rows, units: Rescaling, fit: Callable[[Rows], Fitted]) -> Fitted:
    """Fits a measured outcome so that the penalties mean the same, whatever its units."""
    assert rows.baseline
    slopes = rows.baseline.slopes.copy()
    slopes[0] -= units.centre
    baseline = replace(rows.baseline, slopes=slopes / units.spread)
    outcome = Continuous((rows.outcome.values - units.centre) / units.spread)
    learner, left_out = fit(replace(rows, outcome=outcome, baseline=baseline))
    return replace(learner, link=units), None if left_out is None else lambda: units(left_out())


def _on_baseline(rows: Rows, model: Model, scores: Floats) -> Fitted:
    assert rows.baseline
    total = rows.baseline.scores(rows) + scores
    link = rows.outcome.link(total)
    return Learner(model, link, rows.baseline.slopes), partial(link, total)


def _newton_steps(rows: Rows) -> Floats:
    """Rows × responses: residuals over the mean curvature."""
    assert rows.baseline
    steps = []
    responses, offsets = rows.outcome.responses(rows.batch), rows.baseline.scores(rows)
    for response, offset in zip(responses, offsets.T, strict=True):
        _, residual, curvature = response.loss(offset)
        # Where the baseline leaves almost nothing, the quotient would be rounding error.
        steps.append(residual / max(curvature.mean(), 0.01))
    return np.transpose(steps)

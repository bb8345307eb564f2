"""The regression on covariates, batch and depth, to whose scores every learner then adds.

Batch and depth take their share of the outcome in training, so that no feature is credited with
it. A prediction does not depend on them: it takes the intercept at which the mean risk is right.
"""

from dataclasses import dataclass, replace

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.learner import Constant, Learner
from fanfold.methods.learners.penalised import Penalty, Problem, with_intercept
from fanfold.methods.outcomes.losses import Response
from fanfold.methods.preparation.adjustment import Splines, covariate_preparation, fit_splines
from fanfold.methods.preparation.design import BLANK, Preparation

# Only enough to keep a slope finite when a covariate or a batch separates the classes.
_SLIGHT = Penalty(0.0, 0.05)
# Ridge penalties to try on the curved terms, as shares of the information in a column.
_STIFFNESS = (np.inf, 1.0, 0.1, 0.01, 0.001)
# On a covariate's indicator of being blank: a normal prior with a standard deviation of 1 on the
# log odds. With none, a single case of unknown age would make every such subject a certain case.
BLANK_PENALTY = 4.0


@dataclass(frozen=True)
class Context:
    """Makes the baseline's columns: the intercept, covariates and depth, then the nuisances.

    Depth is there twice. Among the nuisances it stands for its link with the outcome, which new
    rows go without. The other copy stands for its effect on the features, which they have too.
    The last nuisance is 1 in training, so that new rows can have an intercept of their own.
    """

    preparation: Preparation
    splines: Splines
    of_depth: Mask
    """Which of the straight and curved terms are those of a depth."""
    batches: Ints
    batch_shares: Floats
    depth_limits: Floats
    """(Least, greatest) × tables of counts. The effect of depth is not extrapolated beyond them:
    relative abundances hardly differ in their totals, yet new ones may be in other units."""

    def of_new(self, inputs: Floats) -> Floats:
        """From the last columns of `Rows.inputs`."""
        known = self._known(inputs)
        unknown = self.of_depth.sum() + len(self.batches) + 1
        return np.pad(with_intercept(known), ((0, 0), (0, unknown)))

    def of_training(self, rows: Rows) -> Floats:
        known = self._known(np.hstack([rows.covariates, rows.depth]))
        batch = np.zeros(len(rows)) if rows.batch is None else rows.batch
        indicators = (batch[:, None] == self.batches) - self.batch_shares
        nuisances = [known[:, self.of_depth], indicators, np.ones((len(rows), 1))]
        return with_intercept(np.hstack([known, *nuisances]))

    def covariate_lines(self, inputs: Floats) -> Floats:
        """The covariates' straight terms alone."""
        return self._known(inputs)[:, ~self._curved & ~self.of_depth]

    def _known(self, inputs: Floats) -> Floats:
        values = inputs[:, inputs.shape[1] - len(self.preparation.fill) :]
        covariates, depth = np.hsplit(values, [values.shape[1] - self.depth_limits.shape[1]])
        lines = self.preparation.apply(np.hstack([covariates, np.clip(depth, *self.depth_limits)]))
        return np.hstack([lines, self.splines(lines)])

    @property
    def explains_outcome(self) -> Mask:
        """All columns but the last, and the first copy of the depth."""
        return self._columns(True, ~self.of_depth, True, True)

    @property
    def explains_features(self) -> Mask:
        """The straight terms of covariates, all those of the depth, and the batches."""
        return self._columns(False, ~self._curved | self.of_depth, False, True)

    @property
    def curved(self) -> Mask:
        return self._columns(False, self._curved, self._curved[self.of_depth], False)

    @property
    def of_batch(self) -> Mask:
        return self._columns(False, np.zeros_like(self.of_depth), False, True)

    @property
    def of_blanks(self) -> Mask:
        """The indicators of a blank covariate."""
        blanks = np.pad(self.preparation.category == BLANK, (0, len(self.splines.columns)))
        return self._columns(False, blanks & ~self.of_depth, False, False)

    @property
    def _curved(self) -> Mask:
        return np.arange(len(self.of_depth)) >= len(self.preparation.source)

    def _columns(self, intercept: bool, known: Mask, depth: Mask | bool, batch: bool) -> Mask:
        depths = np.broadcast_to(depth, self.of_depth.sum())
        batches = np.full(len(self.batches), batch)
        return np.concatenate([[intercept], known, depths, batches, [False]])


@dataclass(frozen=True)
class Baseline:
    context: Context
    slopes: Floats
    """Columns of the context × responses."""

    def scores(self, rows: Rows) -> Floats:
        return self.context.of_training(rows) @ self.slopes

    def learner(self, rows: Rows) -> Learner:
        """The baseline alone, as a learner that reads no feature."""
        nothing = Constant(np.zeros(self.slopes.shape[1]))
        return Learner(nothing, rows.outcome.link(self.scores(rows)), self.slopes)


def with_baseline(rows: Rows) -> Rows:
    """The rows with their baseline fitted, unless learners can fit the outcome directly."""
    if rows.baseline or not (rows.adjusted or rows.outcome.direct() is None):
        return rows
    return replace(rows, baseline=fit_baseline(rows))


def fit_baseline(rows: Rows) -> Baseline:
    context = _fit_context(rows)
    used = context.explains_outcome
    terms, curved = context.of_training(rows)[:, used], context.curved[used]
    responses = rows.outcome.responses(rows.batch)
    slopes = np.zeros((len(used), len(responses)))
    new = context.of_new(np.hstack([rows.covariates, rows.depth]))
    for own, response in zip(slopes.T, responses, strict=True):
        own[used] = _fit(terms, curved, context.of_blanks[used], response, rows.groups)
        if response.stratified:
            # They only helped the fit to converge, and would distort the pooled baseline hazard.
            own[context.of_batch] = 0
        # Averaging log odds would not do: one batch of controls alone would lower every risk.
        [shift] = Problem(new[:, :1], *response, new @ own).solve(_SLIGHT, np.zeros(1), 1e-9)
        own[[0, -1]] += shift, -shift
    return Baseline(context, slopes)


def training_context(rows: Rows) -> Floats | None:
    return rows.baseline.context.of_training(rows) if rows.baseline else None


def outcome_residuals(rows: Rows) -> Floats:
    """Responses × rows: what the baseline, or else the average, leaves of the outcome."""
    if not rows.baseline:
        return rows.outcome.working
    pairs = zip(rows.outcome.responses(rows.batch), rows.baseline.scores(rows).T, strict=True)
    return np.array([response.loss(scores)[1] for response, scores in pairs])


def _fit_context(rows: Rows) -> Context:
    values = np.hstack([rows.covariates, rows.depth])
    levels = np.append(rows.covariate_levels, np.zeros(rows.depth.shape[1], dtype=np.int64))
    preparation = covariate_preparation(values, levels)
    splines = fit_splines(preparation.apply(values), preparation.numeric)
    sources = np.append(preparation.source, preparation.source[splines.columns])
    batches, sizes = np.unique([] if rows.batch is None else rows.batch, return_counts=True)
    of_depth = sources >= rows.covariates.shape[1]
    limits = np.array([np.fmin.reduce(rows.depth), np.fmax.reduce(rows.depth)])
    return Context(preparation, splines, of_depth, batches, sizes / len(rows), limits)


def _fit(terms: Floats, curved: Mask, blanks: Mask, response: Response, groups: Ints) -> Floats:
    """Straight terms are free. Curved ones bend as far as held-out rows bear out."""
    information = max(response.loss(np.zeros(len(terms)))[2].sum(), 1.0)
    fits: list[Floats] = []
    risks: list[float] = []
    for stiffness in _STIFFNESS if curved.any() else _STIFFNESS[:1]:
        # Shrinking a column is the same as raising its penalty.
        scales = np.where(curved, np.sqrt(_SLIGHT.l2 / (stiffness * information)), 1.0)
        scales[blanks] = np.sqrt(_SLIGHT.l2 / BLANK_PENALTY)
        problem = Problem(np.asfortranarray(terms * scales), *response)
        point = problem.solve(_SLIGHT, np.zeros(len(scales)), 1e-9)
        fits.append(point * scales)
        risk = response.loss(problem.held_out_scores(point, _SLIGHT, groups))[0]
        # Each step of flexibility must gain about half a row's loss.
        risks.append(risk * (1 + len(risks) / (2 * len(terms))))
    return fits[np.argmin(risks)]

"""The one way to combine learners: a convex blend, weighted on out-of-fold predictions.

Everything here predicts from `Rows.inputs`, and gives NaN for a row that it cannot use.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.fusion.embeddings import Projection
from fanfold.methods.learners.convex import least_squares_weights, pool_log_odds
from fanfold.methods.learners.encoding import Encoding
from fanfold.methods.learners.learner import Predictor
from fanfold.methods.outcomes import Outcome
from fanfold.methods.preparation.normal_scores import NormalScores
from fanfold.methods.preparation.smote import recalibrated

# The usual weights count as much as this many rows of the outcome's variance.
_USUAL_ROWS = 10
_CELLS_AT_ONCE = 500_000

_Encoded: TypeAlias = dict[int, tuple[Floats, Floats | None]]
"""Designs and contexts by the identity of their encoding or transform, which many members share."""


@dataclass(frozen=True)
class Fit:
    encoding: Encoding
    learner: Predictor
    transform: NormalScores | Projection | None = None

    def predict(self, inputs: Floats, encoded: _Encoded) -> Floats:
        if id(self.encoding) not in encoded:
            encoded[id(self.encoding)] = self.encoding(inputs), self.encoding.context_of(inputs)
        design, context = encoded[id(self.encoding)]
        if self.transform and id(self.transform) not in encoded:
            encoded[id(self.transform)] = self.transform(design), context
        return self.learner.predict(*encoded[id(self.transform or self.encoding)])


@dataclass(frozen=True)
class Member:
    label: str
    fits: tuple[Fit, ...]
    """Their predictions are averaged. A member that failed, or has no weight, may have none."""
    modalities: tuple[str, ...] = ()
    recalibration: Floats | None = None
    """After SMOTE: responses × (intercept, slope), on the scale of log odds."""
    failure: str = ""

    def usable(self, inputs: Floats) -> Mask:
        return self.fits[0].encoding.usable(inputs) if self.fits else np.ones(len(inputs), bool)

    def predict(self, inputs: Floats, encoded: _Encoded | None = None) -> Floats:
        each = [fit.predict(inputs, {} if encoded is None else encoded) for fit in self.fits]
        if self.recalibration is not None:
            each = [recalibrated(predictions, self.recalibration) for predictions in each]
        predictions = np.mean(each, axis=0)
        predictions[~self.usable(inputs)] = np.nan
        return predictions


@dataclass(frozen=True)
class OutOfFold:
    """What sets the weights. They were fitted to these predictions, which therefore flatter."""

    predictions: Floats
    """Members × training rows × columns, NaN where a row lacks the member's modalities."""
    ideal: Floats
    cell_weights: Floats
    handicaps: Floats
    """What each must gain to take all the weight, in rows' worth of the outcome's variance."""
    usual: Floats | None = None
    """If given, the weights are drawn towards these proportions."""

    @classmethod
    def of(cls, predictions: Floats, outcome: Outcome, handicaps: Floats) -> "OutOfFold":
        return cls(predictions, outcome.ideal, outcome.weights, handicaps)

    def weights(self, available: Mask) -> Floats:
        """Those with the least squared error, among the available members."""
        predictions = self.predictions[available]
        rows = ~np.isnan(predictions).any(axis=(0, 2))
        ideal = self.ideal[rows]
        errors = (predictions[:, rows] - ideal) * np.sqrt(self.cell_weights[rows])
        costs = np.sqrt(self.handicaps[available] * ideal.var(axis=0).sum())
        system = np.column_stack([errors.reshape(len(errors), -1), costs])
        if self.usual is not None:
            away = np.eye(len(costs)) - self.usual[available] / self.usual[available].sum()
            system = np.hstack([system, np.sqrt(_USUAL_ROWS * ideal.var(axis=0).sum()) * away])
        weights = np.zeros(len(available))
        weights[available] = least_squares_weights(system, np.zeros(1))
        return weights


@dataclass(frozen=True)
class Stack:
    members: tuple[Member, ...]
    weights: Floats
    out_of_fold: OutOfFold | None = None
    """For rows that lack a modality, the members that are left are weighted afresh from these.
    Sharing out an absent member's weight would not do: it may have had all of it."""
    pools_log_odds: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(member.label for member in self.members)

    @property
    def failures(self) -> dict[str, str]:
        return {member.label: member.failure for member in self.members if member.failure}

    def predict(self, inputs: Floats) -> Floats:
        # Members that read the same modalities can use the same rows.
        readers = {member.modalities: member for member in self.members}
        known = {modalities: member.usable(inputs) for modalities, member in readers.items()}
        usable = np.column_stack([known[member.modalities] for member in self.members])
        if usable.all():
            return self._mixed(inputs, self.weights)
        assert self.out_of_fold
        predictions = np.full((len(inputs), self.out_of_fold.ideal.shape[1]), np.nan)
        for available in np.unique(usable[usable.any(axis=1)], axis=0):
            rows = (usable == available).all(axis=1)
            weights = self.weights if available.all() else self.out_of_fold.weights(available)
            predictions[rows] = self._mixed(inputs[rows], weights)
        return predictions

    def _mixed(self, inputs: Floats, weights: Floats) -> Floats:
        if len(inputs) > 1 and inputs.size > _CELLS_AT_ONCE:
            return np.vstack([self._mixed(half, weights) for half in np.array_split(inputs, 2)])
        encoded: _Encoded = {}
        used = np.flatnonzero(weights)
        each = np.array([self.members[index].predict(inputs, encoded) for index in used])
        if self.pools_log_odds:
            return pool_log_odds(each, weights[used])
        # Rounding must not take a mixture past its members, or a probability past 1.
        return np.minimum(np.tensordot(weights[used], each, 1), each.max(axis=0))

    def trimmed(self) -> "Stack":
        """With only what predicting needs. Otherwise it holds every training row's outcome."""
        fits = [fit for member in self.members for fit in member.fits]
        if any(fit.encoding.may_be_absent for fit in fits):
            return self
        members = [
            member if weight else replace(member, fits=())
            for member, weight in zip(self.members, self.weights, strict=True)
        ]
        return replace(self, members=tuple(members), out_of_fold=None)


Candidate: TypeAlias = tuple[Member, Floats]
"""A member, and its out-of-fold predictions for the training rows."""


def stacked(
    candidates: Sequence[Candidate],
    outcome: Outcome,
    handicaps: Floats | None = None,
    usual: Floats | None = None,
) -> Stack:
    members, predictions = zip(*candidates, strict=True)
    handicaps = np.zeros(len(members)) if handicaps is None else handicaps
    out_of_fold = OutOfFold(np.array(predictions), outcome.ideal, outcome.weights, handicaps, usual)
    return Stack(members, out_of_fold.weights(np.ones(len(members), dtype=bool)), out_of_fold)

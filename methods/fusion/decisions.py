"""Classifiers of single sources, and the ways to pool their probabilities.

All take the raw values of every feature, and give NaN for a row that they cannot use.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.fusion.embeddings import Projection
from fanfold.methods.fusion.training import FOREST, Reading, Source
from fanfold.methods.learners.convex import least_squares_weights
from fanfold.methods.learners.task import Model, as_probabilities, expected_targets
from fanfold.methods.preparation.normal_scores import NormalScores


@dataclass(frozen=True)
class Member:
    names: tuple[str, ...]
    """Its modalities."""
    label: str
    reading: Reading
    learner: Model
    transform: NormalScores | Projection | None = None

    def predict(self, values: Floats) -> Floats:
        design = self.reading(values)
        predictions = self.learner.predict(self.transform(design) if self.transform else design)
        predictions[~self.reading.usable(values)] = np.nan
        return predictions


Candidate: TypeAlias = tuple[Member, Floats]
"""A member, and its out-of-fold predictions for the training rows."""


def plain_member(source: Source, choice: str = FOREST) -> Member:
    return Member(source.names, choice, source.reading, source.learner(choice))


@dataclass(frozen=True)
class Product:
    """The AND of decisions: the product of the probabilities of the members that a row has."""

    members: tuple[Member, ...]

    def predict(self, values: Floats) -> Floats:
        each = np.array([expected_targets(member.predict(values)) for member in self.members])
        # A forest's zero means under one vote. Taken literally, it would erase the others' order.
        product = np.nanprod(np.maximum(each, 1e-3), axis=0)
        product[np.isnan(each).all(axis=0)] = np.nan
        if product.shape[1] == 1:
            return as_probabilities(product)
        return product / product.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Blend:
    """A convex blend, weighted on out-of-fold predictions for each set of modalities in turn.

    Sharing out an absent member's weight would not do: it may have had all of it.
    """

    members: tuple[Member, ...]
    out_of_fold: Floats
    """Members × training rows × classes, NaN where a row lacks the member's modalities."""
    outcome: Ints
    handicaps: Floats
    """What each must gain to take all the weight, in rows' worth of the outcome's variance."""

    def weights(self, available: Mask | None = None) -> Floats:
        """Those with the least Brier score, among all members or the available ones."""
        available = np.ones(len(self.members), dtype=bool) if available is None else available
        predictions = self.out_of_fold[available]
        rows = ~np.isnan(predictions).any(axis=(0, 2))
        target = np.eye(predictions.shape[2])[self.outcome[rows]]
        weights = np.zeros(len(self.members))
        errors = (predictions[:, rows] - target).reshape(len(predictions), -1)
        costs = np.sqrt(self.handicaps[available] * target.var(axis=0).sum())
        weights[available] = least_squares_weights(np.column_stack([errors, costs]), np.zeros(1))
        return weights

    def predict(self, values: Floats) -> Floats:
        usable = np.column_stack([member.reading.usable(values) for member in self.members])
        predictions = np.full((len(values), self.out_of_fold.shape[2]), np.nan)
        for available in np.unique(usable[usable.any(axis=1)], axis=0):
            rows = (usable == available).all(axis=1)
            predictions[rows] = sum(
                weight * member.predict(values[rows])
                for weight, member in zip(self.weights(available), self.members, strict=True)
                if weight
            )
        return np.minimum(predictions, 1)


def blend(candidates: Sequence[Candidate], outcome: Ints) -> Blend:
    members, out_of_fold = zip(*candidates, strict=True)
    return Blend(members, np.array(out_of_fold), outcome, np.zeros(len(members)))

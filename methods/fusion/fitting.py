"""From a strategy to a classifier."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.fusion.combination import Combination, Views, fit_combination
from fanfold.methods.fusion.representation import (
    Coordinates,
    decision,
    draw_anchors,
    fit_views,
    held_out_decisions,
)
from fanfold.methods.fusion.strategy import Strategy
from fanfold.methods.fusion.weighting import alignment_weights
from fanfold.methods.learners.distances import squared_distances
from fanfold.methods.learners.encoding import Encoding
from fanfold.methods.learners.learner import Learner, Model
from fanfold.methods.learners.modalities import FOREST, Modalities
from fanfold.methods.learners.stack import Member, stacked
from fanfold.methods.outcomes import Outcome


@dataclass(frozen=True)
class Product:
    """The AND of decisions: the product of the risks of the members that a row has."""

    members: tuple[Member, ...]
    outcome: Outcome

    def predict(self, inputs: Floats) -> Floats:
        each = np.array([member.predict(inputs) for member in self.members])
        # A forest's zero means under one vote. Taken literally, it would erase the others' order.
        product = np.nanprod(np.maximum(each, 1e-3), axis=0)
        product[np.isnan(each).all(axis=0)] = np.nan
        return self.outcome.completed(product)


@dataclass(frozen=True)
class EmbeddedForest:
    """A forest on fused coordinates. A modality that a row lacks is imputed."""

    modalities: list[tuple[Encoding, list[Coordinates]]]
    combination: Combination
    forest: Learner

    def predict(self, inputs: Floats) -> Floats:
        coordinates = []
        for encoding, views in self.modalities:
            design = encoding(inputs)
            coordinates += [view(design) for view in views]
        return self.forest.predict(self.combination(coordinates), encoding.context_of(inputs))


def fit_strategy(
    modalities: Modalities, strategy: Strategy, dimensions: int
) -> tuple[Model, Floats]:
    """The model, and the weight that it gives to each modality."""
    tables, outcome = modalities.each, modalities.rows.outcome
    if not strategy.pools_decisions:
        return _fit_embedded(modalities, strategy, dimensions)
    members = tuple(decision(table, strategy.resampling) for table in tables)
    if strategy.weighting == "unweighted":
        return Product(members, outcome[:0]), np.full(len(tables), 1 / len(tables))
    held_out = [each.spread_out(held_out_decisions(each, strategy.resampling)) for each in tables]
    stack = stacked(list(zip(members, held_out, strict=True)), outcome)
    return stack, stack.weights


def _fit_embedded(
    modalities: Modalities, strategy: Strategy, dimensions: int
) -> tuple[EmbeddedForest, Floats]:
    """Each modality is represented from all who have it. Fusing needs those who have them all."""
    tables, complete = modalities.each, modalities.joined
    encoded, coordinates = [], []
    for table, modality in zip(tables, modalities.settings.values(), strict=True):
        views, points = zip(*fit_views(table, modality, strategy), strict=True)
        encoded.append((table.encoding, list(views)))
        coordinates.append([each[complete.present[table.present]] for each in points])
    anchors, outcome = (
        draw_anchors(complete, np.ones(len(complete.rows), bool)),
        complete.rows.outcome,
    )
    weights = effects = np.full(len(tables), 1 / len(tables))
    if strategy.weighting == "weighted":
        similarities = [_similarity(each, anchors, strategy) for each in coordinates]
        alike, groups = outcome.alike(anchors)[anchors], complete.rows.groups[anchors]
        weights, effects = alignment_weights(similarities, alike, groups)
    flat = [each for modality in coordinates for each in modality]
    shares = np.repeat(weights / len(coordinates[0]), len(coordinates[0]))
    combination = fit_combination(strategy, flat, shares, outcome, anchors, dimensions)
    return EmbeddedForest(
        encoded, combination, complete.fit_all(FOREST, combination(flat))[0]
    ), effects


def _similarity(views: Views, anchors: Mask, strategy: Strategy) -> Floats:
    squares = np.array([squared_distances(view[anchors], view[anchors]) for view in views])
    kernels = strategy.representation == "kernel" and strategy.fusion != "structural"
    return np.mean(np.exp(-squares) if kernels else -squares, axis=0)

"""From a strategy to a classifier."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.arrays import Floats, Mask
from fanfold.methods.fusion.combination import Combination, Views, fit_combination
from fanfold.methods.fusion.decisions import Blend, Product, blend
from fanfold.methods.fusion.representation import (
    View,
    decision,
    draw_anchors,
    fit_views,
    held_out_decisions,
)
from fanfold.methods.fusion.strategy import Strategy
from fanfold.methods.fusion.training import FOREST, Reading, Training
from fanfold.methods.fusion.weighting import alignment_weights
from fanfold.methods.learners.distances import squared_distances
from fanfold.methods.learners.fitting import Learner


@dataclass(frozen=True)
class Embedding:
    """Raw values to fused coordinates. A modality that a row lacks is imputed."""

    modalities: list[tuple[Reading, list[View]]]
    combination: Combination

    def __call__(self, values: Floats) -> Floats:
        coordinates = []
        for reading, views in self.modalities:
            design = reading(values)
            coordinates += [view(design) for view in views]
        return self.combination(coordinates)


@dataclass(frozen=True)
class EmbeddedForest:
    embedding: Embedding
    forest: Learner

    def predict(self, values: Floats) -> Floats:
        return self.forest.predict(self.embedding(values))


def fit_strategy(
    training: Training, strategy: Strategy, dimensions: int
) -> tuple[Product | Blend | EmbeddedForest, Floats]:
    """The classifier, and the weight that it gives to each modality."""
    sources = training.sources
    if not strategy.pools_decisions:
        return _fit_embedded(training, strategy, dimensions)
    members = tuple(decision(source, strategy.resampling) for source in sources)
    if strategy.weighting == "unweighted":
        return Product(members), np.full(len(sources), 1 / len(sources))
    held_out = [each.spread_out(held_out_decisions(each, strategy.resampling)) for each in sources]
    stack = blend(list(zip(members, held_out, strict=True)), training.outcome)
    return stack, stack.weights()


def _fit_embedded(
    training: Training, strategy: Strategy, dimensions: int
) -> tuple[EmbeddedForest, Floats]:
    """Each modality is represented from all who have it. Fusing needs those who have them all."""
    sources, complete = training.sources, training.joined
    modalities, coordinates = [], []
    for source, modality in zip(sources, training.modalities.values(), strict=True):
        views, points = zip(*fit_views(source, modality, strategy), strict=True)
        modalities.append((source.reading, list(views)))
        coordinates.append([each[complete.rows[source.rows]] for each in points])
    anchors = draw_anchors(complete, np.ones(len(complete.outcome), dtype=bool))
    weights = effects = np.full(len(sources), 1 / len(sources))
    if strategy.weighting == "weighted":
        similarities = [_similarity(each, anchors, strategy) for each in coordinates]
        weights, effects = alignment_weights(
            similarities, complete.outcome[anchors], complete.groups[anchors]
        )
    flat = [each for modality in coordinates for each in modality]
    shares = np.repeat(weights / len(coordinates[0]), len(coordinates[0]))
    combination = fit_combination(strategy, flat, shares, complete.outcome, anchors, dimensions)
    forest = complete.fit(FOREST, combination(flat))
    return EmbeddedForest(Embedding(modalities, combination), forest), effects


def _similarity(views: Views, anchors: Mask, strategy: Strategy) -> Floats:
    squares = np.array([squared_distances(view[anchors], view[anchors]) for view in views])
    kernels = strategy.representation == "kernel" and strategy.fusion != "structural"
    return np.mean(np.exp(-squares) if kernels else -squares, axis=0)

"""Representation and resampling: each modality becomes one or many sets of coordinates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.resampling import draw_rows
from fanfold.methods.fusion.embeddings import kernel_map, locally_linear, principal_components
from fanfold.methods.fusion.strategy import Resampling, Strategy
from fanfold.methods.learners.learner import Learner, Predictor
from fanfold.methods.learners.modalities import FOREST, Modality, Prepared, seeded
from fanfold.methods.learners.stack import Fit, Member

RESAMPLES = 20
MOST_ANCHORS = 400

# The share of distinct rows in a bootstrap sample. Copies would be each other's neighbours.
_ROW_SHARE = 0.632
_FEATURE_SHARE = 0.5


@dataclass(frozen=True)
class Coordinates:
    """Coordinates of a modality's design, with no trace of its units or its number of features."""

    columns: Ints
    embed: Callable[[Floats], Floats]
    centre: Floats
    scale: float

    def __call__(self, design: Floats) -> Floats:
        return (self.embed(design[:, self.columns]) - self.centre) * self.scale


@dataclass(frozen=True)
class Draw:
    """One perturbation of a modality."""

    rows: Mask
    columns: Ints
    factor: float
    """Multiplies the bandwidth, the dimensions or the neighbours."""


@dataclass(frozen=True)
class Committee:
    """The mean of small forests, each on its own draw."""

    columns: tuple[Ints, ...]
    forests: tuple[Learner, ...]

    def predict(self, design: Floats, context: Floats | None = None) -> Floats:
        pairs = zip(self.columns, self.forests, strict=True)
        return np.mean(
            [forest.predict(design[:, columns], context) for columns, forest in pairs], axis=0
        )


def fit_views(
    table: Prepared, modality: Modality, strategy: Strategy
) -> list[tuple[Coordinates, Floats]]:
    """Each view, with the coordinates of the modality's rows."""
    if strategy.representation == "decision":
        return [_decision_view(table, strategy.resampling)]
    return [
        _embedded(table, modality, strategy, draw) for draw in _draws(table, strategy.resampling)
    ]


@dataclass(frozen=True)
class _AtAverageContext:
    """Predicts from the features alone: the forest on the embedding adds the covariates."""

    predictor: Predictor
    width: int

    def predict(self, design: Floats, context: Floats | None = None) -> Floats:
        intercept_alone = np.tile(np.arange(self.width) == 0, (len(design), 1))
        return self.predictor.predict(design, intercept_alone.astype(float))


def _decision_view(table: Prepared, resampling: Resampling) -> tuple[Coordinates, Floats]:
    """A forest knows its training rows by heart: theirs must come from forests that did not."""
    columns, predictor = np.arange(table.rows.width), decision(table, resampling).fits[0].learner
    if not table.rows.baseline:
        return _view(columns, predictor.predict, held_out_decisions(table, resampling), 1.0)
    alone = partial(_AtAverageContext, width=len(table.rows.baseline.slopes))
    fit: Callable[[Mask], Predictor] = partial(_committee, table, resampling)
    if resampling == "none":
        fit = partial(table.fit, FOREST, table.design)
    held_out = table.out_of_fold(table.design, lambda rows: alone(fit(rows)))
    return _view(columns, alone(predictor).predict, held_out, 1.0)


def decision(table: Prepared, resampling: Resampling) -> Member:
    if resampling == "none":
        return table.member()
    committee = _committee(table, resampling, np.ones(len(table.design), dtype=bool))
    return Member(FOREST, (Fit(table.encoding, committee),), table.names)


def held_out_decisions(table: Prepared, resampling: Resampling) -> Floats:
    if resampling == "none":
        return table.held_out(FOREST)
    return table.out_of_fold(table.design, partial(_committee, table, resampling))


def draw_anchors(table: Prepared, among: Mask) -> Mask:
    """All of these rows, or about `MOST_ANCHORS` of them with the classes in proportion."""
    count = int(among.sum())
    anchors = among.copy()
    if count > MOST_ANCHORS:
        generator, share = seeded(table.seed, "anchors"), MOST_ANCHORS / count
        outcome = table.rows.outcome[among]
        anchors[among] = draw_rows(outcome, np.arange(count), share, generator)
    return anchors


def _embedded(
    table: Prepared, modality: Modality, strategy: Strategy, draw: Draw
) -> tuple[Coordinates, Floats]:
    design, size = table.design[:, draw.columns], 1.0
    dimensions, bandwidth = modality.dimensions, modality.bandwidth * draw.factor
    embed: Callable[[Floats], Floats]
    if strategy.representation == "pca":
        embed = principal_components(design[draw.rows], max(round(dimensions * draw.factor), 1))
    elif strategy.representation == "lle":
        anchors = design[draw_anchors(table, draw.rows)]
        embed = locally_linear(anchors, dimensions, round(modality.neighbours * draw.factor))
    elif strategy.fusion == "structural":
        embed = kernel_map(design[draw_anchors(table, draw.rows)], dimensions, bandwidth)
    else:
        # Kernels are summed before any embedding, so the view only sets the bandwidth.
        embed, size = np.asarray, 1 / bandwidth
    return _view(draw.columns, embed, embed(design), size)


def _view(
    columns: Ints, embed: Callable[[Floats], Floats], points: Floats, size: float
) -> tuple[Coordinates, Floats]:
    """Scaled so that the root mean squared distance between training rows is `size`."""
    centre, spread = points.mean(axis=0), np.sqrt(2 * points.var(axis=0).sum())
    scale = size / spread if spread > 1e-9 else 0.0
    return Coordinates(columns, embed, centre, scale), (points - centre) * scale


def _committee(table: Prepared, resampling: Resampling, rows: Mask) -> Committee:
    trees = max(2 * table.options.trees // RESAMPLES, 1)
    columns, forests = [], []
    for number, draw in enumerate(_draws(table, resampling)):
        weak = replace(table, seed=table.seed + number, options=replace(table.options, trees=trees))
        drawn = rows & draw.rows
        columns.append(draw.columns)
        forests.append(
            weak.fit(FOREST, table.design[:, draw.columns], drawn if drawn.any() else rows)
        )
    return Committee(tuple(columns), tuple(forests))


def _draws(table: Prepared, resampling: Resampling) -> list[Draw]:
    rows, columns = table.design.shape
    whole = Draw(np.ones(rows, dtype=bool), np.arange(columns), 1.0)
    generator = seeded(table.seed, resampling, table.names)
    if resampling == "features":
        count = int(np.ceil(_FEATURE_SHARE * columns))
        subsets = [generator.choice(columns, count, replace=False) for _ in range(RESAMPLES)]
        return [replace(whole, columns=subset) for subset in subsets]
    if resampling == "samples":
        sample = partial(draw_rows, table.rows.outcome, table.rows.groups, _ROW_SHARE)
        return [replace(whole, rows=sample(generator)) for _ in range(RESAMPLES)]
    if resampling == "parameters":
        return [replace(whole, factor=factor) for factor in np.geomspace(0.5, 2, RESAMPLES)]
    return [whole]

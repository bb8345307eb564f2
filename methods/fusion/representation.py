"""Representation and resampling: each modality becomes one or many sets of coordinates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.resampling import draw_rows
from fanfold.methods.fusion.decisions import Member, plain_member
from fanfold.methods.fusion.embeddings import kernel_map, locally_linear, principal_components
from fanfold.methods.fusion.strategy import Resampling, Strategy
from fanfold.methods.fusion.training import FOREST, Modality, Source, seeded
from fanfold.methods.learners.fitting import Learner
from fanfold.methods.outcomes import coded

RESAMPLES = 20
MOST_ANCHORS = 400

# The share of distinct rows in a bootstrap sample. Copies would be each other's neighbours.
_ROW_SHARE = 0.632
_FEATURE_SHARE = 0.5


@dataclass(frozen=True)
class View:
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

    def predict(self, design: Floats) -> Floats:
        pairs = zip(self.columns, self.forests, strict=True)
        return np.mean([forest.predict(design[:, columns]) for columns, forest in pairs], axis=0)


def fit_views(source: Source, modality: Modality, strategy: Strategy) -> list[tuple[View, Floats]]:
    """Each view, with the coordinates of the source's rows."""
    if strategy.representation == "decision":
        # A forest knows its training rows by heart: theirs must come from forests that did not.
        predict = decision(source, strategy.resampling).learner.predict
        columns = np.arange(source.design.shape[1])
        return [_view(columns, predict, held_out_decisions(source, strategy.resampling), 1.0)]
    return [
        _embedded(source, modality, strategy, draw) for draw in _draws(source, strategy.resampling)
    ]


def decision(source: Source, resampling: Resampling) -> Member:
    if resampling == "none":
        return plain_member(source)
    committee = _committee(source, resampling, np.ones(len(source.design), dtype=bool))
    return Member(source.names, FOREST, source.reading, committee)


def held_out_decisions(source: Source, resampling: Resampling) -> Floats:
    if resampling == "none":
        return source.held_out(FOREST)
    return source.out_of_fold(source.design, partial(_committee, source, resampling))


def draw_anchors(source: Source, among: Mask) -> Mask:
    """All of these rows, or about `MOST_ANCHORS` of them with the classes in proportion."""
    count = int(among.sum())
    anchors = among.copy()
    if count > MOST_ANCHORS:
        generator, share = seeded(source.seed, "anchors"), MOST_ANCHORS / count
        outcome = source.outcome[among]
        anchors[among] = draw_rows(
            coded(outcome, source.classes), np.arange(count), share, generator
        )
    return anchors


def _embedded(
    source: Source, modality: Modality, strategy: Strategy, draw: Draw
) -> tuple[View, Floats]:
    design, size = source.design[:, draw.columns], 1.0
    dimensions, bandwidth = modality.dimensions, modality.bandwidth * draw.factor
    embed: Callable[[Floats], Floats]
    if strategy.representation == "pca":
        embed = principal_components(design[draw.rows], max(round(dimensions * draw.factor), 1))
    elif strategy.representation == "lle":
        anchors = design[draw_anchors(source, draw.rows)]
        embed = locally_linear(anchors, dimensions, round(modality.neighbours * draw.factor))
    elif strategy.fusion == "structural":
        embed = kernel_map(design[draw_anchors(source, draw.rows)], dimensions, bandwidth)
    else:
        # Kernels are summed before any embedding, so the view only sets the bandwidth.
        embed, size = np.asarray, 1 / bandwidth
    return _view(draw.columns, embed, embed(design), size)


def _view(
    columns: Ints, embed: Callable[[Floats], Floats], points: Floats, size: float
) -> tuple[View, Floats]:
    """Scaled so that the root mean squared distance between training rows is `size`."""
    centre, spread = points.mean(axis=0), np.sqrt(2 * points.var(axis=0).sum())
    scale = size / spread if spread > 1e-9 else 0.0
    return View(columns, embed, centre, scale), (points - centre) * scale


def _committee(source: Source, resampling: Resampling, rows: Mask) -> Committee:
    trees = max(2 * source.options.trees // RESAMPLES, 1)
    columns, forests = [], []
    for number, draw in enumerate(_draws(source, resampling)):
        weak = replace(
            source, seed=source.seed + number, options=replace(source.options, trees=trees)
        )
        drawn = rows & draw.rows
        columns.append(draw.columns)
        forests.append(
            weak.fit(FOREST, source.design[:, draw.columns], drawn if drawn.any() else rows)
        )
    return Committee(tuple(columns), tuple(forests))


def _draws(source: Source, resampling: Resampling) -> list[Draw]:
    rows, columns = source.design.shape
    whole = Draw(np.ones(rows, dtype=bool), np.arange(columns), 1.0)
    generator = seeded(source.seed, resampling, source.names)
    if resampling == "features":
        count = int(np.ceil(_FEATURE_SHARE * columns))
        subsets = [generator.choice(columns, count, replace=False) for _ in range(RESAMPLES)]
        return [replace(whole, columns=subset) for subset in subsets]
    if resampling == "samples":
        sample = partial(
            draw_rows, coded(source.outcome, source.classes), source.groups, _ROW_SHARE
        )
        return [replace(whole, rows=sample(generator)) for _ in range(RESAMPLES)]
    if resampling == "parameters":
        return [replace(whole, factor=factor) for factor in np.geomspace(0.5, 2, RESAMPLES)]
    return [whole]

"""Which of some features the outcome needs, given all the others."""

from dataclasses import dataclass, field

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.selection.basis import orthonormal, outcome_contrasts
from fanfold.methods.selection.independent_rows import IndependentRows, independent_rows
from fanfold.methods.selection.spike_slab import sample_terms
from fanfold.methods.selection.stand_ins import filled_from_neighbours
from fanfold.methods.selection.terms import SHAPES, build_terms


@dataclass(frozen=True)
class Candidates:
    """Features that were picked from a table of `width`, and pairs of them that may interact."""

    values: Floats
    levels: Ints
    width: int
    pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), dtype=int))
    pair_log_priors: Floats = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class Judgement:
    draws: Mask
    """Draws × features: whether each is in the model, in any shape."""
    shapes: Floats
    """Features × shapes: the share of draws in which it has each."""
    pairs: Floats
    """The share of draws in which each pair's product is in the model."""


def judge(
    candidates: Candidates,
    outcome: Numbers,
    classes: int,
    groups: Ints,
    draws: int,
    generator: np.random.Generator,
) -> Judgement:
    count, pairs = len(candidates.levels), candidates.pairs
    judgement = Judgement(
        np.zeros((draws, count), dtype=bool), np.zeros((count, len(SHAPES))), np.zeros(len(pairs))
    )
    rows = independent_rows(outcome, classes, groups)
    terms = build_terms(
        filled_from_neighbours(candidates.values, candidates.levels),
        candidates.levels,
        rows,
        candidates.width,
        pairs,
        candidates.pair_log_priors,
    )
    target, labels = _target(outcome, classes, rows)
    if terms is None or not np.ptp(target, axis=1).any():
        return judgement
    history = sample_terms(terms, target, labels, draws, generator)
    for term in np.flatnonzero(history.any(axis=0)):
        features, share = terms.features[term], history[:, term].mean()
        judgement.draws[:, features] |= history[:, term, None]
        judgement.shapes[features, terms.shapes[term]] += share
        judgement.pairs[(pairs == features).all(axis=1)] = share
    return judgement


def _target(outcome: Numbers, classes: int, rows: IndependentRows) -> tuple[Floats, Ints | None]:
    """What the regression explains, at unit variance, and the classes if it is a probit."""
    mapped = rows.apply or np.asarray
    if classes and rows.keeps_classes:
        seen, labels = np.unique(mapped(outcome), return_inverse=True)
        codes = [1] if len(seen) == 2 else range(len(seen))
        return np.array([np.where(labels == code, 1.0, -1.0) for code in codes]), labels
    [target] = orthonormal(mapped(outcome_contrasts(outcome, classes))[None])
    return target[target.any(axis=1)] * np.sqrt(target.shape[1]), None

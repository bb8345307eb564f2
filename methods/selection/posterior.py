"""Which of some features the outcome needs, given all the others."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.selection.null_model import NullModel
from fanfold.methods.selection.spike_slab import sample_terms
from fanfold.methods.selection.terms import Candidates, Shape, build_terms


@dataclass(frozen=True)
class Posterior:
    draws: Mask
    """Draws × features: whether each is in the model, in any shape."""
    shapes: Floats
    """Features × shapes: the share of draws in which it has each."""
    pairs: Floats
    """The share of draws in which each pair's product is in the model."""


def sample_posterior(
    null: NullModel, candidates: Candidates, chains: int, draws: int, generator: np.random.Generator
) -> Posterior:
    """The `draws` of each chain follow those of the one before."""
    count, pairs = len(candidates.features), candidates.pairs
    posterior = Posterior(
        np.zeros((chains * draws, count), dtype=bool),
        np.zeros((count, len(Shape))),
        np.zeros(len(pairs)),
    )
    terms = build_terms(null, candidates) if len(null.residuals) else None
    if terms is None:
        return posterior
    history = sample_terms(terms, null, candidates.width, chains, draws, generator)
    for term in np.flatnonzero(history.any(axis=0) & (terms.shapes != Shape.FILLING)):
        features, share = terms.features[term], history[:, term].mean()
        posterior.draws[:, features] |= history[:, term, None]
        posterior.shapes[features, terms.shapes[term]] += share
        posterior.pairs[(pairs == features).all(axis=1)] = share
    return posterior

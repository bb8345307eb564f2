"""Weights for modalities, by how well their similarities between rows follow the outcome."""

import numpy as np
from scipy.optimize import nnls

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.fusion.embeddings import double_centred


def alignment_weights(
    similarities: list[Floats], alike: Mask, groups: Ints
) -> tuple[Floats, Floats]:
    """The point of the simplex whose mixture is best aligned with `alike`, and the effects.

    An effect is a share of the mixture's spread: a flat kernel has none, whatever its weight.

    Centred alignment is maximised exactly by non-negative least squares (Cortes et al. 2012).
    Pairs from one group are left out: even pure noise finds a subject similar to itself.
    """
    pairs = groups[:, None] < groups
    target = double_centred(alike.astype(np.float64))[pairs]
    columns = np.column_stack([double_centred(each)[pairs] for each in similarities])
    weights = nnls(columns, target)[0] if pairs.any() else np.zeros(len(similarities))
    return _shares(weights), _shares(weights * np.linalg.norm(columns, axis=0))


def _shares(parts: Floats) -> Floats:
    return parts / parts.sum() if parts.any() else np.full(len(parts), 1 / len(parts))

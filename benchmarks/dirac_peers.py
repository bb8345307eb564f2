"""Gaussian fusions as one would simulate them without fanfold, for the other DIRAC benchmarks."""

import numpy as np
from scipy.stats import pearsonr, rankdata
from sklearn.metrics import roc_auc_score

from fanfold.methods.score_fusion.pair_fusion import MEASURES
from fanfold.methods.score_fusion.scoring_systems import PAIRS, PANEL

BATCH = 100
"""Small enough to stay in the cache, which is NumPy's best case."""


def _systems(normals, size, generator):
    shape = (len(normals), 2, 1)
    means = generator.uniform(0, 10, shape) * [[-1], [1]]
    scores = normals.reshape(-1, 2, size) * generator.uniform(1, 20, shape) + means
    class_means = scores.mean(axis=2)
    scores = scores.reshape(-1, 2 * size) * np.sign(np.diff(class_means))
    scores -= scores.min(axis=1, keepdims=True)
    return scores / scores.max(axis=1, keepdims=True)


def _pairs(count, size, generator):
    correlation = generator.uniform(-1, 1, (count, 1))
    first, other = generator.standard_normal((2, count, 2 * size))
    second = correlation * first + np.sqrt(1 - correlation**2) * other
    return _systems(first, size, generator), _systems(second, size, generator)


def _ranks(scores):
    ranks = np.empty(scores.shape, dtype=np.int64)
    np.put_along_axis(ranks, np.argsort(scores, axis=1), np.arange(scores.shape[1]), axis=1)
    return ranks


def _auroc(ranks, size):
    return (ranks[:, size:].mean(axis=1) - (size - 1) / 2) / size


def _correlation(a, b, size):
    a, b = (each.reshape(-1, 2, size) for each in (a, b))
    a, b = (each - each.mean(axis=2, keepdims=True) for each in (a, b))
    ab, aa, bb = (np.einsum("ijk,ijk->ij", *pair) for pair in ((a, b), (a, a), (b, b)))
    return (ab / np.sqrt(aa * bb)).mean(axis=1)


def _measures(a, b, ranks_a, ranks_b, size):
    levels = 4 * size
    sums = ranks_a + ranks_b + levels * np.arange(len(a))[:, None]
    counts = np.bincount(sums[:, :size].ravel(), minlength=levels * len(a)).reshape(-1, levels)
    wins = (counts.cumsum(axis=1) - counts / 2).ravel()[sums[:, size:]]
    positions = (np.argsort(a + b, axis=1) >= size) @ np.arange(2 * size)
    return [
        _auroc(ranks_a, size),
        _auroc(ranks_b, size),
        _correlation(a, b, size),
        _correlation(ranks_a, ranks_b, size),
        (positions / size - (size - 1) / 2) / size,
        wins.mean(axis=1) / size,
    ]


def batched_numpy(count, size, generator):
    """Every fusion has two systems of its own."""
    parts = []
    for _ in range(count // BATCH):
        a, b = _pairs(BATCH, size, generator)
        parts.append(_measures(a, b, _ranks(a), _ranks(b), size))
    return dict(zip(MEASURES, np.hstack(parts), strict=True))


def numpy_with_panels(count, size, generator):
    """With fanfold's saving of drawing five systems for ten fusions."""
    panels = BATCH // len(PAIRS)
    a, b = (PANEL * np.arange(panels)[:, None, None] + PAIRS).reshape(-1, 2).T
    parts = []
    for _ in range(count // BATCH):
        directions = generator.standard_normal((panels, PANEL, 3))
        directions /= np.linalg.norm(directions, axis=2, keepdims=True)
        normals = directions @ generator.standard_normal((panels, 3, 2 * size))
        scores = _systems(normals.reshape(-1, 2 * size), size, generator)
        ranks = _ranks(scores)
        parts.append(_measures(scores[a], scores[b], ranks[a], ranks[b], size))
    return dict(zip(MEASURES, np.hstack(parts), strict=True))


def scikit_learn_loop(count, size, generator):
    is_case = np.arange(2 * size) >= size

    def within(a, b):
        return np.mean([pearsonr(a[side], b[side]).statistic for side in (is_case, ~is_case)])

    rows = []
    for a, b in zip(*_pairs(count, size, generator), strict=True):
        ranks_a, ranks_b = rankdata(a), rankdata(b)
        areas = [roc_auc_score(is_case, each) for each in (a, b, a + b, ranks_a + ranks_b)]
        rows.append([*areas[:2], within(a, b), within(ranks_a, ranks_b), *areas[2:]])
    return dict(zip(MEASURES, np.transpose(rows), strict=True))

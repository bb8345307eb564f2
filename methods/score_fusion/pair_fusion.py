"""Averaging pairs of scoring systems, by score and by rank (Sniatynski et al. 2022).

`scores` is systems × subjects, with no missing values, and the controls before the cases.
A tie between a case and a control earns half credit.
"""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.score_fusion import fusion_kernels as kernels

MEASURES = ("auroc_a", "auroc_b", "pearson", "spearman", "score_auroc", "rank_auroc")
CONDITIONS = ("sign_a", "sign_b", "controls", "cases")
TIES = ("ties_a", "ties_b")
CACHED_VALUES = 2**16
"""Fused scores made at a time: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Systems:
    scores: Floats
    """Scaled from 0 to 1."""
    ranks: Ints
    """Over all subjects, from zero and doubled."""
    controls: int

    @property
    def comparisons(self) -> int:
        return self.controls * (self.ranks.shape[1] - self.controls)

    @property
    def ties(self) -> Floats:
        """The share of the ranks' variance that ties take away."""
        untied = (self.ranks.shape[1] ** 2 - 1) / 3
        return (1 - self.ranks.var(axis=1) / untied).round(9).clip(0)

    @property
    def auroc(self) -> Floats:
        cases = self.ranks[:, self.controls :]
        count = cases.shape[1]
        return (cases.sum(axis=1, dtype=np.int64) - count * (count - 1)) / (2 * self.comparisons)


def oriented_by_mean(scores: Floats, controls: int) -> Systems:
    """The paper's orientation: cases have the higher mean. Scores are cut to single precision."""
    scores = scores.astype(np.float32)
    reverse = scores[:, :controls].mean(axis=1) > scores[:, controls:].mean(axis=1)
    scores[reverse] *= -1
    scaled = _scaled(scores)
    # Sorting a score and its position as one number is several times quicker than argsort, and
    # floats sort quicker than integers. Bit 61 makes each key an ordinary positive float.
    keys = scaled.view(np.int32).astype(np.int64)
    keys <<= kernels.POSITION_BITS
    keys |= np.arange(scores.shape[1]) | 1 << 61
    keys.view(np.float64).sort()
    ranks = np.empty(scores.shape, np.int32)
    kernels.unpack_ranks(keys, ranks)
    return Systems(scaled, ranks, controls)


def oriented_by_auroc(scores: Floats, controls: int) -> tuple[Systems, Ints]:
    """Each system turned so that its AUROC is at least a half, and the signs that did it."""
    from scipy.stats import rankdata

    ranks = np.ascontiguousarray(2 * rankdata(scores, axis=1) - 2, dtype=np.int32)
    reverse = Systems(scores, ranks, controls).auroc < 0.5
    ranks[reverse] = 2 * (scores.shape[1] - 1) - ranks[reverse]
    signs = np.where(reverse, -1, 1)
    scaled = _scaled(np.ascontiguousarray(scores * signs[:, None], dtype=np.float64))
    return Systems(scaled, ranks, controls), signs


def fuse(systems: Systems, pairs: Ints) -> dict[str, Floats]:
    """The `MEASURES` of each row of `pairs`, which holds the numbers of two systems."""
    pairs = np.ascontiguousarray(pairs, dtype=np.int64)
    rank_wins = np.empty(len(pairs), np.int64)
    kernels.count_rank_wins(systems.ranks, pairs, systems.controls, rank_wins)
    auroc = systems.auroc
    return {
        "auroc_a": auroc[pairs[:, 0]],
        "auroc_b": auroc[pairs[:, 1]],
        "pearson": _within_class_correlation(systems.scores, pairs, systems.controls),
        "spearman": _within_class_correlation(
            systems.ranks.astype(systems.scores.dtype), pairs, systems.controls
        ),
        "score_auroc": summed_auroc(systems.scores, pairs, systems.controls),
        "rank_auroc": rank_wins / (2 * systems.comparisons),
    }


def summed_auroc(scores: Floats, pairs: Ints, controls: int) -> Floats:
    """The AUROC of each pair's sum, for scores from 0 to 1."""
    # Sums are rounded to a grid, so that 1/6 + 3/6 ties with 2/6 + 2/6 as it should.
    steps, whole = (2**28, np.int32) if scores.dtype == np.float32 else (2**42, np.int64)
    wins = np.empty(len(pairs), np.int64)
    count = max(1, CACHED_VALUES // scores.shape[1])
    room: Ints = np.empty((min(count, len(pairs)), scores.shape[1]), whole)
    for start in range(0, len(pairs), count):
        chosen = pairs[start : start + count]
        keys = room[: len(chosen)]
        kernels.pack_sums(scores, chosen, controls, float(steps), keys)
        keys.sort()
        kernels.count_sorted_wins(keys, wins[start : start + count])
    return wins / (2 * controls * (scores.shape[1] - controls))


def fuse_incomplete(scores: Floats, controls: int, pairs: Ints, least: int) -> dict[str, Floats]:
    """Orients and fuses each pair on the subjects who have both scores. NaN marks a missing one.

    Adds the `CONDITIONS` and `TIES`. With fewer than `least` in either class, only `controls` and
    `cases` are known.
    """
    present = ~np.isnan(scores)
    seen: dict[bytes, int] = {}
    patterns = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in present])
    kinds = np.sort(patterns[pairs], axis=1) @ [len(seen), 1]
    order = np.argsort(kinds, kind="stable")
    results = {name: np.full(len(pairs), np.nan) for name in (*MEASURES, *CONDITIONS, *TIES)}
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        shared = present[pairs[alike[0]]].all(axis=0)
        sizes = int(shared[:controls].sum()), int(shared[controls:].sum())
        results["controls"][alike], results["cases"][alike] = sizes
        if min(sizes) >= least:
            used, renumbered = np.unique(pairs[alike], return_inverse=True)
            systems, signs = oriented_by_auroc(scores[used][:, shared], sizes[0])
            results["sign_a"][alike], results["sign_b"][alike] = signs[renumbered].T
            results["ties_a"][alike], results["ties_b"][alike] = systems.ties[renumbered].T
            for name, values in fuse(systems, renumbered).items():
                results[name][alike] = values
    return results


def _scaled(scores: Floats) -> Floats:
    scores -= scores.min(axis=1, keepdims=True)
    span = scores.max(axis=1, keepdims=True)
    scores /= np.where(span > 0, span, 1)
    return scores


def _within_class_correlation(values: Floats, pairs: Ints, controls: int) -> Floats:
    totals = np.zeros(len(pairs))
    kernels.add_correlations(values, pairs, 0, controls, totals)
    kernels.add_correlations(values, pairs, controls, values.shape[1], totals)
    return np.clip(totals / 2, -1, 1)

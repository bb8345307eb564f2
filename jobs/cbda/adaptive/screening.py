"""What the rounds have learned of each feature, in one training set."""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.selection.credit import Leaders
from fanfold.pipeline.stage import Arrays

_PROMISING = 4.0
# A swap that loses more χ² than this has too little posterior weight to need a place.
_WORST_SWAP = -16.0
_FEWEST_CONTENDERS, _MOST_CONTENDERS, _CONTENDER_CELLS = 30, 100, 1_000_000


class Screening:
    """Credit is earned alone in the first round, and then adjusted for the leaders."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.totals = np.zeros((2, width, 2))
        """(Alone, adjusted) × features × (linear, nonlinear)."""
        self.tries = np.zeros((2, width), dtype=int)
        self.successes = np.zeros(width, dtype=int)
        self.swaps = np.full(width, -np.inf)
        """The change in χ² if a feature takes the place of the leader that it resembles."""
        self.replaced = np.full(width, -1)
        """That leader, or −1."""
        self.leaders: Ints = np.arange(0)
        self.clear: Ints = np.arange(0)
        """The leaders that matter beyond doubt."""
        self._leader_columns: Ints = np.arange(0)

    def begin_round(self, leaders: Leaders) -> None:
        """A leader is not tried beside itself. Its credit is what it adds to the other leaders."""
        self._leader_columns = leaders.features
        self.leaders, self.clear = np.unique(leaders.features), leaders.clear(self.width)
        credit = np.bincount(leaders.features, leaders.strengths - 2, self.width)[self.leaders]
        self.totals[1, self.leaders] += credit[:, None]
        self.tries[1, self.leaders] += 1
        self.successes[self.leaders] += credit > 0

    def record(self, jobs: Arrays, adjusted: bool) -> None:
        tried = (jobs["feature"] >= 0) & ~np.isin(jobs["feature"], self.leaders)
        features, credit, swaps = (jobs[name][tried] for name in ("feature", "credit", "swap"))
        np.add.at(self.totals[int(adjusted)], features, credit)
        np.add.at(self.tries[int(adjusted)], features, 1)
        np.add.at(self.successes, features, credit.max(axis=1) > 0)
        replaced = np.append(self._leader_columns, -1)[jobs["replaced"][tried]]
        self.swaps[features], self.replaced[features] = (
            swaps,
            np.where(swaps > -np.inf, replaced, -1),
        )
        self.swaps[self.leaders], self.replaced[self.leaders] = 0, self.leaders

    def conclude(self, leaders: Leaders) -> None:
        self.leaders = np.union1d(self.leaders, leaders.features)
        self.clear = leaders.clear(self.width)

    @property
    def credit(self) -> Floats:
        """Features × (linear, nonlinear): the mean over all jobs."""
        return self.totals.sum(axis=0) / np.maximum(self.tries.sum(axis=0), 1)[:, None]

    @property
    def frequency(self) -> Floats:
        """The share of its jobs in which a feature lowered the out-of-bag error."""
        return self.successes / np.maximum(self.tries.sum(axis=0), 1)

    @property
    def means(self) -> Floats:
        """(Alone, adjusted) × features: the better of the linear and the nonlinear credit."""
        means = np.maximum(self.totals[..., 0], self.totals[..., 1]) / np.maximum(self.tries, 1)
        return np.where(self.tries > 0, means, -np.inf)

    @property
    def promising(self) -> int:
        return int((self.means.max(axis=0) > _PROMISING).sum())

    @property
    def order(self) -> Ints:
        """The leaders, and then the tops of three lists in turn.

        Credit alone is swamped by one large cluster, and adjusted credit hides a leader's
        substitutes. Those are the third list, which is given half of the places.
        """
        swaps = np.where(self.swaps > _WORST_SWAP, self.swaps, -np.inf)
        places = np.full((3, self.width), 4 * self.width)
        for of_list, merits, step in zip(places, (*self.means, swaps), (2, 2, 1), strict=True):
            listed = np.flatnonzero(merits > -np.inf)
            of_list[listed[np.argsort(-merits[listed])]] = step * np.arange(len(listed))
        best = places.min(axis=0)
        best[self.leaders] = -1
        return np.argsort(best * self.width + np.arange(self.width))

    def contenders(self, rows: int) -> Ints:
        """The features among which the next leaders are chosen."""
        count = np.clip(_CONTENDER_CELLS // rows, _FEWEST_CONTENDERS, _MOST_CONTENDERS)
        return np.sort(self.order[: count if self.tries.any() else 0])

    def retained(self, finalists: Ints) -> Floats:
        """For each finalist: the share of its leader's substitutes that are finalists too.

        They are weighted by likelihood. The rest is the chance that screening lost the true one.
        """
        substitutes = np.flatnonzero(self.replaced >= 0)
        leaders, swaps = self.replaced[substitutes], self.swaps[substitutes]
        weights = np.exp(np.minimum(swaps, 100) / 2)
        lost = np.bincount(leaders, weights * ~np.isin(substitutes, finalists), self.width + 1)
        return (
            1
            - (lost / np.maximum(np.bincount(leaders, weights, self.width + 1), 1))[
                self.replaced[finalists]
            ]
        )

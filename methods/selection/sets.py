"""Sets of correlated features of which at least one matters (after Spector and Janson's BLiP)."""

from collections.abc import Iterator

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask

# A set grows from a seed among the features that correlate with it at least this much.
_CORRELATIONS = (0.4, 0.7, 0.9)
# Many loosely related features would say only that there is some further signal.
_CLOSE, _MOST_LOOSE_MEMBERS = 0.7, 20
_MOST_SEEDS = 30
_LEAST_SEED = 0.02
# A set stops growing this near to certainty, and is a new candidate when it has gained twice this.
_STEP = 0.005
# A true set is worth 1 ÷ its size for locating a signal, and this much for reporting it at all.
_DETECTION = 1.0


def choose_sets(
    draws: Mask, correlations: Floats, trust: Floats, free: Mask, fdr: float, slack: float
) -> list[tuple[Ints, float]]:
    """Disjoint sets of the `free` features, each with its probability.

    They have the greatest expected worth among those whose chances of being false exceed `fdr`
    by no more than `slack` in all. `trust` discounts each feature's share of a set's probability.
    """
    found = dict(_candidates(draws, correlations, trust, free, 1 - np.sqrt(fdr)))
    if not found:
        return []
    from scipy.optimize import Bounds, LinearConstraint, milp

    sets, probabilities = [np.array(each) for each in found], np.array(list(found.values()))
    members = np.array([np.bincount(each, minlength=len(free)) for each in sets])
    solution = milp(
        -probabilities * (1 / members.sum(axis=1) + _DETECTION),
        integrality=np.ones(len(sets)),
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(np.unique(members.T, axis=0), ub=1),
            # The margin is for the solver's tolerance.
            LinearConstraint(1 - probabilities - fdr + 1e-5, ub=max(slack, 0)),
        ],
        options={"mip_rel_gap": 0.01, "node_limit": 20, "presolve": False},
    )
    chosen = np.flatnonzero(solution.x > 0.5) if solution.x is not None else ()
    return [(sets[each], float(probabilities[each])) for each in chosen]


def _candidates(
    draws: Mask, correlations: Floats, trust: Floats, free: Mask, least: float
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Sets of two or more, each grown by the feature that covers most of the remaining draws."""
    own = draws.mean(axis=0) * free
    packed = np.packbits(draws.T, axis=1)
    seeds = np.argsort(-own, kind="stable")[:_MOST_SEEDS]
    for seed in seeds[own[seeds] >= _LEAST_SEED]:
        pools = {
            tuple(np.flatnonzero((own > 0) & (correlations[seed] >= c))) for c in _CORRELATIONS
        }
        for pool in (np.array(each, dtype=np.intp) for each in sorted(pools)):
            if np.bitwise_count(np.bitwise_or.reduce(packed[pool])).sum() < least * len(draws):
                continue
            members, covered, last = [seed], packed[seed], 0.0
            remaining, share = packed[pool] & ~covered, own[seed]
            while (gains := np.bitwise_count(remaining).sum(axis=1)).any():
                members.append(pool[gains.argmax()])
                if (
                    len(members) > _MOST_LOOSE_MEMBERS
                    and correlations[seed, members].min() < _CLOSE
                ):
                    break
                remaining &= ~remaining[gains.argmax()]
                share += gains.max() / len(draws)
                probability = min(share, 1) * (trust[members] @ own[members]) / own[members].sum()
                if probability >= max(least, last + 2 * _STEP):
                    yield tuple(sorted(members)), (last := probability)
                if share > 1 - _STEP:
                    break

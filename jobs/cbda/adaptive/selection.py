"""The whole selection: rounds, the search for pairs, the joint model, its sets and q-values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from fanfold.jobs.cbda.adaptive.defaults import design_of
from fanfold.jobs.cbda.adaptive.finalists import choose_finalists, run_chains
from fanfold.jobs.cbda.adaptive.knockoff_route import knockoff_step
from fanfold.jobs.cbda.adaptive.pairs import search_pairs
from fanfold.jobs.cbda.adaptive.permutations import Chance, chance_probabilities
from fanfold.jobs.cbda.adaptive.rounds import run_rounds
from fanfold.jobs.cbda.adaptive.screening import Screening
from fanfold.jobs.cbda.adaptive.steps import at_most, run_steps
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.discoveries import (
    feature_correlations,
    group_probabilities,
    near_copies,
    q_values,
)
from fanfold.methods.selection.sequencing import holds_without_depth
from fanfold.methods.selection.sets import choose_sets
from fanfold.pipeline.stage import Arrays, Run

CORRELATED_ROWS = 4000
# The signal is concentrated if the features that probably matter hold this share of it.
_CONCENTRATED = 0.8
_PROBABLE, _PLAUSIBLE = 0.5, 0.2
# A feature that acts only through a product has no credit, yet carries signal.
_LEAST_CREDIT = 2.0
# A wide set's probability is little more than that of there being any signal, which the prior
# favours. So for sets, the model with no feature has this many times its prior weight.
_NO_SIGNAL_ODDS = 4
_PANEL_FDR = 0.1
_UNCHECKED = Chance(np.zeros((999, 1)), np.zeros((999, 1)))


class Signal(NamedTuple):
    """A discovery: one feature, or a set of which at least one matters."""

    members: Ints
    """The most probable first. That one represents the set."""
    probability: float
    q_value: float
    single: bool = False
    """Whether it is one feature, with any near-copies. Only those are `selected`."""


@dataclass(frozen=True)
class Selection:
    """What one training set says of each feature of the study."""

    screening: Screening
    finalists: Ints
    probabilities: Floats
    """That the outcome needs it, or one of its near-copies, given all other features."""
    own_probabilities: Floats
    q_values: Floats
    """For a discovery on its own or with its near-copies."""
    representatives: Ints
    """The most probable of its near-copies, which may be itself."""
    shapes: Ints
    """Its most probable `Shape`."""
    partners: Ints
    """A feature with which it interacts, or −1."""
    any_signal: float
    """The probability that any feature at all matters."""
    leading: tuple[int, ...] = ()
    """The representatives of the probable signals, which lead the panel. Unlike `signals`, they
    depend neither on `fdr` nor on the permutations, which see a fold's held-out rows."""
    signals: Sequence[Signal] = ()
    """At the campaign's `fdr`: features with their near-copies, and then wider sets."""

    @property
    def discoveries(self) -> Ints:
        """The representative of each signal."""
        return np.array([signal.members[0] for signal in self.signals], dtype=np.intp)

    @property
    def discovered(self) -> Mask:
        """The members of every signal."""
        members = [member for signal in self.signals for member in signal.members]
        return np.isin(np.arange(len(self.q_values)), members)

    def ranked(self, count: int) -> Ints:
        """The features to predict from, best first, with one for each group of near-copies.

        After the discoveries and the probable features come, in turn, the next by probability and
        the next by credit alone: when signal is spread thin, many weak features predict best.
        """
        by_credit = np.argsort(-self.screening.means[0], kind="stable")
        by_probability = by_credit[np.argsort(-self.probabilities[by_credit], kind="stable")]
        first = np.array([*self.leading, *by_probability[: self._likely]], dtype=np.intp)
        listed = np.append(first, np.column_stack([by_probability, by_credit]))
        listed = listed[(self.representatives[listed] == listed) | np.isin(listed, self.leading)]
        return listed[np.sort(np.unique(listed, return_index=True)[1])][:count]

    def panel(self, most: int) -> Ints:
        """When a few features hold nearly all the signal, others would add only noise."""
        ranked = self.ranked(most)
        if not self._concentrated:
            return ranked
        return ranked[(self.probabilities[ranked] > _PLAUSIBLE) | np.isin(ranked, self.leading)]

    def ranking(self, p_values_alone: Floats) -> Ints:
        """Every feature: discoveries, probable ones, then by the evidence for each alone."""
        alone = np.lexsort((-self.screening.means[0], p_values_alone))
        probable = alone[self.probabilities[alone] > _PROBABLE]
        listed = np.concatenate(
            [
                *(signal.members[: None if signal.single else 1] for signal in self.signals),
                *(signal.members for signal in self.signals),
                probable[np.argsort(-self.probabilities[probable], kind="stable")],
                alone,
            ]
        )
        return listed[np.sort(np.unique(listed, return_index=True)[1])]

    @property
    def _likely(self) -> int:
        return int((self.probabilities > (_PLAUSIBLE if self._concentrated else _PROBABLE)).sum())

    @property
    def _concentrated(self) -> bool:
        groups = np.unique(self.representatives[self.finalists])
        probabilities = self.probabilities[groups]
        signal = probabilities * np.maximum(self.screening.means.max(axis=0)[groups], _LEAST_CREDIT)
        return bool(signal[probabilities > _PROBABLE].sum() > _CONCENTRATED * signal.sum())


def select(run: Run, trainings: Sequence[Rows], settings: Settings) -> list[Selection]:
    """A selection for each training set, of which the first holds the rows of all the others.

    `settings` has its defaults filled in.
    """
    assert settings.jobs
    design = design_of(trainings[0], settings)
    screenings = run_rounds(run, trainings, design, settings.jobs)
    finalists = [
        choose_finalists(screening, pairs, design.rows, settings.finalists)
        for screening, pairs in zip(
            screenings, search_pairs(run, trainings, screenings), strict=True
        )
    ]
    chains = run_chains(run, trainings, settings.finalists, finalists, screenings)
    chance = chance_probabilities(
        run, trainings[0], settings.permutations, settings.copy_correlation
    )
    selections = []
    for rows, screening, chosen, results in zip(
        trainings, screenings, finalists, chains, strict=True
    ):
        sample = at_most(rows, CORRELATED_ROWS, run.generator("copies"))
        correlations = feature_correlations(sample, chosen.features)
        trust = screening.retained(chosen.features) * holds_without_depth(sample, chosen.features)
        selections.append(
            _selection(screening, chosen.features, results, correlations, trust, chance, settings)
        )
    if settings.error_control == "posterior":
        return selections
    [filters] = run_steps(run, trainings, knockoff_step(trainings, settings))
    return [
        _with_knockoffs(selection, results["q_value"][0], results["group"][0], settings.fdr)
        for selection, results in zip(selections, filters, strict=True)
    ]


def _selection(
    screening: Screening,
    finalists: Ints,
    chains: Arrays,
    correlations: Floats,
    trust: Floats,
    chance: Chance,
    settings: Settings,
) -> Selection:
    """`trust` discounts each finalist's probability, for doubts that the chains cannot see."""
    chains = {name: output[..., : len(finalists)] for name, output in chains.items()}
    draws = chains["included"]
    own = draws.mean(axis=0)
    groups = near_copies(correlations, own, settings.copy_correlation)
    probabilities = group_probabilities(draws, groups) * trust[groups]
    units, unit_of = np.unique(groups, return_inverse=True)
    rates = q_values(probabilities[units], chance.features)[unit_of]

    def widened(of_finalists: Numbers, others: Numbers | float) -> Numbers:
        whole = np.full(screening.width, others, dtype=of_finalists.dtype)
        whole[finalists] = of_finalists
        return whole

    selection = Selection(
        screening,
        finalists,
        widened(probabilities, 0),
        widened(own * trust, 0),
        widened(rates, 1),
        widened(finalists[groups], np.arange(screening.width)),
        widened(chains["shapes"].sum(axis=0).argmax(axis=0), 0),
        widened(chains["partner"].max(axis=0), -1),
        float(draws.any(axis=1).mean()),
    )
    trust = trust / (1 + (_NO_SIGNAL_ODDS - 1) * (1 - selection.any_signal))

    @cache
    def sets_beside(taken: tuple[int, ...], fdr: float, slack: float) -> list[tuple[Ints, float]]:
        sets = choose_sets(draws, correlations, trust, ~np.isin(finalists, taken), fdr, slack)
        return [(finalists[each[np.argsort(-own[each], kind="stable")]], p) for each, p in sets]

    def signals_at(fdr: float, chance: Chance) -> list[Signal]:
        """Features come first, so that they hold the rate among themselves too."""
        rates = widened(q_values(probabilities[units], chance.features)[unit_of], 1)
        singles = _single_signals(replace(selection, q_values=rates), fdr)
        chances = [signal.probability for signal in singles]
        slack = math.fsum(fdr - 1 + each for each in chances)
        sets = sets_beside(tuple(np.flatnonzero(rates <= fdr)), fdr, slack)
        rates = q_values(np.array(chances + [each for _, each in sets]), chance.sets)[
            len(singles) :
        ]
        wider = [Signal(*each, q) for each, q in zip(sets, rates.tolist(), strict=True) if q <= fdr]
        return singles + sorted(wider, key=lambda each: (len(each.members), -each.probability))

    leading = tuple(int(signal.members[0]) for signal in signals_at(_PANEL_FDR, _UNCHECKED))
    return replace(selection, leading=leading, signals=signals_at(settings.fdr, chance))


def _single_signals(selection: Selection, fdr: float) -> list[Signal]:
    found = np.flatnonzero(selection.q_values <= fdr)
    keys = (-selection.screening.means[1], -selection.own_probabilities, -selection.probabilities)
    found = found[np.lexsort([key[found] for key in (*keys, selection.q_values)])]
    groups = selection.representatives[found]
    return [
        Signal(
            np.append(best, found[(groups == best) & (found != best)]),
            float(selection.probabilities[best]),
            float(selection.q_values[best]),
            single=True,
        )
        for best in found[groups == found]
    ]


def _with_knockoffs(selection: Selection, rates: Floats, groups: Ints, fdr: float) -> Selection:
    """The filter's groups were formed blind. Each one's most probable member now represents it."""
    order = np.argsort(-selection.own_probabilities, kind="stable")
    names, first = np.unique(groups[order], return_index=True)
    representatives = order[first][np.searchsorted(names, groups)]
    selection = replace(selection, q_values=rates, representatives=representatives)
    return replace(selection, signals=_single_signals(selection, fdr))

"""The whole selection: rounds, the search for pairs, the joint judgement and its q-values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.cbda.adaptive.defaults import design_of
from fanfold.jobs.cbda.adaptive.finalists import choose_finalists, judgement_step, permutation_step
from fanfold.jobs.cbda.adaptive.knockoff_route import knockoff_step
from fanfold.jobs.cbda.adaptive.pairs import search_pairs
from fanfold.jobs.cbda.adaptive.rounds import MOST_ROWS, Ledger, run_rounds
from fanfold.jobs.cbda.adaptive.training import Training, run_steps
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.selection.discoveries import (
    group_probabilities,
    likeness,
    near_copies,
    q_values,
)
from fanfold.pipeline.stage import Arrays, Run

_SETTLED, _PLAUSIBLE = 0.8, 0.2
# A feature that acts only through a product has no credit, yet carries signal.
_LEAST_CREDIT = 2.0


@dataclass(frozen=True)
class Selection:
    """What one training set says of each feature of the study."""

    ledger: Ledger
    finalists: Ints
    probabilities: Floats
    """That the outcome needs it, or one of its near-copies, given all other features."""
    own_probabilities: Floats
    q_values: Floats
    heads: Ints
    """The most probable of its near-copies, which may be itself."""
    shapes: Ints
    """Its most probable shape, as a position in `terms.SHAPES`."""
    partners: Ints
    """A feature with which it interacts, or −1."""
    any_signal: float
    """The probability that any feature at all matters."""

    @property
    def order(self) -> Ints:
        """Features from best to worst."""
        by_credit = np.argsort(self.ledger.order)
        return np.lexsort((by_credit, -self.own_probabilities, -self.probabilities, self.q_values))

    def panel(self, most: int) -> Ints:
        """The features to predict from, one for each group of near-copies.

        When a few features hold nearly all the signal, others would add only noise. When it is
        spread thin, many weak features predict better, and half come from the rounds' credit.
        """
        order, by_credit = (
            listed[self.heads[listed] == listed] for listed in (self.order, self.ledger.order)
        )
        probabilities = self.probabilities[order]
        signal = probabilities * np.maximum(self.ledger.means.max(axis=0)[order], _LEAST_CREDIT)
        if signal[probabilities > 0.5].sum() > _SETTLED * signal.sum():
            return order[probabilities > _PLAUSIBLE][:most]
        first = order[: max((most + 1) // 2, np.count_nonzero(probabilities > 0.5))]
        return np.concatenate([first, by_credit[~np.isin(by_credit, first)]])[:most]


def select(run: Run, trainings: Sequence[Training], settings: Settings) -> list[Selection]:
    """A selection for each training set. `settings` has its defaults filled in."""
    assert settings.jobs
    design = design_of(trainings[0].study, settings)
    ledgers = run_rounds(run, trainings, design, settings.jobs)
    finalists = [
        choose_finalists(ledger, pairs, design.rows, settings.finalists)
        for ledger, pairs in zip(ledgers, search_pairs(run, trainings, ledgers), strict=True)
    ]
    copies = settings.copy_correlation
    chains, [shuffles] = run_steps(
        run,
        trainings,
        judgement_step(design.rows, design.width, settings.finalists, finalists),
        permutation_step(design.rows, design.width, settings.permutations, copies),
    )
    shuffled = np.concatenate(shuffles["probability"])[: settings.permutations]
    selections = []
    for training, ledger, chosen, results in zip(
        trainings, ledgers, finalists, chains, strict=True
    ):
        values = training.draw(MOST_ROWS, run.generator("copies")).values(chosen.features)
        alike = likeness(values, training.study.levels[chosen.features])
        selections.append(_selection(ledger, chosen.features, results, alike, copies, shuffled))
    if settings.error_control == "posterior":
        return selections
    [filters] = run_steps(run, trainings, knockoff_step(trainings, settings))
    return [
        _with_knockoffs(selection, results["q_value"][0], results["head"][0])
        for selection, results in zip(selections, filters, strict=True)
    ]


def _with_knockoffs(selection: Selection, rates: Floats, groups: Ints) -> Selection:
    """The filter's groups were formed blind. Each is now led by its most probable member."""
    order = np.argsort(-selection.own_probabilities, kind="stable")
    names, first = np.unique(groups[order], return_index=True)
    return replace(selection, q_values=rates, heads=order[first][np.searchsorted(names, groups)])


def _selection(
    ledger: Ledger, finalists: Ints, chains: Arrays, alike: Floats, copies: float, shuffled: Floats
) -> Selection:
    chains = {name: output[..., : len(finalists)] for name, output in chains.items()}
    draws = np.concatenate(chains["included"])
    own = draws.mean(axis=0)
    heads = near_copies(alike, own, copies)
    probabilities = group_probabilities(draws, heads)
    units, unit_of = np.unique(heads, return_inverse=True)
    width = len(ledger.successes)

    def widened(of_finalists: Numbers, others: Numbers | float) -> Numbers:
        whole = np.full(width, others, dtype=of_finalists.dtype)
        whole[finalists] = of_finalists
        return whole

    return Selection(
        ledger,
        finalists,
        widened(probabilities, 0),
        widened(own, 0),
        widened(q_values(probabilities[units], shuffled)[unit_of], 1),
        widened(finalists[heads], np.arange(width)),
        widened(chains["shapes"].sum(axis=0).argmax(axis=0), 0),
        widened(chains["partner"].max(axis=0), -1),
        float(draws.any(axis=1).mean()),
    )

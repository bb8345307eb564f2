"""Screening: what each feature adds, out of bag, to the features that lead so far."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.selection.basis import Basis, expand, sums_by
from fanfold.methods.selection.basis_kernels import BLANK, REDUNDANT
from fanfold.methods.selection.null_model import NullModel

BAGS = 16
MOST_LEADERS = 24
_ROWS_PER_LEADER = 10
# Ridge penalties are those of a normal prior on an effect of this many standard errors.
_EFFECT = 4.0
# What a column of each order must add to the χ² of a line to be preferred to it.
_HANDICAPS = np.array([0, 3, 6, 6, 6, 6, 6, 6, 2])
# A substitute for a leader has at least this squared partial correlation with it.
_SUBSTITUTE = 0.16
# The largest χ² among useless features is about twice the log of their number. A leader may fall
# this much short of that, and is clear if it is this much above.
_MARGIN = 4


@dataclass(frozen=True)
class Leaders:
    """Columns chosen by forward selection. A feature may have several."""

    features: Ints
    strengths: Floats
    """Each column's χ², given the others."""
    span: Floats
    """Orthonormal columns with the same span."""
    own_parts: Floats
    """Span × leaders: the unit direction that each column alone contributes."""

    def clear(self, width: int) -> Ints:
        return np.unique(self.features[self.strengths > 2 * np.log(width) + _MARGIN])


def forward_selection(null: NullModel, candidates: Ints) -> Leaders:
    """Adds the best column of the candidates for as long as it rivals the best of noise."""
    basis = null.adjusted_basis(expand(null.rows, candidates))
    columns, residuals, width = basis.columns, null.residuals.copy(), null.rows.width
    effects = null.design_effects(columns, basis.order > 0)
    inflation = effects.inflation(width) if effects else np.ones(len(columns))
    least = max(2 * np.log(width) - _MARGIN, 5) + 2 * (len(residuals) - 1) + _HANDICAPS[basis.order]
    span, unexplained = columns[:0], np.einsum("cn,cn->c", columns, columns)
    chosen: list[int] = []
    for _ in range(min(MOST_LEADERS, null.freedom // _ROWS_PER_LEADER + 1, len(columns))):
        falls = ((columns @ residuals.T) ** 2).sum(axis=1) / np.maximum(unexplained, 0.01)
        margins = _chi_squares(falls, residuals, null.freedom - len(span)) / inflation - least
        # One that resembles the leaders must be clear, or it would hide their substitutes.
        margins -= 2 * _MARGIN * (unexplained < 0.5)
        if margins.max() <= 0:
            break
        chosen.append(int(margins.argmax()))
        new = columns[chosen[-1]] - span @ columns[chosen[-1]] @ span
        new /= np.linalg.norm(new)
        span, unexplained = np.vstack([span, new]), unexplained - (columns @ new) ** 2
        residuals -= np.outer(residuals @ new, new)
    own_parts = np.linalg.inv(columns[chosen] @ span.T)
    own_parts /= np.linalg.norm(own_parts, axis=0)
    rises = ((null.residuals @ span.T @ own_parts) ** 2).sum(axis=0)
    strengths = -_chi_squares(-rises, residuals, null.freedom - len(span)) / inflation[chosen]
    return Leaders(candidates[basis.source[chosen]], strengths, span, own_parts)


@dataclass(frozen=True)
class Bags:
    """The rows are cut into parts, and each bag leaves out a different run of them."""

    parts: Ints
    inside: Mask
    """Parts × bags."""

    @classmethod
    def draw(cls, null: NullModel, share: float, generator: np.random.Generator) -> "Bags":
        """Whole subjects at a time, unless they are too few to make up the parts."""
        units = null.subjects
        if units is None or units.max() + 1 < BAGS // 2:
            units = np.arange(null.size)
        count = min(BAGS, units.max() + 1)
        left_out = np.clip(round(count * (1 - share)), 1, max(count - 1, 1))
        inside = (np.arange(count)[:, None] + np.arange(count)) % count >= left_out
        return cls(generator.permutation(units.max() + 1)[units] % count, inside)


class Screen:
    """Credits any number of features by one matrix product."""

    def __init__(self, null: NullModel, leaders: Leaders, bags: Bags) -> None:
        self._null, self._leaders = null, leaders
        fitted = null.residuals @ leaders.span.T
        self._residuals = null.residuals - fitted @ leaders.span
        self._own_effects = fitted @ leaders.own_parts
        members = bags.parts == np.arange(len(bags.inside))[:, None]
        self._inside = bags.inside.astype(np.float32)
        self._shares = (members.mean(axis=1) @ bags.inside).astype(np.float32)
        by_part = (self._residuals[:, None] * members).reshape(-1, null.size)
        # Taking the leaders out of these equals taking them out of every feature.
        by_part -= by_part @ leaders.span.T @ leaders.span
        self._weights = np.vstack([leaders.span, by_part]).T.copy()

    def credit(self, basis: Basis, width: int) -> tuple[Floats, Floats, Ints]:
        """For each of `width` features: its linear and its nonlinear credit, and its best swap.

        Credit is rows × the log ratio of out-of-bag squared error without and with the feature.
        That is about its squared t statistic less two, so a useless feature's credit is negative.
        A swap puts the feature in the place of a leader that it resembles. It is given as the
        change in χ², or minus infinity, and the leader's position.
        """
        products = self._null.adjusted(basis.columns) @ self._weights
        shared, scores = np.split(products, [len(self._leaders.span)], axis=1)
        scores = scores.reshape(len(products), len(self._residuals), len(self._inside))
        left = 1 - np.einsum("cl,cl->c", shared, shared)
        scale = 1 / np.where(left > REDUNDANT, left, np.inf)
        source, lines = basis.source, basis.order == 0
        counts = np.bincount(source, lines, width).astype(np.float32)[source]
        falls = scale * self._falls(
            scores, np.where(lines, 1 / np.maximum(counts, 1), basis.shares)
        )
        blank = np.bincount(source, falls * (basis.order == BLANK), width)
        linear = np.bincount(source, falls * lines, width) + np.maximum(blank, 0)
        curved = linear + np.bincount(source, falls * (~lines & (basis.order != BLANK)), width)
        credit = self._chi_squares(np.column_stack([linear, curved]))
        near = np.flatnonzero(basis.simple & (left < 1 - _SUBSTITUTE / 2))
        swaps, replaced = np.full(width, -np.inf), np.zeros(width, dtype=np.intp)
        if len(near):
            changes = self._swaps(shared[near], scores[near].sum(axis=2), left[near])
            order = np.argsort(changes.max(axis=1), kind="stable")
            # Of a feature's columns, the best is written last.
            swaps[source[near][order]] = changes.max(axis=1)[order]
            replaced[source[near][order]] = changes.argmax(axis=1)[order]
        return credit, swaps, replaced

    def _falls(self, scores: Floats, shares: Floats) -> Floats:
        """The fall in squared error outside the bags when a ridge is fitted inside them.

        A column's sum of squares in a bag is taken to be the bag's share of the rows.
        """
        by_part = scores.reshape(-1, scores.shape[2])
        inside, outside = (
            (by_part @ side).reshape(scores.shape) for side in (self._inside, 1 - self._inside)
        )
        slopes = inside / (self._shares + 1 / (_EFFECT**2 * shares[:, None, None]))
        falls = np.einsum("crb,crb->c", slopes, 2 * outside - slopes * (1 - self._shares))
        return falls / (1 - self._shares).sum()

    def _swaps(self, shared: Floats, scores: Floats, left: Floats) -> Floats:
        overlap = shared @ self._leaders.own_parts
        free = np.maximum(left[:, None] + overlap**2, REDUNDANT)
        gained = ((scores[:, :, None] + overlap[:, None] * self._own_effects) ** 2).sum(axis=1)
        changes = self._chi_squares(gained / free - (self._own_effects**2).sum(axis=0))
        return np.where(overlap**2 >= _SUBSTITUTE * free, changes, -np.inf)

    def _chi_squares(self, falls: Floats) -> Floats:
        return _chi_squares(falls, self._residuals, self._null.freedom - len(self._leaders.span))


def _chi_squares(falls: Floats, residuals: Floats, freedom: int) -> Floats:
    """Likelihood ratio statistics for falls in the residuals' sum of squares."""
    left = 1 - falls / max(float((residuals**2).sum()), 1e-6)
    return -len(residuals) * max(freedom, 1) * np.log(np.maximum(left, 1e-3))


def marginal_evidence(basis: Basis, width: int, outcomes: Floats, freedom: int) -> Floats:
    """Features × outcomes: the log Bayes factor of each feature alone, as a line or as a curve.

    `outcomes` is outcomes × orthonormal contrasts × rows.
    """
    count, contrasts, rows = outcomes.shape
    squares = basis.columns @ outcomes.swapaxes(0, 1).reshape(-1, rows).T
    squares *= squares
    squares = squares.reshape(len(squares), contrasts, count).sum(axis=1)
    lines = np.flatnonzero(basis.order == 0)
    evidence = np.full((width, count), -np.inf, dtype=np.float32)
    for source, shares, chosen in (
        (basis.source, basis.shares, squares),
        (
            basis.source[lines],
            1 / np.bincount(basis.source[lines])[basis.source[lines]],
            squares[lines],
        ),
    ):
        variance = (_EFFECT**2 * shares).astype(np.float32)
        falls = sums_by(chosen * (variance / (1 + variance))[:, None], source, width) / contrasts
        costs = np.bincount(source, np.log1p(variance), width).astype(np.float32)[:, None]
        factors = -contrasts * (freedom * np.log(np.maximum(1 - falls, 1e-3)) + costs) / 2
        evidence = np.maximum(evidence, np.where(costs > 0, factors, -np.inf))
    return evidence

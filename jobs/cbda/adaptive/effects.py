"""The shape of each discovery's effect: the outcome across its range, given the other ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.alone import MOST_ROWS
from fanfold.jobs.cbda.adaptive.validation import Analysis
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.intervals import clustered_variance
from fanfold.methods.outcomes import Outcome
from fanfold.methods.outcomes.outcome import Risk
from fanfold.methods.selection.basis import expand, rank_shares
from fanfold.methods.selection.basis_kernels import BLANK, FEWEST_BLANKS
from fanfold.methods.selection.effect_sizes import nuisance_design
from fanfold.methods.selection.null_model import null_model
from fanfold.methods.selection.terms import Shape
from fanfold.tables.study import Feature

BLANK_LABEL = "(blank)"
_MOST_BINS = 8
_ROWS_PER_BIN = 20
# A shape with this share of a curve's variance gives the curve its name.
_DOMINANT = 0.7
_RIDGE = 1 / 16
_Z = 1.96
_COLUMNS = ["series", "category", "value", "rows", "mean", "low", "high"]


@dataclass(frozen=True)
class Effect:
    feature: Feature
    description: str
    bins: pd.DataFrame
    """For each series and bin: its category or median value, and the adjusted mean outcome."""


class _Series(NamedTuple):
    label: str
    outcome: Floats
    rows: Mask
    is_share: bool


def drawn_risks(outcome: Outcome) -> list[Risk]:
    """Those of the classes, or that of the last horizon. None for a measured outcome."""
    return outcome.risks() if outcome.classes else outcome.risks()[-1:]


def describe_effects(analysis: Analysis, generator: np.random.Generator) -> list[Effect]:
    """One for the representative of each signal."""
    selection, features = analysis.selection, analysis.study.features
    found, rows = selection.discoveries, analysis.rows.thinned(MOST_ROWS, generator)
    basis, values = expand(rows, found), rows.columns(found)
    bent = np.isin(selection.shapes[found], [Shape.U, Shape.CURVE])
    basis = basis.only(np.isin(basis.order, [0, BLANK]) | bent[basis.source])
    null = null_model(rows, found)
    directions = _slopes(null.residuals, null.adjusted(basis.columns))

    risks = drawn_risks(rows.outcome)
    observed = (
        np.array([risk.cases * risk.weights for risk in risks]) if risks else rows.outcome.ideal.T
    )
    labels = [risk.label for risk in risks] if len(risks) > 1 else [""] * len(observed)
    nuisance = nuisance_design(rows, stratified=False)[:-1] / np.sqrt(len(rows))
    design = np.vstack([basis.columns, nuisance])
    slopes = _slopes(observed - observed.mean(axis=1, keepdims=True), design)
    residuals, effects = observed - slopes @ design, []
    for place, position in enumerate(found):
        feature, own = features[position], np.flatnonzero(basis.source == place)
        adjusted = residuals + slopes[:, own] @ design[own]
        words = _words(
            feature, Shape(selection.shapes[position]), directions[:, own], basis.order[own]
        )
        strata = [("", np.ones(len(values), dtype=bool))]
        if (partner := selection.partners[position]) >= 0:
            words.append(f"interacts with {features[partner].name}")
            strata = _strata(features[partner], rows.columns(np.array([partner]))[:, 0])
        series = [
            _Series(f"{label} {stratum}".strip(), outcome, members, bool(risks))
            for label, outcome in zip(labels, adjusted, strict=True)
            for stratum, members in strata
        ]
        bins = _binned(feature, values[:, place], series, rows.groups)
        effects.append(Effect(feature, "; ".join(words) or "interacts with others", bins))
    return effects


def effects_table(effects: Sequence[Effect]) -> pd.DataFrame:
    rows = [(effect.feature.name, *row) for effect in effects for row in effect.bins.to_numpy()]
    return pd.DataFrame(rows, columns=["feature", *_COLUMNS])


def _slopes(targets: Floats, columns: Floats) -> Floats:
    """Targets × columns, by a weak ridge."""
    gram = columns @ columns.T + _RIDGE * np.eye(len(columns))
    return np.linalg.solve(gram, columns @ targets.T).T


def _words(feature: Feature, shape: Shape, slopes: Floats, orders: Ints) -> list[str]:
    """`slopes` is contrasts × the feature's columns."""
    if shape == Shape.PRODUCT:
        return []
    slopes = slopes[:, orders != BLANK]
    if shape == Shape.BLANK or not slopes.size:
        return ["differs where blank"]
    if feature.levels or len(slopes) > 1:
        return ["differs by category" if feature.levels else "differs by class"]
    squares = slopes[0] ** 2
    if squares[:1].sum() > _DOMINANT * squares.sum():
        low = ["blanks count as low"] * (shape == Shape.CENSORED_LINE)
        return ["rising" if slopes[0, 0] > 0 else "falling", *low]
    if squares[1:2].sum() > _DOMINANT * squares.sum():
        return ["U-shaped" if slopes[0, 1] > 0 else "arch-shaped"]
    return ["curved"]


def _strata(feature: Feature, values: Floats) -> list[tuple[str, Mask]]:
    if feature.levels:
        return [
            (f"{feature.name}: {level}", values == code)
            for code, level in enumerate(feature.levels)
        ]
    shares = rank_shares(values)
    return [(f"low {feature.name}", shares <= 0.5), (f"high {feature.name}", shares > 0.5)]


def _binned(
    feature: Feature, values: Floats, series: Sequence[_Series], groups: Ints
) -> pd.DataFrame:
    records = []
    for each in series:
        known, blank = (np.flatnonzero(each.rows & (np.isnan(values) == b)) for b in (False, True))
        bins = _bins(values[known], bool(feature.levels))
        for members in (known[bins == number] for number in np.unique(bins)):
            value = np.median(values[members])
            category = feature.levels[int(value)] if feature.levels else ""
            records.append((each.label, category, value, *_mean(each, members, groups)))
        if len(blank) >= FEWEST_BLANKS:
            records.append((each.label, BLANK_LABEL, np.nan, *_mean(each, blank, groups)))
    return pd.DataFrame(records, columns=_COLUMNS)


def _mean(series: _Series, members: Ints, groups: Ints) -> tuple[int, float, float, float]:
    """The number of rows, their mean and its interval. That of a share is Wilson's."""
    mean, subjects = series.outcome[members].mean(), len(np.unique(groups[members]))
    variance = clustered_variance((series.outcome[members] - mean) / len(members), groups[members])
    if not series.is_share:
        # A few subjects may happen to agree, and so show little spread of their own.
        margin = _Z * np.sqrt(max(variance, 3 * series.outcome.var() / subjects**2))
        return len(members), mean, mean - margin, mean + margin
    mean = float(np.clip(mean, 0, 1))
    size = mean * (1 - mean) / variance if variance > 0 and 0.1 < mean < 0.9 else subjects
    pull = _Z**2 / size
    centre = (mean + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return len(members), mean, np.clip(centre - margin, 0, mean), np.clip(centre + margin, mean, 1)


def _bins(values: Floats, categorical: bool) -> Ints:
    count = int(np.clip(len(values) // _ROWS_PER_BIN, 3, _MOST_BINS))
    distinct, codes = np.unique(values, return_inverse=True)
    if categorical or len(distinct) <= count:
        return codes
    return (rank_shares(values) * count).astype(int)

"""The shape of each discovery's effect: the outcome across its range, given the other ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.prediction import MOST_ROWS
from fanfold.jobs.cbda.adaptive.validation import Analysis
from fanfold.jobs.cbda.rows import Rows
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.intervals import clustered_variance
from fanfold.methods.selection.basis import expand, rank_shares
from fanfold.methods.selection.credit import ridge_slopes
from fanfold.methods.selection.terms import BOWL, CURVE, PRODUCT
from fanfold.tables.study import Feature

_MOST_BINS = 8
_ROWS_PER_BIN = 20
# A shape with this share of a curve's variance gives the curve its name.
_DOMINANT = 0.7
# Gives a bin of one class about the width of Wilson's interval.
_PURE_BIN = 10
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


def describe_effects(analysis: Analysis, generator: np.random.Generator) -> list[Effect]:
    found, study, selection = analysis.discoveries, analysis.study, analysis.selection
    sample = analysis.training.draw(MOST_ROWS, generator, balance=False)
    values = sample.values(found)
    basis = expand(values, study.levels[found])
    bent = np.isin(selection.shapes[found], [BOWL, CURVE])
    basis = basis.only((basis.order == 0) | bent[basis.source])
    labels, observed = _averaged(sample, analysis.training.outcome.classes)
    slopes = ridge_slopes(observed - observed.mean(axis=1, keepdims=True), basis.columns)
    residuals = observed - slopes @ basis.columns

    effects = []
    for place, position in enumerate(found):
        feature, own = study.features[position], basis.source == place
        adjusted = residuals + slopes[:, own] @ basis.columns[own]
        words = [] if selection.shapes[position] == PRODUCT else [_shape(feature, slopes[:, own])]
        strata = [("", np.ones(len(values), dtype=bool))]
        if (partner := selection.partners[position]) >= 0:
            words.append(f"interacts with {study.features[partner].name}")
            strata = _strata(study.features[partner], sample.values(np.array([partner]))[:, 0])
        series = [
            _Series(f"{label} {stratum}".strip(), outcome, rows)
            for label, outcome in zip(labels, adjusted, strict=True)
            for stratum, rows in strata
        ]
        bins = _binned(feature, values[:, place], series, sample.groups)
        effects.append(Effect(feature, "; ".join(words) or "interacts with others", bins))
    return effects


def effects_table(effects: Sequence[Effect]) -> pd.DataFrame:
    rows = [(effect.feature.name, *row) for effect in effects for row in effect.bins.to_numpy()]
    return pd.DataFrame(rows, columns=["feature", *_COLUMNS])


def _averaged(sample: Rows, classes: Sequence[str]) -> tuple[Sequence[str], Floats]:
    """What is averaged: the outcome, the positive class, or each of several classes."""
    if len(classes) <= 2:
        return [""], sample.outcome[None].astype(np.float64)
    return classes, (sample.outcome == np.arange(len(classes))[:, None]).astype(np.float64)


def _shape(feature: Feature, slopes: Floats) -> str:
    """`slopes` is outcomes × the feature's columns: a line, a U, then waves."""
    if feature.levels:
        return "differs by category"
    if len(slopes) > 1:
        return "differs by class"
    squares = slopes[0] ** 2
    if squares[:1].sum() > _DOMINANT * squares.sum():
        return "rising" if slopes[0, 0] > 0 else "falling"
    if squares[1:2].sum() > _DOMINANT * squares.sum():
        return "U-shaped" if slopes[0, 1] > 0 else "arch-shaped"
    return "curved"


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
    for label, adjusted, rows in series:
        rows = rows & ~np.isnan(values)
        bins = _bins(values[rows], bool(feature.levels))
        for number in np.unique(bins):
            members = np.flatnonzero(rows)[bins == number]
            mean, value = adjusted[members].mean(), np.median(values[members])
            influence = (adjusted[members] - mean) / len(members)
            # A small bin may happen to hold one class only, and so show no spread of its own.
            variance = max(
                clustered_variance(influence, groups[members]),
                _PURE_BIN * adjusted.var() / len(np.unique(groups[members])) ** 2,
            )
            category = feature.levels[int(value)] if feature.levels else ""
            margin = 1.96 * np.sqrt(variance)
            records.append(
                (label, category, value, len(members), mean, mean - margin, mean + margin)
            )
    return pd.DataFrame(records, columns=_COLUMNS)


def _bins(values: Floats, categorical: bool) -> Ints:
    count = int(np.clip(len(values) // _ROWS_PER_BIN, 3, _MOST_BINS))
    distinct, codes = np.unique(values, return_inverse=True)
    if categorical or len(distinct) <= count:
        return codes
    return (rank_shares(values) * count).astype(int)

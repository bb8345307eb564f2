"""The shape of each discovery's effect: the outcome across its range, given the other ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.training import Sample
from fanfold.jobs.cbda.adaptive.validation import MOST_ROWS, Analysis
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.basis import expand, rank_shares
from fanfold.methods.credit import ridge_slopes
from fanfold.methods.intervals import clustered_variance
from fanfold.methods.terms import BOWL, CURVE, PRODUCT
from fanfold.pipeline.study import Feature

_MOST_BINS = 8
_ROWS_PER_BIN = 20
_COLUMNS = ["series", "category", "value", "rows", "mean", "low", "high"]


@dataclass(frozen=True)
class Effect:
    feature: Feature
    description: str
    bins: pd.DataFrame
    """For each series and bin: its category or median value, and the adjusted mean outcome."""


def describe_effects(analysis: Analysis, generator: np.random.Generator) -> list[Effect]:
    found, study, selection = analysis.discoveries, analysis.study, analysis.selection
    sample = analysis.training.draw(MOST_ROWS, generator, balance=False)
    values = sample.values(found)
    basis = expand(values, study.levels[found], orders=2)
    basis = basis.only(
        (basis.order == 0) | np.isin(selection.shapes[found], [BOWL, CURVE])[basis.source]
    )
    labels, observed = _series(sample, analysis.training.outcome.classes)
    means = observed.mean(axis=1, keepdims=True)
    effects = []
    for place, position in enumerate(found):
        feature, own = study.features[position], basis.source == place
        adjusted = means + _without_others(observed - means, basis.columns, own)
        series = [
            (label, row, np.ones(len(row), bool))
            for label, row in zip(labels, adjusted, strict=True)
        ]
        partner, shape = selection.partners[position], selection.shapes[position]
        description = _shape_in_words(feature, shape, adjusted @ basis.columns[own].T)
        if partner >= 0:
            other = study.features[partner]
            alone = "" if shape == PRODUCT else f"{description}; "
            description = f"{alone}interacts with {other.name}"
            halves = _halves(other, sample.values(np.array([partner]))[:, 0])
            series = [
                (f"{label} {half}".strip(), row, rows)
                for label, row, _ in series
                for half, rows in halves
            ]
        effects.append(
            Effect(feature, description, _binned(feature, values[:, place], series, sample))
        )
    return effects


def effects_table(effects: Sequence[Effect]) -> pd.DataFrame:
    rows = [(effect.feature.name, *row) for effect in effects for row in effect.bins.to_numpy()]
    return pd.DataFrame(rows, columns=["feature", *_COLUMNS])


def _series(sample: Sample, classes: Sequence[str]) -> tuple[Sequence[str], Floats]:
    """What is averaged: the outcome, the positive class, or each of several classes."""
    if len(classes) <= 2:
        return [""], sample.outcome[None].astype(np.float64)
    return classes, (sample.outcome == np.arange(len(classes))[:, None]).astype(np.float64)


def _without_others(centred: Floats, columns: Floats, own: Mask) -> Floats:
    """Partial residuals: less what the other columns add in one fit of all of them."""
    return centred - ridge_slopes(centred, columns)[:, ~own] @ columns[~own]


def _shape_in_words(feature: Feature, shape: int, slopes: Floats) -> str:
    if feature.levels:
        return "differs by category"
    if len(slopes) > 1:
        return "differs by class"
    if shape == CURVE or not slopes.size:
        return "curved"
    if shape == BOWL:
        return "U-shaped" if slopes[0, -1] > 0 else "arch-shaped"
    return "rising" if slopes[0, 0] > 0 else "falling"


def _halves(feature: Feature, values: Floats) -> list[tuple[str, Mask]]:
    if feature.levels:
        return [
            (f"{feature.name}: {level}", values == code)
            for code, level in enumerate(feature.levels)
        ]
    shares = rank_shares(values)
    return [(f"low {feature.name}", shares <= 0.5), (f"high {feature.name}", shares > 0.5)]


def _binned(
    feature: Feature, values: Floats, series: Sequence[tuple[str, Floats, Mask]], sample: Sample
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
                clustered_variance(influence, sample.groups[members]),
                adjusted.var() / len(members) ** 2,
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

"""The fitted distribution at new values, or at a new mean and SD."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.tables.study import Feature

NO_STRATUM = -1


def columns(model: Mapping[str, Any]) -> Sequence[Feature]:
    by = [Feature(each["name"], tuple(each["levels"]), optional=True) for each in model["by"]]
    moments = [Feature(name, optional=True) for name in ("mean", "sd")]
    return [Feature(model["value"]), *moments, *by]


def predict(model: Mapping[str, Any], values: Floats) -> pd.DataFrame:
    value, moments = values[:, 0], values[:, 1:3].copy()
    if (np.isnan(moments).sum(axis=1) == 1).any():
        raise InputError('A row has only one of "mean" and "sd". Give both, or neither.')
    stratum = _strata(model, values[:, 3:])
    own = np.isnan(moments[:, 0]) & (stratum != NO_STRATUM)
    moments[own] = model["moments"][stratum[own]]

    added = np.full((len(values), 2 + len(model["quantiles"])), np.nan)
    anyone = np.isnan(moments[:, 0])
    for number in np.unique(stratum[~anyone]):
        rows = ~anyone & (stratum == number)
        weights = model["shared_weights"] if number == NO_STRATUM else model["weights"][number]
        added[rows] = _describe(model, weights, moments[rows], value[rows])
    if anyone.any():
        added[anyone, :2] = _whole_population(model, value[anyone])
    names = ["cdf", "share_above", *(f"quantile_{each:g}" for each in model["quantiles"])]
    return pd.DataFrame(added, columns=names)


def _strata(model: Mapping[str, Any], codes: Floats) -> Ints:
    if not model["by"]:
        return np.zeros(len(codes), dtype=np.int64)
    known = pd.MultiIndex.from_arrays(model["strata"].T)
    return known.get_indexer(pd.MultiIndex.from_arrays(np.nan_to_num(codes, nan=-1).astype(int).T))


def _distribution(
    model: Mapping[str, Any], weights: Floats, moments: Floats
) -> EnsembleDistribution:
    try:
        return EnsembleDistribution(dict(zip(model["families"], weights, strict=True)), *moments.T)
    except ValueError as error:
        raise InputError(f'{error} Correct that row of "mean" and "sd".') from None


def _describe(model: Mapping[str, Any], weights: Floats, moments: Floats, value: Floats) -> Floats:
    distinct, position = np.unique(moments, axis=0, return_inverse=True)
    probabilities = np.array(model["quantiles"])[:, None]
    quantiles = _distribution(model, weights, distinct).quantile(probabilities).T[position]
    each = _distribution(model, weights, moments if len(distinct) > 1 else distinct)
    return np.column_stack([each.cdf(value), each.share_above(value), quantiles])


def _whole_population(model: Mapping[str, Any], value: Floats) -> Floats:
    """The strata, mixed in their weighted proportions."""
    total = np.zeros((len(value), 2))
    for share, *fit in zip(model["shares"], model["weights"], model["moments"], strict=True):
        stratum = _distribution(model, *fit)
        total += share * np.column_stack([stratum.cdf(value), stratum.share_above(value)])
    return total.clip(0, 1)

"""The fitted distribution at new values, or at a new mean and SD."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.methods.common.arrays import Floats, Ints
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
    for number, is_own in sorted(set(zip(stratum[~anyone], own[~anyone], strict=True))):
        rows = ~anyone & (stratum == number) & (own == is_own)
        added[rows] = _describe(model, number, is_own, moments[rows], value[rows])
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
    model: Mapping[str, Any], stratum: int, is_surveyed: bool, moments: Floats
) -> EnsembleDistribution:
    """Another population shares the survey's heaps, but not its few far values."""
    weights = model["shared_weights"] if stratum == NO_STRATUM else model["weights"][stratum]
    masses = {}
    if model.get("format", 1) > 1:
        masses = dict(model["shared_heaps"] if stratum == NO_STRATUM else model["heaps"][stratum])
        masses |= dict(model["far_values"][stratum] if is_surveyed else ())
    try:
        families = dict(zip(model["families"], weights, strict=True))
        return EnsembleDistribution(families, moments.T[0], moments.T[1], masses)
    except ValueError as error:
        raise InputError(f'{error} Correct that row of "mean" and "sd".') from None


def _describe(
    model: Mapping[str, Any], stratum: int, is_surveyed: bool, moments: Floats, value: Floats
) -> Floats:
    at = partial(_distribution, model, stratum, is_surveyed)
    distinct, position = np.unique(moments, axis=0, return_inverse=True)
    quantiles = at(distinct).quantile(np.array(model["quantiles"])[:, None]).T[position]
    each = at(moments if len(distinct) > 1 else distinct)
    return np.column_stack([each.cdf(value), each.share_above(value), quantiles])


def _whole_population(model: Mapping[str, Any], value: Floats) -> Floats:
    """The strata, mixed in their weighted proportions."""
    total = np.zeros((len(value), 2))
    for number, share in enumerate(model["shares"]):
        stratum = _distribution(model, number, True, model["moments"][number])
        total += share * np.column_stack([stratum.cdf(value), stratum.share_above(value)])
    return total.clip(0, 1)

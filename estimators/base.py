"""What the public scikit-learn estimators share: reading DataFrames, and holding a Dask client."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from fanfold.methods.common.arrays import Floats, Ints, Numbers


class TableEstimator(BaseEstimator):
    """Takes arrays of numbers, or DataFrames that may also have text and categorical columns."""

    categories_: dict[int, pd.Index]
    """For each categorical column, by position, the categories that it had in `fit`."""
    levels_: Ints

    def _read(self, X: Any, reset: bool) -> Floats:
        """The values, with codes for categories and NaN for what is missing or was not seen."""
        if not isinstance(X, pd.DataFrame) and (reset or not self.categories_):
            values = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
            if reset:
                self.categories_, self.levels_ = {}, np.zeros(values.shape[1], dtype=np.int64)
            return values
        frame = pd.DataFrame(X)
        validate_data(self, frame, reset=reset, skip_check_array=True)
        if reset:
            self.categories_ = _find_categories(frame)
            self.levels_ = np.zeros(frame.shape[1], dtype=np.int64)
            self.levels_[list(self.categories_)] = list(map(len, self.categories_.values()))
        return check_array(_encode(frame, self.categories_), ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ClientEstimator(TableEstimator):
    """Has a Dask `client`. That is a live connection: a clone shares it, a pickle goes without."""

    client: Any

    def __sklearn_clone__(self) -> Self:
        twin = BaseEstimator.__sklearn_clone__(copy(self))
        twin.client = self.client
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": None}


def read_outcome(y: Any) -> Numbers:
    outcome = column_or_1d(y, warn=True)
    if pd.isna(outcome).any():
        row = pd.isna(outcome).argmax()
        raise ValueError(f"y contains NaN, first at position {row}. Drop rows with no outcome.")
    return check_array(outcome, ensure_2d=False, dtype=None, input_name="y")


def read_classes(y: Any) -> tuple[Numbers, Ints]:
    """The labels in order, and each row's code."""
    labels = read_outcome(y)
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f'y has only one class, "{labels[0]}". Give rows of two or more.')
    return classes, codes


def read_groups(groups: Any, rows: int, name: str = "groups") -> Ints:
    """A code for each row's group. Without `groups`, each row is its own."""
    if groups is None:
        return np.arange(rows)
    if np.shape(groups) != (rows,):
        raise ValueError(f"{name} has shape {np.shape(groups)}. Give one for each of {rows} rows.")
    codes = pd.Series(groups).factorize()[0]
    if codes.min() < 0:
        raise ValueError(f"{name}[{codes.argmin()}] is missing. Give every row one.")
    return codes


def _find_categories(frame: pd.DataFrame) -> dict[int, pd.Index]:
    categories = {}
    for position, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        # A column of objects that are all numbers is numeric.
        known = frame.iloc[:, position].dropna().infer_objects()
        if known.dtype.kind in "mM":
            raise ValueError(
                f'Column "{known.name}" holds dates or durations. Make it a number, or drop it.'
            )
        if len(known) and not pd.api.types.is_numeric_dtype(known):
            categories[position] = pd.Index(sorted(known.unique(), key=str), dtype=object)
    return categories


def _encode(frame: pd.DataFrame, categories: dict[int, pd.Index]) -> Floats:
    values = np.empty(frame.shape)
    for position, (name, column) in enumerate(frame.items()):
        if position in categories:
            codes = categories[position].get_indexer(column.astype(object))
            values[:, position] = np.where(codes < 0, np.nan, codes)
            continue
        try:
            values[:, position] = column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f'Column "{name}" was numeric in fit, but now: {error}') from None
        if np.isinf(values[:, position]).any():
            raise ValueError(f'Column "{name}" holds infinity. Replace it with a number or NaN.')
    return values

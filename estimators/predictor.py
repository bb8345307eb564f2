"""What the estimators that predict share: covariates, counts, and every type of outcome."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from fanfold.estimators.base import TableEstimator, read_groups
from fanfold.estimators.survival import read_survival
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.learners.learner import Model
from fanfold.methods.outcomes import Outcome
from fanfold.methods.preparation.blanks import in_absent_blocks
from fanfold.methods.preparation.counts import normalised

Columns = Sequence[Any] | slice


class AdjustedEstimator(TableEstimator):
    """Some columns of X may be covariates, and some counts."""

    covariates: Columns | None
    counts: Columns | bool

    def _rows(self, X: Any, values: Floats, outcome: Outcome, groups: Any, batch: Any) -> Rows:
        """`values` is what `_read` made of X."""
        check_consistent_length(values, outcome.values)
        self.outcome_ = outcome[:0]
        none, everything = np.arange(0), np.arange(values.shape[1])
        self._known = (
            none if self.covariates is None else self._positions("covariates", self.covariates, X)
        )
        self._features = np.setdiff1d(everything, self._known)
        if not len(self._features):
            raise ValueError("Every column of X is a covariate. Leave at least one as a feature.")
        counted = self._features if self.counts is True else none
        if not isinstance(self.counts, bool):
            counted = self._positions("counts", self.counts, X)
        if np.nanmin(values[:, counted], initial=0) < 0 or self.levels_[counted].any():
            raise ValueError("counts names a column with text or negative values. Give raw counts.")
        self._tables = np.where(np.isin(self._features, counted), 0, -1)
        features, depth = normalised(values[:, self._features], self._tables)
        return Rows.of(
            features,
            outcome,
            read_groups(groups, len(values)),
            levels=self.levels_[self._features],
            neutral_blanks=in_absent_blocks(np.isnan(features)),
            covariates=values[:, self._known],
            covariate_levels=self.levels_[self._known],
            batch=None if batch is None else read_groups(batch, len(values), "batch"),
            depth=depth,
            count_tables=self._tables,
        )

    def _positions(self, name: str, columns: Columns, X: Any) -> Ints:
        positions = pd.Series(range(self.n_features_in_), index=getattr(X, "columns", None))
        columns = [columns] if isinstance(columns, str) else columns
        named = not isinstance(columns, slice) and any(isinstance(each, str) for each in columns)
        try:
            return (positions.loc[columns] if named else positions.iloc[columns]).to_numpy()
        except (IndexError, KeyError) as error:
            raise ValueError(f"{name} has a column that X lacks: {error}") from None


class Predictor(AdjustedEstimator):
    model_: Model

    def _predict(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        values = self._read(X, reset=False)
        features, depth = normalised(values[:, self._features], self._tables)
        return self.model_.predict(np.hstack([features, values[:, self._known], depth]))

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The columns that `fanfold predict` would add.

        For a time to event they are `risk` and, for each horizon, the chance of the event by then.
        """
        predictions, index = self._predict(X), X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self.outcome_.prediction_columns(predictions), index=index)

    def _concordance(self, X: Any, y: Any) -> float:
        """Harrell's C."""
        predictions = self._predict(X)
        held_out = HeldOut.of(Rows.of(predictions, read_survival(y)))
        return held_out.estimates(held_out.measures["c_index"], predictions[None])[0].value

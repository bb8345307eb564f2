"""The fusion strategies as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from fanfold.estimators.base import TableEstimator, read_classes, read_groups
from fanfold.methods.arrays import Floats, Ints, Numbers
from fanfold.methods.fusion.auto import fit_auto, modality_weights
from fanfold.methods.fusion.fitting import fit_strategy
from fanfold.methods.fusion.strategy import DIMENSIONS, STRATEGIES, Strategy
from fanfold.methods.fusion.training import Modality, Training, has_all
from fanfold.methods.learners.options import Imputation
from fanfold.methods.learners.task import Model


class FusionClassifier(ClassifierMixin, TableEstimator):
    """A classifier of several modalities that lie side by side in one table.

    A row lacks a modality if all its values are NaN. "auto", "dd" and "stacking" predict such a row
    from the rest, and the strategies that embed impute the modality.

    Parameters
    ----------
    modalities : dict or None
        For each modality's name, its columns: names, positions or a slice. Other columns are not
        used. None makes one modality of all.
    strategy : str or dict
        "auto", "dd", "ec", "kc", "es" or "stacking"; or the parts of another, as in
        `{"representation": "pca", "fusion": "structural", "weighting": "weighted"}`.
    trees : int
        In each random forest.
    dimensions : int
        Of each embedding, at most.
    imputation : {"median", "minimum", "forest"}
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : array
    weights_ : Series
        Each modality's weight, by name.
    """

    def __init__(
        self,
        modalities: Mapping[str, Sequence[Any] | slice] | None = None,
        strategy: str | Mapping[str, Any] = "auto",
        *,
        trees: int = 100,
        dimensions: int = DIMENSIONS,
        imputation: Imputation = "median",
        random_state: Any = 0,
    ) -> None:
        self.modalities = modalities
        self.strategy = strategy
        self.trees = trees
        self.dimensions = dimensions
        self.imputation = imputation
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay together when weights are cross-validated."""
        training = self._training(X, y, groups)
        self.model_: Model
        if self.strategy == "auto":
            self.model_ = auto = fit_auto(training)
            weights = modality_weights(auto, list(training.modalities))
        else:
            self.model_, weights = fit_strategy(training, self._strategy(), self.dimensions)
        self.weights_ = pd.Series(weights, index=list(training.modalities), name="weight")
        self.class_prior_ = np.bincount(training.outcome) / len(training.outcome)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        predictions = self.model_.predict(self._read(X, reset=False))
        return np.where(np.isnan(predictions), self.class_prior_, predictions)

    def predict(self, X: Any) -> Numbers:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _training(self, X: Any, y: Any, groups: Any) -> Training:
        check_scalar(self.trees, "trees", Integral, min_val=1)
        check_scalar(self.dimensions, "dimensions", Integral, min_val=1)
        if self.imputation not in get_args(Imputation):
            raise ValueError(f"Set imputation to one of: {', '.join(get_args(Imputation))}.")
        values = self._read(X, reset=True)
        self.classes_, outcome = read_classes(y)
        check_consistent_length(values, outcome)
        given = self.modalities or {"all": slice(None)}
        parts = {name: self._positions(name, columns, X) for name, columns in given.items()}
        if len(parts) > 1 and not has_all(values, parts.values()).any():
            raise ValueError("No row has every modality. Leave out a modality that few rows have.")
        return Training(
            values=values,
            levels=self.levels_,
            modalities={
                name: Modality(columns, self.imputation, self.dimensions)
                for name, columns in parts.items()
            },
            outcome=outcome,
            classes=len(self.classes_),
            groups=read_groups(groups, len(values)),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            trees=self.trees,
        )

    def _strategy(self) -> Strategy:
        if not isinstance(self.strategy, str):
            return Strategy(**self.strategy)
        if self.strategy not in STRATEGIES:
            raise ValueError(
                f'"{self.strategy}" is no strategy. Choose from auto, {", ".join(STRATEGIES)}.'
            )
        return STRATEGIES[self.strategy]

    def _positions(self, name: str, columns: Sequence[Any] | slice, X: Any) -> Ints:
        positions = pd.Series(range(self.n_features_in_), index=getattr(X, "columns", None))
        named = not isinstance(columns, slice) and any(isinstance(each, str) for each in columns)
        try:
            chosen = positions.loc[columns] if named else positions.iloc[columns]
        except (IndexError, KeyError) as error:
            raise ValueError(f'modalities["{name}"] has a column that X lacks: {error}') from None
        if chosen.empty:
            raise ValueError(f'modalities["{name}"] has no columns. Give it some, or remove it.')
        return chosen.to_numpy()

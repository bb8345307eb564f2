"""The super learner as scikit-learn estimators."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, Self
from uuid import uuid4
from warnings import warn

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from fanfold.estimators.base import ClientEstimator, read_classes, read_groups, read_outcome
from fanfold.methods.arrays import Floats, Numbers
from fanfold.methods.learners.options import (
    DEFAULT_LEARNERS,
    Imputation,
    Options,
    Weighting,
    check_learners,
)
from fanfold.methods.learners.super_learner import fit_super_learner


class _SuperLearnerEstimator(ClientEstimator):
    random_state: Any

    def _fit(self, values: Floats, outcome: Numbers, classes: int, groups: Any) -> Self:
        check_consistent_length(values, outcome)
        given = self.get_params(deep=False)
        if not isinstance(given["learners"], list | tuple):
            raise ValueError('learners must be a list, such as ["logistic", "xgboost"].')
        options = Options(**{f.name: given[f.name] for f in fields(Options) if f.name in given})
        check_learners(options.learners, classes)
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        codes = read_groups(groups, len(values))
        self.model_ = fit_super_learner(
            values, self.levels_, outcome, classes, codes, generator, options, self._map
        )
        self.weights_ = pd.Series(self.model_.weights, index=self.model_.names, name="weight")
        self.failures_ = self.model_.failures
        for name, error in self.failures_.items():
            warn(f'The learner "{name}" was dropped. {error}', FitFailedWarning, stacklevel=3)
        return self

    def _map(self, function: Callable[[int], Any], folds: Sequence[int]) -> list[Any]:
        if self.client is None:
            return list(map(function, folds))
        # Naming the tasks spares Dask from hashing the table to name them.
        keys = [f"super-learner-{uuid4().hex}" for _ in folds]
        return self.client.gather(self.client.map(function, folds, key=keys))

    def _predict(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        return self.model_.predict(self._read(X, reset=False))


class SuperLearnerClassifier(ClassifierMixin, _SuperLearnerEstimator):
    """A convex blend of classifiers, weighted by cross-validation.

    Parameters
    ----------
    learners : list
        Each is "logistic", "elastic_net", "svm", "random_forest", "xgboost", "knn", "bart", an
        unfitted scikit-learn classifier, or the name of one. The mean is always added.
    folds : int
        For the cross-validation that sets the weights.
    refit : bool
        Predict from a last fit on every row; otherwise from the mean of the folds' fits.
    trees, rounds : int
        The size of the random forest, and the rounds of boosting.
    weighting : {"nnls", "log_likelihood"}
        Least squares on the probabilities, or greatest likelihood on the log odds.
    imputation : {"median", "minimum", "forest"}
    balance : bool
        Train on classes topped up by SMOTE. Probabilities still reflect the real prevalence.
    random_state : int, RandomState or None
    client : distributed.Client or None
        Fits the folds on this cluster.

    Attributes
    ----------
    classes_ : array
    weights_ : Series
        Each learner's weight, by name.
    failures_ : dict
        The error of each learner that was dropped.
    """

    def __init__(
        self,
        learners: Sequence[Any] = DEFAULT_LEARNERS,
        *,
        folds: int = Options.folds,
        refit: bool = Options.refit,
        trees: int = Options.trees,
        rounds: int = Options.rounds,
        weighting: Weighting = Options.weighting,
        imputation: Imputation = Options.imputation,
        balance: bool = Options.balance,
        random_state: Any = 0,
        client: Any = None,
    ) -> None:
        self.learners = learners
        self.folds = folds
        self.refit = refit
        self.trees = trees
        self.rounds = rounds
        self.weighting = weighting
        self.imputation = imputation
        self.balance = balance
        self.random_state = random_state
        self.client = client

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold."""
        values = self._read(X, reset=True)
        self.classes_, outcome = read_classes(y)
        return self._fit(values, outcome, len(self.classes_), groups)

    def predict_proba(self, X: Any) -> Floats:
        return self._predict(X)

    def predict(self, X: Any) -> Numbers:
        likeliest = self._predict(X).argmax(axis=1)
        return self.classes_[likeliest]


class SuperLearnerRegressor(RegressorMixin, _SuperLearnerEstimator):
    """A convex blend of regressors, weighted for the least cross-validated squared error.

    Parameters and attributes are those of `SuperLearnerClassifier` that apply. "linear" is ridge
    regression.
    """

    def __init__(
        self,
        learners: Sequence[Any] = ("linear", *DEFAULT_LEARNERS[1:]),
        *,
        folds: int = Options.folds,
        refit: bool = Options.refit,
        trees: int = Options.trees,
        rounds: int = Options.rounds,
        imputation: Imputation = Options.imputation,
        random_state: Any = 0,
        client: Any = None,
    ) -> None:
        self.learners = learners
        self.folds = folds
        self.refit = refit
        self.trees = trees
        self.rounds = rounds
        self.imputation = imputation
        self.random_state = random_state
        self.client = client

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold."""
        return self._fit(self._read(X, reset=True), read_outcome(y).astype(float), 0, groups)

    def predict(self, X: Any) -> Floats:
        return self._predict(X)[:, 0]

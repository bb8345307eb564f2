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
from sklearn.utils import check_random_state

from fanfold.estimators.base import ClientEstimator, read_classes, read_outcome
from fanfold.estimators.predictor import Columns, Predictor
from fanfold.estimators.survival import is_survival, read_survival
from fanfold.methods.common.arrays import Floats, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.options import (
    DEFAULT_LEARNERS,
    Imputation,
    Options,
    Weighting,
    check_learners,
)
from fanfold.methods.learners.super_learner import fit_super_learner
from fanfold.methods.outcomes import Continuous, class_outcome


class _SuperLearnerEstimator(Predictor, ClientEstimator):
    random_state: Any

    def _fit(self, rows: Rows) -> Self:
        given = self.get_params(deep=False)
        if not isinstance(given["learners"], list | tuple):
            raise ValueError('learners must be a list, such as ["logistic", "xgboost"].')
        options = Options(**{f.name: given[f.name] for f in fields(Options) if f.name in given})
        check_learners(options.learners, rows)
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self.model_ = stack = fit_super_learner(rows, generator, options, self._map)
        self.weights_ = pd.Series(stack.weights, index=stack.labels, name="weight")
        self.failures_ = stack.failures
        for name, error in self.failures_.items():
            warn(f'The learner "{name}" was dropped. {error}', FitFailedWarning, stacklevel=3)
        return self

    def _map(self, function: Callable[[int], Any], folds: Sequence[int]) -> list[Any]:
        if self.client is None:
            return list(map(function, folds))
        # Naming the tasks spares Dask from hashing the table to name them.
        keys = [f"super-learner-{uuid4().hex}" for _ in folds]
        return self.client.gather(self.client.map(function, folds, key=keys))


class SuperLearnerClassifier(ClassifierMixin, _SuperLearnerEstimator):
    """A convex blend of classifiers, weighted by cross-validation.

    X may be an array or a DataFrame, with text columns and missing values.

    Parameters
    ----------
    learners : list, default=("logistic", "elastic_net", "svm", "random_forest", "xgboost")
        Each is one of those, "knn", "bart", an unfitted scikit-learn classifier, or the name of
        one. A model with no features, "mean", is always added. With covariates, a batch or counts,
        your own estimators fit residuals, and so must be regressors.
    folds : int, default=5
        For the cross-validation that sets the weights.
    refit : bool, default=True
        Predict from a last fit on every row; otherwise from the mean of the folds' fits.
    trees : int, default=200
        In the random forest.
    rounds : int, default=100
        Of boosting.
    weighting : {"nnls", "log_likelihood"}, default="nnls"
        Least squares on the probabilities, or greatest likelihood on the log odds.
    imputation : {"auto", "median", "minimum", "forest"}, default="auto"
        What stands in for a blank. "auto" learns whether blanks lie low, as below a limit of
        detection, or say nothing.
    balance : bool, default=False
        Train on classes topped up by SMOTE. Probabilities still reflect the real prevalence.
    covariates : list of str or int, or slice, default=None
        The columns of X that are known predictors. They are always in the model, unpenalised, and
        the other columns are fitted to what they leave.
    counts : bool, list of str or int, or slice, default=False
        The columns that are sequencing counts, or True for all but the covariates.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the learners.
    client : distributed.Client, default=None
        Fits the folds on this cluster.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    weights_ : Series
        Each learner's weight, by name. They sum to one.
    failures_ : dict
        The error of each learner that was dropped.

    References
    ----------
    van der Laan, Polley and Hubbard (2007). Super learner. Statistical Applications in Genetics
    and Molecular Biology 6(1), article 25.

    Examples
    --------
    >>> import numpy as np
    >>> from fanfold import SuperLearnerClassifier
    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> y = np.where(X[:, 0] > 0, "case", "control")
    >>> model = SuperLearnerClassifier(["logistic", "random_forest"]).fit(X, y)
    >>> model.predict([[2, 0, 0, 0], [-2, 0, 0, 0]]).tolist()
    ['case', 'control']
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
        covariates: Columns | None = None,
        counts: Columns | bool = False,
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
        self.covariates = covariates
        self.counts = counts
        self.random_state = random_state
        self.client = client

    def fit(self, X: Any, y: Any, groups: Any = None, batch: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold. Nothing is learned from `batch`."""
        if is_survival(y):
            raise ValueError("y is a time to event. Use SuperLearnerRegressor, which takes one.")
        values = self._read(X, reset=True)
        self.classes_, codes = read_classes(y)
        outcome = class_outcome(codes, list(self.classes_))
        return self._fit(self._rows(X, values, outcome, groups, batch))

    def predict_proba(self, X: Any) -> Floats:
        return self._predict(X)

    def predict(self, X: Any) -> Numbers:
        likeliest = self._predict(X).argmax(axis=1)
        return self.classes_[likeliest]


class SuperLearnerRegressor(RegressorMixin, _SuperLearnerEstimator):
    """A convex blend of regressors, for a measured outcome or a time to event.

    For a time to event, y is a structured array of (event, time), as in scikit-survival. The linear
    learners are then penalised Cox models, and the weights minimise the censored Brier score.

    Parameters
    ----------
    learners : list, default=("linear", "elastic_net", "svm", "random_forest", "xgboost")
        Each is one of those, "knn", "bart", an unfitted scikit-learn regressor, or the name of
        one. "linear" is ridge regression. A model with no features, "mean", is always added.
    folds : int, default=5
        For the cross-validation that sets the weights.
    refit : bool, default=True
        Predict from a last fit on every row; otherwise from the mean of the folds' fits.
    trees : int, default=200
        In the random forest.
    rounds : int, default=100
        Of boosting.
    imputation : {"auto", "median", "minimum", "forest"}, default="auto"
        What stands in for a blank. "auto" learns whether blanks lie low, as below a limit of
        detection, or say nothing.
    covariates : list of str or int, or slice, default=None
        The columns of X that are known predictors. They are always in the model, unpenalised, and
        the other columns are fitted to what they leave.
    counts : bool, list of str or int, or slice, default=False
        The columns that are sequencing counts, or True for all but the covariates.
    horizons : list of float, default=None
        For a time to event, the times at which `predict_table` gives risks. By default, two round
        times within the follow-up.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the learners.
    client : distributed.Client, default=None
        Fits the folds on this cluster.

    Attributes
    ----------
    weights_ : Series
        Each learner's weight, by name. They sum to one.
    failures_ : dict
        The error of each learner that was dropped.

    References
    ----------
    van der Laan, Polley and Hubbard (2007). Super learner. Statistical Applications in Genetics
    and Molecular Biology 6(1), article 25.

    Examples
    --------
    >>> import numpy as np
    >>> from fanfold import SuperLearnerRegressor
    >>> generator = np.random.default_rng(0)
    >>> X = generator.normal(size=(200, 4))
    >>> months = generator.exponential(30 * np.exp(-X[:, 0]))
    >>> y = np.rec.fromarrays([months < 60, np.minimum(months, 60)], names="event,months")
    >>> model = SuperLearnerRegressor(["linear"], horizons=[24]).fit(X, y)
    >>> model.predict_table(X).columns.tolist()
    ['risk', 'risk_at_24']
    >>> bool(model.score(X, y) > 0.7)
    True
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
        covariates: Columns | None = None,
        counts: Columns | bool = False,
        horizons: Sequence[float] | None = None,
        random_state: Any = 0,
        client: Any = None,
    ) -> None:
        self.learners = learners
        self.folds = folds
        self.refit = refit
        self.trees = trees
        self.rounds = rounds
        self.imputation = imputation
        self.covariates = covariates
        self.counts = counts
        self.horizons = horizons
        self.random_state = random_state
        self.client = client

    def fit(self, X: Any, y: Any, groups: Any = None, batch: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold. Nothing is learned from `batch`."""
        values = self._read(X, reset=True)
        if is_survival(y):
            return self._fit(self._rows(X, values, read_survival(y, self.horizons), groups, batch))
        outcome = Continuous(read_outcome(y).astype(float))
        return self._fit(self._rows(X, values, outcome, groups, batch))

    def predict(self, X: Any) -> Floats:
        """The predicted value. For a time to event, a risk: higher is sooner."""
        return self._predict(X).mean(axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or Harrell's C for a time to event."""
        return self._concordance(X, y) if is_survival(y) else super().score(X, y, sample_weight)

"""The fusion strategies as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state, check_scalar

from fanfold.estimators.base import read_classes
from fanfold.estimators.predictor import Columns, Predictor
from fanfold.estimators.survival import is_survival, read_survival
from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.fusion.fitting import fit_strategy
from fanfold.methods.fusion.strategy import DIMENSIONS, STRATEGIES, Strategy
from fanfold.methods.learners.auto import fit_auto, modality_weights
from fanfold.methods.learners.encoding import has_all
from fanfold.methods.learners.modalities import Modalities, Modality
from fanfold.methods.learners.options import Imputation
from fanfold.methods.outcomes import Outcome, class_outcome


class FusionClassifier(ClassifierMixin, Predictor):
    """A classifier of several modalities that lie side by side in one table.

    A row lacks a modality if all its values are NaN. "auto", "dd" and "stacking" predict such a row
    from the rest, and the strategies that embed impute the modality. y may also be a time to event,
    as a structured array of (event, time): `predict` then gives a risk, and `score` Harrell's C.

    Parameters
    ----------
    modalities : dict, default=None
        For each modality's name, its columns: names, positions or a slice. Other columns are not
        used. None makes one modality of all.
    strategy : str or dict, default="auto"
        "auto", "dd", "ec", "kc", "es" or "stacking"; or the parts of another, as in
        `{"representation": "pca", "fusion": "structural", "weighting": "weighted"}`.
    trees : int, default=100
        In each random forest.
    dimensions : int, default=10
        Of each embedding, at most.
    imputation : {"auto", "median", "minimum", "forest"}, default="auto"
        What stands in for a blank. "auto" learns whether blanks lie low, as below a limit of
        detection, or say nothing.
    covariates : list of str or int, or slice, default=None
        The columns of X that are known predictors. They are always in the model, unpenalised.
    counts : bool, list of str or int, or slice, default=False
        The columns that are sequencing counts, or True for all but the covariates.
    horizons : list of float, default=None
        For a time to event, the times at which `predict_table` gives risks.
    random_state : int, RandomState or None, default=0
        Seeds the inner folds and the learners.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`. Empty for a time to event.
    weights_ : Series
        Each modality's weight, by name.

    References
    ----------
    Viswanath, Tiwari, Lee and Madabhushi (2017). Dimensionality reduction-based fusion approaches
    for imaging and non-imaging biomedical data. BMC Medical Imaging 17, 2.

    Examples
    --------
    >>> import numpy as np
    >>> from fanfold import FusionClassifier
    >>> X = np.random.default_rng(0).normal(size=(120, 6))
    >>> y = X[:, 0] > 0
    >>> model = FusionClassifier({"imaging": [0, 1, 2], "protein": [3, 4, 5]}).fit(X, y)
    >>> model.weights_.idxmax()
    'imaging'
    """

    def __init__(
        self,
        modalities: Mapping[str, Columns] | None = None,
        strategy: str | Mapping[str, Any] = "auto",
        *,
        trees: int = 100,
        dimensions: int = DIMENSIONS,
        imputation: Imputation = "auto",
        covariates: Columns | None = None,
        counts: Columns | bool = False,
        horizons: Sequence[float] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.modalities = modalities
        self.strategy = strategy
        self.trees = trees
        self.dimensions = dimensions
        self.imputation = imputation
        self.covariates = covariates
        self.counts = counts
        self.horizons = horizons
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, batch: Any = None) -> Self:
        """Rows that share a value of `groups` stay in one fold. Nothing is learned from `batch`."""
        training = self._training(X, y, groups, batch)
        if self.strategy == "auto":
            self.model_ = auto = fit_auto(training)
            weights = modality_weights(auto, list(training.settings))
        else:
            self.model_, weights = fit_strategy(training, self._strategy(), self.dimensions)
        self.weights_ = pd.Series(weights, index=list(training.settings), name="weight")
        self.class_prior_ = training.rows.outcome.average
        return self

    def predict_proba(self, X: Any) -> Floats:
        predictions = self._predict(X)
        return np.where(np.isnan(predictions), self.class_prior_, predictions)

    def predict(self, X: Any) -> Numbers:
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)] if len(self.classes_) else chances.mean(axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or Harrell's C for a time to event."""
        return self._concordance(X, y) if is_survival(y) else super().score(X, y, sample_weight)

    def _training(self, X: Any, y: Any, groups: Any, batch: Any) -> Modalities:
        check_scalar(self.trees, "trees", Integral, min_val=1)
        check_scalar(self.dimensions, "dimensions", Integral, min_val=1)
        if self.imputation not in get_args(Imputation):
            raise ValueError(f"Set imputation to one of: {', '.join(get_args(Imputation))}.")
        values = self._read(X, reset=True)
        rows = self._rows(X, values, self._outcome(y), groups, batch)
        given = self.modalities or {"all": slice(None)}
        parts = {name: self._modality(name, columns, X) for name, columns in given.items()}
        if len(parts) > 1 and not has_all(rows.values, parts.values()).any():
            raise ValueError("No row has every modality. Leave out a modality that few rows have.")
        settings = {
            name: Modality(columns, self.imputation, self.dimensions)
            for name, columns in parts.items()
        }
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Modalities(rows, settings, seed, self.trees)

    def _outcome(self, y: Any) -> Outcome:
        if is_survival(y):
            self.classes_ = np.arange(0)
            return read_survival(y, self.horizons)
        self.classes_, codes = read_classes(y)
        return class_outcome(codes, list(self.classes_))

    def _strategy(self) -> Strategy:
        if not isinstance(self.strategy, str):
            return Strategy(**self.strategy)
        if self.strategy not in STRATEGIES:
            raise ValueError(
                f'"{self.strategy}" is no strategy. Choose from auto, {", ".join(STRATEGIES)}.'
            )
        return STRATEGIES[self.strategy]

    def _modality(self, name: str, columns: Columns, X: Any) -> Ints:
        """Its positions among the features."""
        chosen = self._positions(f'modalities["{name}"]', columns, X)
        chosen = chosen[np.isin(chosen, self._features)]
        if not len(chosen):
            raise ValueError(f'modalities["{name}"] has no columns. Give it some, or remove it.')
        return np.searchsorted(self._features, chosen)

"""Selection by Fisher score, as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fanfold.estimators.survival import is_survival, read_survival
from fanfold.methods.common.arrays import Mask
from fanfold.methods.selection.fisher import association_scores, best_first, fisher_scores


class FisherSelector(SelectorMixin, BaseEstimator):
    """Keeps the `k` features whose classes lie furthest apart for their spread.

    Put it in a `Pipeline`, so that cross-validation selects afresh in each training fold.

    Parameters
    ----------
    k : int, default=10
        How many features to keep. With fewer features than that, all are kept.

    Attributes
    ----------
    scores_ : array of shape (n_features_in_,)
        Variance between classes over variance within them. For a time to event, the variance that
        the martingale residuals explain over the rest.

    References
    ----------
    Hu et al. (2016). Machine learning to predict rapid progression of carotid atherosclerosis in
    patients with impaired glucose tolerance. EURASIP J Bioinform Syst Biol 2016, 14.

    Examples
    --------
    >>> import numpy as np
    >>> from fanfold import FisherSelector
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> FisherSelector(k=1).fit(X, X[:, 3] > 0).get_support(indices=True).tolist()
    [3]
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def fit(self, X: Any, y: ArrayLike) -> Self:
        check_scalar(self.k, "k", Integral, min_val=1)
        if is_survival(y):
            design = validate_data(self, X, y="no_validation", dtype=np.float64)
            check_consistent_length(design, y)
            self.scores_ = association_scores(design, read_survival(y).working)
            return self
        design, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.scores_ = fisher_scores(design, np.unique(labels, return_inverse=True)[1])
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), best_first(self.scores_)[: self.k])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

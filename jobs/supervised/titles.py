"""Learners and imputations as a reader knows them. The CSV tables keep the settings' names."""

from fanfold.phrases import capitalised

IMPUTATIONS = {
    "auto": "the median or, where blanks followed the outcome as low values do, the minimum",
    "median": "the median or the commonest category",
    "minimum": "the minimum or the commonest category",
    "forest": "random forests on the other features",
}
_LEARNERS = {
    "mean": "no features",
    "logistic": "ridge regression",  # It is linear for a continuous outcome.
    "linear": "ridge regression",
    "ridge": "ridge regression",
    "elastic_net": "elastic net",
    "svm": "support vector machine",
    "random_forest": "random forest",
    "pca_forest": "forest on principal components",
    "xgboost": "XGBoost",
    "knn": "nearest neighbours",
    "bart": "BART",
    "naive_bayes": "naive Bayes",
    "mlp": "perceptron",
    "super_learner": "super learner",
}


def learner_phrase(name: str) -> str:
    """Within a sentence. A user's own estimator keeps its name."""
    return _LEARNERS.get(name, name)


def learner_title(name: str) -> str:
    return capitalised(_LEARNERS[name]) if name in _LEARNERS else name

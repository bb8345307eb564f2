"""CPU time of a campaign, against the same comparison as a scikit-learn `cross_validate` loop.

The campaign's time is all of it: reading, storing, the final model and the report. The loop has no
`auto` and, on BRCA, trains on the complete subjects only: it does less work than the campaign.
"""

import argparse
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from comparison_data import config, frames
from scipy.linalg import eigh, orthogonal_procrustes
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import fanfold
from fanfold.methods.learners.perceptron import untrained_network

forest = partial(RandomForestClassifier, 100)


class Product(ClassifierMixin, BaseEstimator):
    def __init__(self, models):
        self.models = models

    def fit(self, X, y):
        self.classes_, self.fitted_ = np.unique(y), [clone(each).fit(X, y) for each in self.models]
        return self

    def predict_proba(self, X):
        risk = np.prod([each.predict_proba(X)[:, 1] for each in self.fitted_], axis=0)
        return np.column_stack([1 - risk, risk])


class Fusing(TransformerMixin, BaseEstimator):
    def __init__(self, parts):
        self.parts = parts


class Consensus(Fusing):
    def fit(self, X, y):
        generator = np.random.default_rng(0)
        subsets = [generator.permutation(part)[::2] for part in self.parts for _ in range(20)]
        self.maps_ = [(subset, PCA(10).fit(X[:, subset])) for subset in subsets]
        self.points_ = [pca.transform(X[:, subset]) for subset, pca in self.maps_]
        self.scaling_ = KernelPCA(10, kernel="precomputed").fit(self._similarities(X))
        return self

    def transform(self, X):
        return self.scaling_.transform(self._similarities(X))

    def _similarities(self, X):
        distances = [
            euclidean_distances(pca.transform(X[:, subset]), points) / points.std()
            for (subset, pca), points in zip(self.maps_, self.points_, strict=True)
        ]
        return -0.5 * np.median(distances, axis=0) ** 2


class KernelGraph(Fusing):
    def fit(self, X, y):
        self.rows_, same = X, y[:, None] == y
        centred = [KernelCenterer().fit_transform(each).ravel() for each in self._kernels(X)]
        self.weights_ = nnls(np.transpose(centred), same.ravel())[0] + 1e-9
        kernel = np.average(self._kernels(X), 0, self.weights_)
        self.components_ = KernelPCA(20, kernel="precomputed")
        points, edges = self.components_.fit_transform(kernel), kernel * (0.5 + same)
        degree = points.T * edges.sum(axis=1) @ points
        self.axes_ = eigh(degree - points.T @ edges @ points, degree)[1][:, :10]
        return self

    def transform(self, X):
        kernel = np.average(self._kernels(X), 0, self.weights_)
        return self.components_.transform(kernel) @ self.axes_

    def _kernels(self, X):
        return [rbf_kernel(X[:, part], self.rows_[:, part], 0.5 / len(part)) for part in self.parts]


class AlignedManifolds(Fusing):
    def fit(self, X, y):
        embedding = partial(LocallyLinearEmbedding, n_neighbors=15, n_components=10)
        self.maps_ = [embedding().fit(X[:, part]) for part in self.parts]
        first = self.maps_[0].embedding_
        self.turns_ = [orthogonal_procrustes(each.embedding_, first)[0] for each in self.maps_]
        return self

    def transform(self, X):
        parts = zip(self.maps_, self.parts, self.turns_, strict=True)
        return np.mean([each.transform(X[:, part]) @ turn for each, part, turn in parts], axis=0)


def multimodal_models(parts):
    singles = [
        make_pipeline(make_column_transformer(("passthrough", part)), forest()) for part in parts
    ]
    embedded = [Consensus(parts), KernelGraph(parts), AlignedManifolds(parts)]
    stack = StackingClassifier([(str(number), each) for number, each in enumerate(singles)])
    plain = [*singles, forest(), Product(singles)]
    return [*plain, *(make_pipeline(each, forest()) for each in embedded)], stack


def clinical_models(parts):
    paper = [GaussianNB(), untrained_network(0), forest()]
    selective = [make_pipeline(SelectKBest(k=k), each) for each in paper for k in (2, 5, 10, 20)]
    boosting = XGBClassifier(n_estimators=100, max_depth=3, learning_rate=0.1, n_jobs=1)
    library = {
        "logistic": LogisticRegression(),
        "elastic_net": SGDClassifier("log_loss", penalty="elasticnet"),
        "svm": SVC(),
        "forest": forest(),
        "xgboost": boosting,
    }
    stack = StackingClassifier(list(library.items()))
    return [*paper, *selective, LogisticRegressionCV(), boosting], stack


def loop_seconds(loaded, folds, repeats):
    """Of the plain models, and of the stacked one."""
    tables, outcome = frames(loaded)
    values = np.hstack(list(tables.values()))
    ends = np.cumsum([table.shape[1] for table in tables.values()])
    parts = np.split(np.arange(values.shape[1]), ends[:-1])
    plain, stack = (multimodal_models if len(parts) > 1 else clinical_models)(parts)
    splits = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=0)
    for models in (plain, [stack]):
        began = time.process_time()
        for model in models:
            cross_validate(
                make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model),
                values,
                outcome.to_numpy(),
                cv=splits,
                scoring=["roc_auc", "neg_brier_score"],
                error_score="raise",
            )
        yield time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--loop-repeats", type=int, default=2, help="the loop's time is scaled up")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, folds, repeats in (("brca", 3, 25), ("pbc", 5, 10)):
        loaded = config(name, arguments.data)
        began = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            fanfold.run(loaded, Path(folder, name), workers=0, quiet=True)
        ours = time.process_time() - began
        sample = np.array(list(loop_seconds(loaded, folds, arguments.loop_repeats)))
        plain, stacked = sample * repeats / arguments.loop_repeats
        print(
            f"{name}: campaign {ours:.0f} s, loop {plain + stacked:.0f} s "
            f"({ours / (plain + stacked):.2f}); without its stacked model {plain:.0f} s "
            f"({ours / plain:.2f})",
            flush=True,
        )


if __name__ == "__main__":
    main()

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fanfold import FusionClassifier

LABELS = np.array(["ill", "well"] * 30)
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcd")).assign(
    a=lambda table: table["a"] + 3 * (LABELS == "ill"), site=["north", "south", "east"] * 20
)


@pytest.mark.slow
@parametrize_with_checks(
    [FusionClassifier(strategy=name, trees=10) for name in ("auto", "kc", "es")]
)
def test_the_estimator_contract(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_modalities_are_named_by_column_name_position_or_slice():
    modalities = {"marker": ["a", "site"], "noise": [1], "more": slice(2, 4)}
    parts = {"representation": "pca", "fusion": "direct", "weighting": "weighted"}
    classifier = FusionClassifier(modalities, parts, trees=20)
    assert cross_val_score(classifier, TABLE, LABELS, cv=3, scoring="roc_auc").mean() > 0.85
    assert classifier.fit(TABLE, LABELS).weights_.idxmax() == "marker"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"modalities": {"x": ["a", "z"]}}, "X lacks"),
        ({"modalities": {"x": [9]}}, "X lacks"),
        ({"modalities": {"x": []}}, "no columns"),
        ({"strategy": "best"}, "no strategy"),
        ({"strategy": {"representation": "umap", "fusion": "direct"}}, "Choose from"),
    ],
)
def test_bad_parameters_are_explained(keywords, message):
    with pytest.raises(ValueError, match=message):
        FusionClassifier(**keywords).fit(TABLE, LABELS)

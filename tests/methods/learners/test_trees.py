from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from samples import signal_sample
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from fanfold.methods.learners.bart import fit_bart, sample_bart
from fanfold.methods.learners.boosting import fit_boosting, train_booster
from fanfold.methods.learners.forest import fit_out_of_bag_forest, grow_forest, grow_trees
from fanfold.methods.learners.tree_kernels import BINS
from fanfold.methods.learners.trees import join_trees


def plain_tree(values, targets, leaf, new):
    """What an exhaustive least-squares tree predicts for the rows of `new`."""
    cuts = [
        (feature, (low + high) / 2)
        for feature, distinct in enumerate(map(np.unique, values.T))
        for low, high in pairwise(distinct)
        if leaf <= (values[:, feature] <= low).sum() <= len(values) - leaf
    ]
    predictions = np.tile(targets.mean(axis=0), (len(new), 1))
    if not cuts:
        return predictions

    def error(cut):
        left = values[:, cut[0]] < cut[1]
        return sum(side.sum() * targets[side].var(axis=0).sum() for side in (left, ~left))

    feature, threshold = min(cuts, key=error)
    for side in (np.less, np.greater_equal):
        rows, sent = side(values[:, feature], threshold), side(new[:, feature], threshold)
        predictions[sent] = plain_tree(values[rows], targets[rows], leaf, new[sent])
    return predictions


@given(st.integers(0, 1000), st.integers(1, 3), st.integers(1, 3), st.integers(1, 4))
def test_the_tree_kernels_match_their_plain_twin(seed, features, width, leaf):
    generator = np.random.default_rng(seed)
    values = generator.integers(20, size=(40, features)).astype(float)
    targets = generator.standard_normal((40, width))
    drawn = generator.integers(40, size=30)
    tree = join_trees(grow_trees(values, targets, drawn[None], np.array([1]), features, leaf))
    # Two features can part the drawn rows alike and yet differ on others.
    new = values[drawn] if features > 1 else np.arange(-1, 21, 0.25)[:, None]
    expected = plain_tree(values[drawn], targets[drawn], leaf, new)
    np.testing.assert_allclose(tree.predict(new), expected, atol=1e-12)


@given(st.integers(0, 1000))
def test_with_more_values_than_bins_a_cut_is_the_best_at_the_edge_of_a_bin(seed):
    generator = np.random.default_rng(seed)
    values, targets = generator.standard_normal((2, 300, 1))
    targets += values > generator.normal()
    [tree] = grow_trees(values, targets, [np.arange(300)], np.array([1]), 1, 1)
    order = np.argsort(values[:, 0])
    width = 2 ** int(np.ceil(np.log2(300 / BINS)))

    def error(count):
        return sum(len(side) * side.var() for side in np.split(targets[order], [count]))

    best = min(range(width, 300, width), key=error)
    assert tree.threshold[0] == pytest.approx(values[order[best - 1 : best + 1]].mean(), abs=1e-6)
    # Deeper nodes span fewer ranks than there are bins, so in the end every row is alone.
    np.testing.assert_allclose(join_trees([tree]).predict(values), targets)


def test_out_of_bag_scores_owe_nothing_to_a_rows_own_group():
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 4)
    values, targets = (
        generator.normal(size=(150, 5))[groups],
        generator.normal(size=(150, 1))[groups],
    )
    forest, out_of_bag = fit_out_of_bag_forest(values, targets, groups, 50, generator)
    assert np.corrcoef(forest.predict(values).T, targets.T)[0, 1] > 0.8
    assert abs(np.corrcoef(out_of_bag.T, targets.T)[0, 1]) < 0.25


def test_the_forest_predicts_as_well_as_scikit_learns():
    train, new = signal_sample(3, 300, features=12)
    targets = np.eye(3)[train.outcome]
    forest, _ = grow_forest(train.values, targets, 3, 100, np.random.default_rng(0))
    peer = RandomForestClassifier(100, random_state=0).fit(*train[:2])
    # From seed to seed the difference has a standard deviation of 0.012.
    assert new.error(forest.predict(new.values)) == pytest.approx(
        new.error(peer.predict_proba(new.values)), abs=0.035
    )


def test_the_forest_finds_a_fine_step_in_a_long_skewed_column():
    generator = np.random.default_rng(0)
    values = np.exp(4 * generator.standard_normal((3000, 1)))
    targets = ((values > 1) & (values < 1.1)).astype(float)
    forest, _ = grow_forest(values, targets, 2, 10, generator)
    np.testing.assert_allclose(forest.predict(np.array([[0.9], [1.05], [1.2]])).ravel(), [0, 1, 0])


def test_a_damaged_tree_raises_instead_of_reading_stray_memory():
    train, _ = signal_sample(0, 30)
    forest, _ = grow_forest(train.values, train.outcome[:, None], 0, 2, np.random.default_rng(0))
    with pytest.raises(IndexError):
        replace(forest, splits=forest.splits + 10**6).predict(train.values)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosted_trees_predict_what_xgboost_does(classes):
    train, new = signal_sample(classes, 100)
    rows = train.held()
    means = rows.outcome.targets.mean(axis=0)
    start = logit(means) if classes else means
    booster = train_booster(rows, start, 10, np.random.default_rng(0))
    # Thresholds lie on training values, where a slip in rounding would send a row the wrong way.
    values = np.vstack([train.values, new.values])
    expected = booster.predict(xgboost.DMatrix(values, base_margin=np.tile(start, (600, 1))))
    model = fit_boosting(rows, 10, np.random.default_rng(0))
    np.testing.assert_allclose(model.predict(values), expected.reshape(600, -1), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [0, 2])
def test_bart_predicts_what_stochtree_does(classes):
    pytest.importorskip("stochtree")
    train, new = signal_sample(classes, 60)
    train = train._replace(outcome=train.outcome * (1 if classes else 7) + (0 if classes else 3))
    rows = train.held()
    sampled = sample_bart(
        rows.values, rows.outcome.targets[:, 0], classes > 0, np.random.default_rng(0)
    )
    scale = "probability" if classes else "linear"
    expected = sampled.predict(new.values, type="mean", terms="y_hat", scale=scale)
    model = fit_bart(rows, np.random.default_rng(0))
    np.testing.assert_allclose(model.predict(new.values)[:, 0], expected, atol=1e-6)

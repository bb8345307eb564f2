from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr, rankdata
from sklearn.metrics import roc_auc_score

from fanfold.methods.score_fusion.pair_fusion import (
    MEASURES,
    fuse,
    fuse_incomplete,
    oriented_by_auroc,
    oriented_by_mean,
)

PAIRS = np.array(list(combinations(range(3), 2)))


def plain_fusion(a, b, controls):
    is_case = np.arange(len(a)) >= controls

    def within(x, y):
        return np.mean(
            [
                pearsonr(x[side], y[side]).statistic if np.ptp(x[side]) and np.ptp(y[side]) else 0
                for side in (is_case, ~is_case)
            ]
        )

    a, b = a.astype(float), b.astype(float)
    # The sum of the scaled scores, times both ranges: exact for whole numbers.
    summed = a * (np.ptp(b) or 1) + b * (np.ptp(a) or 1)
    return [
        roc_auc_score(is_case, a),
        roc_auc_score(is_case, b),
        within(a, b),
        within(rankdata(a), rankdata(b)),
        roc_auc_score(is_case, summed),
        roc_auc_score(is_case, rankdata(a) + rankdata(b)),
    ]


def assert_as_plain(measures, scores, controls):
    expected = [plain_fusion(scores[a], scores[b], controls) for a, b in PAIRS]
    found = np.column_stack([measures[name] for name in MEASURES])
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


def drawn_scores(seed, subjects, levels):
    generator = np.random.default_rng(seed)
    if levels:
        return generator.integers(levels, size=(3, subjects)).astype(float)
    return generator.normal(size=(3, subjects))


SAMPLES = (st.integers(0, 999), st.integers(2, 40), st.integers(2, 40))


@given(*SAMPLES, st.sampled_from([0, 1, 2, 7, 30]))
def test_real_scores_equal_scikit_learn_and_scipy(seed, controls, cases, levels):
    scores = drawn_scores(seed, controls + cases, levels)
    systems, signs = oriented_by_auroc(scores, controls)
    assert (systems.auroc >= 0.5).all()
    assert_as_plain(fuse(systems, PAIRS), scores * signs[:, None], controls)


@given(*SAMPLES, st.sampled_from([0, 1, 2, 3]))
def test_simulated_scores_equal_scikit_learn_and_scipy(seed, controls, cases, levels):
    scores = drawn_scores(seed, controls + cases, levels)
    systems = oriented_by_mean(scores, controls)
    assert_as_plain(fuse(systems, PAIRS), systems.scores, controls)


def test_the_papers_scaling_and_orientation():
    # The second system's cases mostly score lower, but one outlier lifts their mean.
    scores = np.array([[5.0, 3, 4, 2, 1, 1], [2, 2, 2, 1, 1, 11]])
    scaled = oriented_by_mean(scores, 3).scores
    np.testing.assert_allclose(scaled, [[0, 0.5, 0.25, 0.75, 1, 1], [0.1, 0.1, 0.1, 0, 0, 1]])


def test_many_pairs_are_fused_as_each_would_be_alone():
    systems, _ = oriented_by_auroc(np.random.default_rng(0).normal(size=(20, 900)), 400)
    pairs = np.array(list(combinations(range(20), 2)))
    together, alone = fuse(systems, pairs), fuse(systems, pairs[-1:])
    assert all(together[name][-1] == alone[name][0] for name in MEASURES)


def test_a_large_offset_costs_no_precision():
    scores = drawn_scores(0, 60, 30)
    systems, signs = oriented_by_auroc(scores + 1e12, 30)
    assert_as_plain(fuse(systems, PAIRS), scores * signs[:, None], 30)


def test_each_pair_uses_the_subjects_who_have_both_scores():
    scores = drawn_scores(1, 80, 9)
    scores[:2][np.random.default_rng(2).random((2, 80)) < 0.2] = np.nan
    found = fuse_incomplete(scores, 30, PAIRS, least=5)
    for number, (a, b) in enumerate(PAIRS):
        shared = ~np.isnan(scores[a] + scores[b])
        first, second = found["sign_a"][number] * scores[a], found["sign_b"][number] * scores[b]
        expected = plain_fusion(first[shared], second[shared], shared[:30].sum())
        assert [found[name][number] for name in MEASURES] == pytest.approx(expected)
        assert found["cases"][number] == shared[30:].sum()


def test_a_pair_with_too_few_shared_cases_is_unknown():
    scores = drawn_scores(1, 20, 0)
    scores[0, 14:] = np.nan
    found = fuse_incomplete(scores, 10, PAIRS, least=5)
    assert np.isnan(found["rank_auroc"]).tolist() == [True, True, False]
    assert found["cases"].tolist() == [4, 4, 10]

import json

import numpy as np
import pytest

from fanfold.methods.evaluation.significance import (
    corrected_t_test,
    dunn,
    holm,
    kruskal_wallis,
)


def test_rank_tests_agree_with_r(r_reference):
    reference = json.loads((r_reference / "kruskal.json").read_text())
    samples = np.array(list(reference["groups"].values()), dtype=float)
    assert kruskal_wallis(samples) == pytest.approx((reference["H"], reference["p"]))
    z, p_values = dunn(samples)
    for ours, name in ((z, "z"), (p_values, "p"), (holm(p_values), "p_holm")):
        np.testing.assert_allclose(ours, reference["dunn_by_formula"][name])


def test_equal_scores_show_no_difference():
    assert kruskal_wallis(np.ones((3, 5))) == (0, 1)
    assert (dunn(np.ones((3, 5)))[1] == 1).all()
    assert corrected_t_test(np.zeros(15), 3, 0.0, 10).p_value == 1


def test_folds_that_agree_by_luck_prove_nothing():
    assert corrected_t_test(np.full(2, 0.1), 2, 0.1**2, 12).p_value > 0.3
    few, many = (corrected_t_test(np.full(75, 0.3), 3, 0.1**2, subjects) for subjects in (4, 400))
    assert few.p_value > 0.05 > many.p_value


def test_the_corrected_test_holds_its_level_where_kruskal_wallis_does_not():
    """Two nearest-mean classifiers, each on its own noise."""
    generator, outcome = np.random.default_rng(0), np.arange(60) % 2 * 2 - 1
    corrected, naive = [], []
    for _ in range(200):
        signed = generator.normal(size=(2, 60, 10)) * outcome[:, None]
        tests = signed[:, np.argsort(generator.random((25, 60))).reshape(75, 20)]
        directions = signed.sum(axis=1)[:, None] - tests.sum(axis=2)
        accuracy = (np.einsum("mfrc,mfc->mfr", tests, directions) > 0).mean(axis=2)
        corrected.append(corrected_t_test(accuracy[0] - accuracy[1], 3, 0.0, 30).p_value < 0.05)
        naive.append(kruskal_wallis(accuracy.reshape(2, 25, 3).mean(axis=2))[1] < 0.05)
    assert np.mean(corrected) <= 0.08 and np.mean(naive) > 0.5

import numpy as np
import pytest
from samples import Sample, auroc
from scipy.special import ndtri

from fanfold.methods.evaluation.clinical_value import calibration_slope
from fanfold.methods.learners.bayesian_ridge import fit_bayesian_ridge
from fanfold.methods.learners.linear import fit_untuned_elastic_net
from fanfold.methods.preparation.normal_scores import fit_normal_scores

OUTCOME = (np.arange(2100) % 4 == 0).astype(int)


def shifted(features, effect):
    design = np.random.default_rng(0).normal(size=(2100, 200))
    design[:, :features] += effect * (OUTCOME[:, None] - 0.25)
    return design


def test_the_ridge_is_calibrated_and_its_left_out_risks_foretell_new_rows():
    design = shifted(200, 0.2)
    learner, left_out = fit_bayesian_ridge(Sample(design[:100], OUTCOME[:100], 2).held())
    new = learner.predict(design[100:])
    assert auroc(OUTCOME[:100], left_out) == pytest.approx(auroc(OUTCOME[100:], new), abs=0.07)
    assert 0.6 < calibration_slope(OUTCOME[100:] == 1, new[:, 1], np.ones(2000)) < 1.7


def test_on_noise_left_out_risks_are_at_chance():
    pieces = np.split(shifted(0, 0)[:2080], 52)
    areas = [
        auroc(OUTCOME[:40], fit_bayesian_ridge(Sample(each, OUTCOME[:40], 2).held())[1])
        for each in pieces
    ]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.05)


def test_the_untuned_elastic_net_finds_a_few_strong_features():
    model, _ = fit_untuned_elastic_net(Sample(shifted(3, 1.5)[:100], OUTCOME[:100], 2).held())
    assert set(np.argsort(-model.slopes[:, 0])[:3]) == {0, 1, 2}
    assert np.count_nonzero(model.slopes) < 30


def test_normal_scores_undo_skew_bound_outliers_and_leave_dummies():
    normal = ndtri(np.linspace(0.001, 0.999, 500))
    design = np.column_stack([np.exp(normal), normal > 0, np.zeros(500)])
    scores = fit_normal_scores(design, np.array([True, False, True]))
    np.testing.assert_allclose(scores(design)[:, 0], normal.clip(-2.5, 2.5), atol=0.1)
    np.testing.assert_allclose(scores(np.array([[1e9, 1, 0]])), [[2.5, 1, 0]])

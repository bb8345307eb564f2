import doctest
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold.methods.score_fusion import fusion_gain
from fanfold.methods.score_fusion.fusion_boundary import fit_boundaries, lowess_curve
from fanfold.methods.score_fusion.fusion_fitting import fit_fusion_model
from fanfold.methods.score_fusion.fusion_gain import partner_needed, predict_fusion, shipped_models
from fanfold.methods.score_fusion.scoring_systems import simulate_fusions

AUROCS, CORRELATIONS = st.floats(0, 1), st.floats(-1, 1)


def rank_fusions(size, count, seed):
    fusions = simulate_fusions("gaussian", size, size, count, np.random.default_rng(seed))
    return np.array([fusions[name] for name in ("auroc_a", "auroc_b", "spearman", "rank_auroc")])


def gained(fusions):
    return fusions[3] > fusions[:2].max(axis=0)


@pytest.fixture(scope="module")
def training():
    return rank_fusions(300, 30_000, 1)


@pytest.fixture(scope="module")
def fresh():
    return rank_fusions(300, 30_000, 2)


def test_lowess_agrees_with_r(r_reference):
    reference = json.loads((r_reference / "lowess.json").read_text())
    x, y = np.array(reference["x"]), np.array(reference["y"])
    # R was run without the shortcut of interpolating between close points.
    gaps = np.abs(lowess_curve(x, y, reference["f"])[:, 1] - reference["fitted"])
    assert gaps.max() < 0.01
    assert np.median(gaps) < 1e-3


def test_the_model_makes_far_fewer_wrong_calls_than_lowess(training, fresh):
    by_model = fit_fusion_model(*training).predict(*fresh[:3]).gain_probability > 0.5
    by_lowess = fit_boundaries(*training).calls_gain(*fresh[:3])
    assert np.mean(by_model != gained(fresh)) < 0.017
    assert 0.02 < np.mean(by_lowess != gained(fresh)) < 0.035


def test_lowess_draws_no_boundary_where_every_partner_helps(training):
    boundaries = fit_boundaries(*training)
    correlations = np.array([-0.95, -0.85, -0.75])
    assert boundaries.calls_gain(np.full(3, 0.7), np.full(3, 0.52), correlations).all()


def test_a_thousand_tiny_fusions_give_finite_fits():
    fusions = rank_fusions(2, 1000, 0)
    assert np.isfinite(fit_boundaries(*fusions).curves).all()
    assert np.isfinite(fit_fusion_model(*fusions).predict(*fusions[:3])).all()


@pytest.mark.parametrize("size", [20, 300])
def test_shipped_probabilities_are_calibrated(size, fresh):
    fusions = fresh if size == 300 else rank_fusions(size, 30_000, 3)
    auroc, probability = predict_fusion(*fusions[:3], cases_per_class=size)
    fifths = np.minimum(probability * 5, 4).astype(int)
    gaps = np.bincount(fifths, probability - gained(fusions)) / np.bincount(fifths)
    assert np.abs(gaps).max() < 0.07
    assert np.abs(auroc - fusions[3]).mean() < (0.005 if size == 300 else 0.012)


@pytest.mark.parametrize(
    "size", [10, *(pytest.param(size, marks=pytest.mark.slow) for size in (20, 50, 100, 300, 1000))]
)
def test_shipped_coefficients_are_what_the_command_makes(size, fresh):
    script = Path(__file__).parents[3] / "benchmarks" / "dirac_coefficients.py"
    regenerated = runpy.run_path(str(script))["fit"](size).predict(*fresh[:3])
    gaps = np.abs(np.subtract(regenerated, shipped_models()[size].predict(*fresh[:3])))
    # Another processor rounds the simulated scores differently, and a few fusions change sides.
    assert gaps.mean() < 2e-4


@given(AUROCS, AUROCS, CORRELATIONS)
def test_predictions_are_probabilities_whichever_system_comes_first(a, b, correlation):
    prediction = predict_fusion(a, b, correlation)
    assert prediction == predict_fusion(b, a, correlation)
    assert all(0 <= value <= 1 for value in prediction)


def test_known_cases():
    assert predict_fusion(0.8, 0.8, 0).predicted_auroc == pytest.approx(0.88, abs=0.01)
    assert predict_fusion(0.2, 0.2, 0).predicted_auroc == pytest.approx(0.12, abs=0.01)
    assert predict_fusion(0.8, 0.3, 0).gain_probability < 0.001
    assert predict_fusion(0.8, 0.8, 1) == (0.8, 0)
    assert predict_fusion(1, 0.99, -0.5).gain_probability == 0


def test_diversity_raises_the_fused_auroc():
    auroc, _ = predict_fusion([[0.7], [0.85]], 0.7, np.linspace(-0.8, 1, 30))
    assert auroc.shape == (2, 30)
    assert (np.diff(auroc) < 0).all()


def test_missing_in_missing_out():
    assert np.isnan(predict_fusion([0.8, np.nan], 0.7, 0)).tolist() == [[False, True]] * 2


@pytest.mark.parametrize(
    ("arguments", "name"),
    [((80, 0.7, 0), "auroc_a"), ((0.8, 0.7, -2), "correlation"), ((0.8, 0.7, 0, 0), "cases_per")],
)
def test_impossible_arguments_are_named(arguments, name):
    with pytest.raises(ValueError, match=name):
        predict_fusion(*arguments)


def test_the_partner_needed_lies_on_the_boundary():
    correlations = np.array([-0.3, 0, 0.6])
    needed = partner_needed(0.8, correlations, probability=0.9)
    reached = predict_fusion(0.8, needed, correlations).gain_probability
    np.testing.assert_allclose(reached, 0.9, atol=0.01)
    assert partner_needed(0.8, -0.9) == 0.5
    assert np.isnan(partner_needed(1, 0))


def test_the_examples_in_the_docstrings_run():
    results = doctest.testmod(fusion_gain)
    assert results.attempted and not results.failed

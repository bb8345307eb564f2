import numpy as np
import pytest
from scipy.special import expit

from fanfold.methods.evaluation.clinical_value import calibration_slope, net_benefit


def test_risks_twice_too_extreme_have_a_slope_of_a_half():
    generator = np.random.default_rng(0)
    log_odds = generator.normal(-1, 1, 20_000)
    cases = generator.random(20_000) < expit(log_odds)
    assert calibration_slope(cases, expit(log_odds), np.ones(20_000)) == pytest.approx(1, abs=0.05)
    assert calibration_slope(cases, expit(2 * log_odds), np.ones(20_000)) == pytest.approx(
        0.5, abs=0.03
    )


def test_net_benefit_treats_those_at_the_threshold():
    cases, risks = np.array([True, True, False, False]), np.array([0.9, 0.2, 0.2, 0.1])
    benefit = net_benefit(cases, risks, np.ones(4), np.array([0.2, 0.5]))
    np.testing.assert_allclose(benefit, [(2 - 1 / 4) / 4, 1 / 4])

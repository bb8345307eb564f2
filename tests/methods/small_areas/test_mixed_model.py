import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

from fanfold.methods.small_areas.hierarchy import ancestors, sum_by
from fanfold.methods.small_areas.mixed_model import MixedDesign, fit_mixed_model

PARENTS = [np.zeros(6, dtype=int), np.arange(24) // 4]


def small_panel(locations=24):
    generator = np.random.default_rng(0)
    location, age = generator.integers(locations, size=400), generator.integers(3, size=400)
    covariates = generator.normal(size=(400, 2))
    effects = generator.normal(0, 0.8, 6)[PARENTS[1]] + generator.normal(0, 0.5, 24)
    response = age + covariates @ [0.5, -0.2] + effects[location] + generator.normal(0, 0.3, 400)
    return MixedDesign(age, 3, covariates, location, PARENTS), response


@pytest.mark.filterwarnings("ignore")
def test_agrees_with_statsmodels():
    design, response = small_panel()
    table = pd.DataFrame(design.covariates, columns=["a", "b"]).assign(
        y=response, age=design.stratum, place=design.location, region=design.location // 4
    )
    nested = {"place": "0 + C(place)"}
    model = smf.mixedlm("y ~ 0 + C(age) + a + b", table, "1", nested, groups="region")
    peer = model.fit(method="bfgs", gtol=1e-8)

    fit = fit_mixed_model(design, response, np.ones(400))

    assert fit.coefficients == pytest.approx(peer.fe_params.to_numpy(), abs=1e-4)
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx(peer.bse_fe.to_numpy(), rel=1e-2)
    assert fit.tier_variances == pytest.approx([peer.cov_re.iloc[0, 0], *peer.vcomp], rel=1e-2)
    assert fit.residual_variance == pytest.approx(peer.scale, rel=1e-3)
    assert fit.predict(design) == pytest.approx(peer.fittedvalues.to_numpy(), abs=1e-3)


def test_weights_are_inverse_variances():
    design, response = small_panel()
    weights = np.random.default_rng(1).uniform(0.2, 5, 400)
    fit = fit_mixed_model(design, response, weights)

    place, region, _ = (unit[design.location] for unit in ancestors(PARENTS))
    covariance = np.diag(fit.residual_variance / weights)
    for unit, variance in zip((region, place), fit.tier_variances, strict=True):
        covariance += variance * (unit[:, None] == unit)
    terms = np.column_stack([np.eye(3)[design.stratum], design.covariates])
    scaled = np.linalg.solve(covariance, terms)
    assert fit.coefficients == pytest.approx(np.linalg.solve(scaled.T @ terms, scaled.T @ response))


def test_a_location_with_no_rows_takes_the_effect_of_its_region():
    fit = fit_mixed_model(*small_panel(locations=22), np.ones(400))
    assert fit.location_effects[22] == fit.location_effects[23] != 0


@given(st.integers(0, 1000), st.sampled_from([1, 7, 2000]))
def test_sums_by_code_narrow_or_wide(seed, width):
    generator = np.random.default_rng(seed)
    codes, values = generator.integers(5, size=20), generator.normal(size=(20, width))
    expected = [values[codes == code].sum(axis=0) for code in range(6)]
    np.testing.assert_allclose(sum_by(codes, values, 6), expected, atol=1e-12)

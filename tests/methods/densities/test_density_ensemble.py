import doctest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import linprog, minimize

from fanfold.methods.densities import density_ensemble
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.kolmogorov import Empirical, closest_mixture
from fanfold.methods.densities.moment_families import FAMILIES

UNBOUNDED = [name for name in FAMILIES if name != "beta"]


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_has_the_mean_and_sd_asked(name):
    mean, sd = np.array([0.3, 0.5, 0.05]), np.array([0.1, 0.005, 0.15])
    family = FAMILIES[name]
    parameters = family.parameters(mean, sd)
    assert family.distribution.mean(*parameters) == pytest.approx(mean)
    assert family.distribution.std(*parameters) == pytest.approx(sd, rel=1e-5)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(0.02, 3))
def test_quantiles_invert_the_distribution(seed, variation):
    weights = np.random.default_rng(seed).dirichlet(np.ones(len(UNBOUNDED)))
    mixed = EnsembleDistribution(dict(zip(UNBOUNDED, weights, strict=True)), 20, 20 * variation)
    probabilities = np.array([0.01, 0.5, 0.99])
    quantiles = mixed.quantile(probabilities)
    assert mixed.cdf(quantiles) == pytest.approx(probabilities, abs=1e-6)
    assert mixed.share_above(quantiles) == pytest.approx(1 - probabilities, abs=1e-6)


@pytest.mark.parametrize(
    ("weights", "mean", "sd", "message"),
    [
        ({"gamma": 1}, -1, 1, "No gamma distribution has a mean of -1"),
        ({"normal": 1}, 1, 0, "an SD of 0"),
        ({"beta": 1}, 0.5, 0.6, "No beta"),
        ({"gama": 1}, 1, 1, "no family"),
        ({"normal": 0.5}, 1, 1, "sum to 1"),
    ],
)
def test_refuses_what_cannot_be(weights, mean, sd, message):
    with pytest.raises(ValueError, match=message):
        EnsembleDistribution(weights, mean, sd)


def with_cdfs(values):
    sample = Empirical.of(values, np.ones(len(values)))
    each = (EnsembleDistribution({name: 1}, sample.mean, sample.sd) for name in UNBOUNDED)
    return sample, np.array([family.cdf(sample.values) for family in each])


def test_the_distance_is_scipys_and_a_weight_counts_as_copies():
    generator = np.random.default_rng(0)
    values, copies = generator.normal(size=60).round(1), generator.integers(1, 4, 60)
    sample = Empirical.of(values, copies.astype(float))
    expected = stats.kstest(np.repeat(values, copies), "norm").statistic
    assert sample.distance(stats.norm.cdf(sample.values)) == pytest.approx(expected)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_the_weights_match_the_full_programme_and_beat_nelder_mead(seed, digits):
    sample, cdfs = with_cdfs(np.random.default_rng(seed).lognormal(1, 0.6, 400).round(digits))
    found = sample.distance(closest_mixture([sample], [cdfs], np.ones(1)) @ cdfs)

    rows = np.column_stack([np.vstack([cdfs.T, -cdfs.T]), -np.ones(2 * len(sample.values))])
    cost = np.eye(len(cdfs) + 1)[-1]
    exact = linprog(cost, rows, np.append(sample.before, -sample.after), [1 - cost], [1])
    simplex = minimize(
        lambda raw: sample.distance(abs(raw) @ cdfs / abs(raw).sum()),
        np.ones(len(cdfs)),
        method="Nelder-Mead",
    )
    assert found == pytest.approx(exact.fun, abs=1e-7)
    assert found <= simplex.fun + 1e-9


def test_a_heap_at_one_value_does_not_spoil_the_fit_elsewhere():
    values = stats.gamma.ppf((np.arange(2000) + 0.5) / 2000, 3)
    values[800:1200] = values[1000]
    sample, cdfs = with_cdfs(values)
    weights = closest_mixture([sample], [cdfs], np.ones(1))
    assert np.median(sample.gaps(weights @ cdfs)) < 0.005


def test_a_point_mass_keeps_the_mean_and_sd_of_the_whole():
    mixed = EnsembleDistribution({"gamma": 0.5, "normal": 0.5}, 6, 7, {"0.0": 0.3, 10: 0.1})
    values = mixed.quantile((np.arange(4000) + 0.5) / 4000)
    assert (values.mean(), values.std()) == pytest.approx((6, 7), abs=0.03)
    assert [np.mean(values == 0), np.mean(values == 10)] == pytest.approx([0.3, 0.1], abs=1e-3)


def test_the_examples_in_its_docstring_run():
    results = doctest.testmod(density_ensemble)
    assert results.attempted and not results.failed

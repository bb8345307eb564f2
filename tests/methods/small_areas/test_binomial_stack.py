import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import binom, norm

from fanfold.methods.small_areas import field_variances, spatial_field
from fanfold.methods.small_areas.binomial_counts import NormalApproximation
from fanfold.methods.small_areas.binomial_stack import fit_binomial_stack
from fanfold.methods.small_areas.field_draws import FieldDraws
from fanfold.methods.small_areas.prevalence_learners import effective_sizes, fit_prevalence_learners
from fanfold.methods.small_areas.spatial_field import (
    Field,
    Kernel,
    choose_knots,
    on_globe,
)


def test_distances_are_kilometres_and_cross_the_date_line():
    points = on_globe(np.array([[179.5, 0], [-179.5, 0], [0, 60], [1, 60]]))
    assert np.linalg.norm(points[::2] - points[1::2], axis=1) == pytest.approx([111.2, 55.6], 1e-3)


def kriged(generator):
    """A field with a knot at each site, new sites, and their exact posterior."""
    places, observed = generator.random((39, 3)), np.arange(30) / 30
    terms = generator.normal(size=(39, 2))
    kernel = Kernel(
        1, *np.array([[0.5, 0.3], [0.2, 0.4], [0, 1], [0.5, 0], [0.1, 0.2]]), nugget=0.1
    )
    knots = choose_knots(places[:30])
    loadings, own = kernel.loadings(places[:30], terms[:30], knots)
    precision = np.eye(32) + (loadings / own) @ loadings.T
    mean = np.linalg.solve(precision, loadings @ (observed / own))

    scaled = 3**0.5 * cdist(places[:, :2], places[:, :2]) / 0.2
    near = 0.5 * (1 + scaled) * np.exp(-scaled - cdist(places[:, 2:], places[:, 2:]) / 2)
    prior = 1 + near + 0.3 * np.exp(-(scaled**2) / 24) + 0.1 * np.eye(39)
    prior += terms * [0.1, 0.2] @ terms.T
    kriging = prior[30:, :30] @ np.linalg.inv(prior[:30, :30])
    exact = kriging @ observed, prior[30:, 30:] - kriging @ prior[:30, 30:]
    return Field.of(kernel, knots, mean, precision), (places[30:], terms[30:]), exact


def test_with_a_knot_at_each_site_the_field_is_plain_kriging():
    field, new, (mean, covariance) = kriged(np.random.default_rng(0))
    exact = np.array([mean, np.diag(covariance)])
    assert np.array(field.predict(*new)) == pytest.approx(exact, abs=1e-4)


def test_draws_have_the_joint_posterior_covariance():
    generator = np.random.default_rng(0)
    field, new, (_, covariance) = kriged(generator)
    draws = FieldDraws(field, 8000, generator).deviations(*new)
    white = np.linalg.solve(np.linalg.cholesky(covariance), draws)
    assert white @ white.T / 8000 == pytest.approx(np.eye(9), abs=0.12)


@pytest.mark.parametrize(("positive", "tested"), [(0, 1), (1, 1), (0, 200), (3, 50), (900, 5000)])
def test_one_count_gets_its_exact_posterior(positive, tested):
    counts = NormalApproximation.first(np.array([positive]), np.array([tested]))
    for _ in range(15):
        inverse = 1 / (4 + 1 / counts.precision)
        counts = counts.improved(inverse * (counts.log_odds + 2), inverse)
    points = np.linspace(-15, 10, 20_000)
    density = binom.pmf(positive, tested, expit(points)) * norm.pdf(points, -2, 2)
    mean = np.average(points, weights=density)
    variance = 1 / (1 / 4 + counts.precision)
    assert variance == pytest.approx(np.average((points - mean) ** 2, weights=density), rel=0.02)
    assert variance * (counts.precision * counts.log_odds - 0.5) == pytest.approx(mean, abs=0.02)


@pytest.mark.parametrize("knots", [600, 25])
def test_favours_the_better_learner_and_covers_new_sites(monkeypatch, knots):
    monkeypatch.setattr(spatial_field, "MOST_KNOTS", knots)
    monkeypatch.setattr(field_variances, "MOST_KNOTS", knots)
    generator = np.random.default_rng(1)
    places, terms = generator.random((650, 3)) * [1, 1, 0], np.zeros((650, 0))
    known = generator.normal(0, 0.4, 650)
    predictions = np.array([known, generator.normal(0, 0.4, 650)])
    truth = known + np.sin(9 * places[:, 0]) * np.cos(7 * places[:, 1])
    tested = np.full(150, 80)
    positive = generator.binomial(tested, expit(truth[:150]))

    fit = fit_binomial_stack(predictions[:, :150], places[:150], terms[:150], positive, tested)
    mean, variance = fit.field.predict(places[150:], terms[150:])
    errors = truth[150:] - mean - fit.weights @ predictions[:, 150:]
    assert fit.weights[0] > 3 * fit.weights[1]
    assert np.mean(abs(errors) < 1.96 * np.sqrt(variance)) > 0.93
    assert np.std(errors) < 0.7 * truth.std()


def test_each_learner_finds_what_it_can_and_none_extrapolates():
    generator = np.random.default_rng(0)
    design, tested = generator.uniform(-1.7, 1.7, (300, 4)), np.full(300, 60)
    truth = 0.8 * design[:, 2] - 0.7 * design[:, 3] ** 2
    positive = generator.binomial(tested, expit(truth))
    learners = fit_prevalence_learners(design, positive, tested, np.arange(300), generator)
    gam, trees, lasso = np.std(learners.predict(design) - truth, axis=1)
    assert gam < 0.1 < lasso < 0.7 and trees < 0.3
    assert (learners.predict(design[:5] * 1e6) == learners.predict(design[:5] * 1e9)).all()


def test_large_surveys_count_for_less_only_if_sites_differ():
    generator = np.random.default_rng(0)
    tested = np.tile([10, 1000], 200)
    alike = effective_sizes(generator.binomial(tested, 0.3), tested)
    unlike = effective_sizes(generator.binomial(tested, generator.beta(3, 7, 400)), tested)
    assert alike[1] > 70 * alike[0]
    assert unlike[1] < 3 * unlike[0]

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit

from fanfold.methods.small_areas import spatial_field
from fanfold.methods.small_areas.binomial_stack import fit_binomial_stack
from fanfold.methods.small_areas.prevalence_learners import effective_sizes, fit_prevalence_learners
from fanfold.methods.small_areas.spatial_field import (
    Field,
    Kernel,
    Separations,
    choose_knots,
    on_globe,
)


def test_distances_are_kilometres_and_cross_the_date_line():
    points = on_globe(np.array([[179.5, 0], [-179.5, 0], [0, 60], [1, 60]]))
    assert np.linalg.norm(points[::2] - points[1::2], axis=1) == pytest.approx([111.2, 55.6], 1e-3)


def test_with_a_knot_at_each_site_the_field_is_plain_kriging():
    generator = np.random.default_rng(0)
    places, new, observed = generator.random((30, 3)), generator.random((9, 3)), np.arange(30) / 30
    kernel = Kernel(0.5, 0.3, 0.2, nugget=0.1, duration=2.0)
    knots = choose_knots(places)
    loadings, own = kernel.loadings(Separations.of(places, knots))
    precision = np.eye(30) + (loadings / own) @ loadings.T
    field = Field.of(
        kernel, knots, np.linalg.solve(precision, loadings @ (observed / own)), precision
    )

    def between(some, others):
        scaled = 3**0.5 * cdist(some[:, :2], others[:, :2]) / 0.2
        space = 0.5 * (1 + scaled) * np.exp(-scaled) + 0.3 * (1 + scaled / 6) * np.exp(-scaled / 6)
        return 1 + space * np.exp(-cdist(some[:, 2:], others[:, 2:]) / 2)

    across = between(new, places)
    kriging = across @ np.linalg.inv(between(places, places) + 0.1 * np.eye(30))
    mean, variance = field.predict(new)
    assert mean == pytest.approx(kriging @ observed, abs=1e-4)
    assert variance == pytest.approx(kernel.variance + 0.1 - (kriging * across).sum(1), abs=1e-4)


@pytest.mark.parametrize("knots", [600, 25])
def test_recovers_the_weights_and_covers_new_sites(monkeypatch, knots):
    monkeypatch.setattr(spatial_field, "MOST_KNOTS", knots)
    generator = np.random.default_rng(1)
    places = generator.random((650, 3)) * [1, 1, 0]
    predictions = generator.normal(size=(3, 650))
    field = np.sin(9 * places[:, 0]) * np.cos(7 * places[:, 1]) + generator.normal(0, 0.3, 650)
    tested = np.full(150, 80)
    positive = generator.binomial(tested, expit([0.7, 0.3, 0] @ predictions + field)[:150])

    weights, fitted = fit_binomial_stack(predictions[:, :150], places[:150], positive, tested)

    mean, variance = fitted.predict(places[150:])
    assert weights == pytest.approx([0.7, 0.3, 0], abs=0.07)
    assert weights.sum() == pytest.approx(1)
    assert 0.9 < np.mean(abs(field[150:] - mean) < 1.96 * np.sqrt(variance)) < 0.99
    assert np.std(field[150:] - mean) < 0.75 * field.std()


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

import numpy as np
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from fanfold.methods.learners.naive_bayes import fit_naive_bayes

OUTCOME = np.arange(60) % 3
MEASURED = np.random.default_rng(0).normal(size=(60, 4)) + OUTCOME[:, None]


def predicted(design):
    return fit_naive_bayes(design, OUTCOME, 3).predict(design)


def test_measurements_agree_with_scikit_learn():
    expected = GaussianNB().fit(MEASURED, OUTCOME).predict_proba(MEASURED)
    np.testing.assert_allclose(predicted(MEASURED), expected, atol=1e-6)


def test_dummies_agree_with_scikit_learn_however_they_are_scaled():
    dummies = (MEASURED > 1).astype(float)
    expected = BernoulliNB().fit(dummies, OUTCOME).predict_proba(dummies)
    np.testing.assert_allclose(predicted(2 * dummies - 0.7), expected)


def test_the_units_of_one_column_change_nothing():
    np.testing.assert_allclose(predicted(MEASURED * [1e9, 1, 1, 1e-9]), predicted(MEASURED))


def test_a_column_that_is_constant_in_a_class_or_in_all_gives_finite_risks():
    design = np.column_stack([MEASURED[:, 0] * (OUTCOME > 0), np.ones(60)])
    assert np.isfinite(predicted(design)).all()

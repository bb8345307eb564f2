import numpy as np
import pytest

from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.replication import Adjusted, replication
from fanfold.methods.outcomes import Continuous


def test_neither_visits_nor_a_confounder_make_noise_replicate():
    def cohort(seed):
        generator, subject = np.random.default_rng(seed), np.repeat(np.arange(80), 3)
        age, own = generator.normal(size=(2, 80, 1))[:, subject]
        values = age + generator.normal(size=(80, 500))[subject]
        return Adjusted(Rows.of(values, Continuous((age + own)[:, 0]), subject, covariates=age))

    first, second = cohort(0), cohort(1)
    p_values = np.array([replication(first, second, feature).p_value for feature in range(500)])
    assert np.mean(p_values < 0.05) < 0.07


@pytest.mark.parametrize(("shape", "direction"), [(np.square, "U"), (np.negative, "lower")])
def test_an_effect_replicates_in_its_own_shape_on_another_scale(shape, direction):
    def cohort(seed, scale):
        values, errors = np.random.default_rng(seed).normal(size=(2, 150, 1))
        return Adjusted(Rows.of(scale(values), Continuous((shape(values) + errors)[:, 0])))

    found = replication(cohort(0, np.positive), cohort(1, np.exp), 0)
    assert found.direction == direction
    assert found.correlation * found.training_correlation > 0
    assert found.p_value < 1e-3

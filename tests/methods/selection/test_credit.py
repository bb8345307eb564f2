import numpy as np
import pytest

from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes import Binary, Continuous
from fanfold.methods.selection.basis import expand
from fanfold.methods.selection.credit import Bags, Screen, forward_selection
from fanfold.methods.selection.null_model import null_model


def screened(values, outcome, leaders=()):
    null = null_model(Rows.of(values, Continuous(outcome)))
    bags = Bags.draw(null, 0.75, np.random.default_rng(0))
    screen = Screen(null, forward_selection(null, np.array(leaders, dtype=int)), bags)
    basis = expand(null.rows, np.arange(values.shape[1]))
    return *screen.credit(basis, values.shape[1]), basis, null, bags


def test_linear_credit_is_close_to_that_of_a_ridge_refitted_in_each_bag():
    generator = np.random.default_rng(1)
    values = generator.standard_normal((160, 3))
    credit, _, _, basis, null, bags = screened(values, values[:, 0] + generator.normal(size=160))
    [target], bags = null.residuals, bags.inside[bags.parts].T
    for line, earned in zip(basis.columns[basis.order == 0], credit[:, 0], strict=True):
        slopes = [line[bag] @ target[bag] / (line[bag] @ line[bag] + 1 / 16) for bag in bags]
        left = sum(
            ((target - b * line)[~bag] ** 2).sum() for b, bag in zip(slopes, bags, strict=True)
        )
        whole = sum((target[~bag] ** 2).sum() for bag in bags)
        assert earned == pytest.approx(159 * np.log(whole / left), rel=0.05, abs=0.2)


def test_a_square_earns_nonlinear_credit_and_noise_loses_it():
    generator = np.random.default_rng(2)
    values = generator.standard_normal((300, 100))
    credit = screened(values, values[:, 0] ** 2 + generator.standard_normal(300))[0]
    assert credit[0, 0] < 10 and credit[0, 1] > 100
    assert (credit[1:].mean(axis=0) < 0).all()


def test_a_leader_takes_its_neighbour_s_credit_and_the_swap_is_a_refit():
    generator = np.random.default_rng(3)
    values = generator.standard_normal((300, 1)) + 0.4 * generator.standard_normal((300, 3))
    values[:, 2] = generator.standard_normal(300)
    outcome = values[:, 0] + values[:, 2] + generator.standard_normal(300)
    assert screened(values, outcome)[0][1, 0] > 50
    credit, swaps, _, basis, null, _ = screened(values, outcome, leaders=[0, 2])
    lines = basis.columns[basis.order == 0]
    held, swapped = (np.linalg.lstsq(lines[[f, 2]].T, null.residuals[0])[1][0] for f in (0, 1))
    assert credit[1, 0] < 5
    assert swaps[1] == pytest.approx(297 * np.log(held / swapped), rel=1e-3)


def test_bags_hold_whole_subjects_and_leave_each_row_out_equally_often():
    generator, groups = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    rows = Rows.of(generator.normal(size=(120, 2)), Binary(generator.integers(2, size=120)), groups)
    bags = Bags.draw(null_model(rows), 0.75, generator)
    assert np.array_equal(bags.parts, bags.parts[3 * groups])
    assert ((~bags.inside).mean(axis=1) == 0.25).all()

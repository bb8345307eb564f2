import numpy as np
import pytest

from fanfold.methods.selection.basis import expand, outcome_contrasts
from fanfold.methods.selection.credit import out_of_bag_credit, rotating_bags


def credit_of(values, outcome, anchors=()):
    rows, width = values.shape
    bags = rotating_bags(outcome, 0, np.arange(rows), 0.75, np.random.default_rng(0))
    basis, contrasts = expand(values, np.zeros(width, dtype=int)), outcome_contrasts(outcome, 0)
    credit = out_of_bag_credit(basis, np.isin(np.arange(width), anchors), contrasts, bags)
    return credit, basis.columns[basis.order == 0], contrasts[0], bags


def test_linear_credit_is_that_of_a_ridge_refitted_in_each_bag():
    generator = np.random.default_rng(1)
    values = generator.standard_normal((80, 3))
    credit, lines, target, bags = credit_of(values, values[:, 0] + generator.standard_normal(80))
    for line, earned in zip(lines, credit[:, 0], strict=True):
        slopes = [line[bag] @ target[bag] / (line[bag] @ line[bag] + 1 / 16) for bag in bags]
        left = sum(
            ((target - b * line)[~bag] ** 2).sum() for b, bag in zip(slopes, bags, strict=True)
        )
        whole = sum((target[~bag] ** 2).sum() for bag in bags)
        assert earned == pytest.approx(80 * np.log(whole / left), abs=1e-3)


def test_a_square_earns_nonlinear_credit_and_noise_loses_it():
    generator = np.random.default_rng(2)
    values = generator.standard_normal((300, 100))
    credit = credit_of(values, values[:, 0] ** 2 + generator.standard_normal(300))[0]
    assert credit[0, 0] < 10 and credit[0, 1] > 100
    assert (credit[1:].mean(axis=0) < 0).all()


def test_an_anchor_takes_away_its_neighbour_s_credit():
    generator = np.random.default_rng(3)
    values = generator.standard_normal((300, 1)) + 0.4 * generator.standard_normal((300, 2))
    outcome = values[:, 0] + generator.standard_normal(300)
    assert credit_of(values, outcome)[0][1, 0] > 100
    assert credit_of(values, outcome, anchors=[0])[0][1, 0] < 5


def test_bags_hold_whole_groups_and_leave_each_row_out_once():
    groups = np.repeat(np.arange(40), 3)
    bags = rotating_bags(groups % 2, 2, groups, 0.75, np.random.default_rng(0))
    assert np.array_equal(bags, bags[:, 3 * groups])
    assert ((~bags).sum(axis=0) == 1).all()

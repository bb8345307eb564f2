from itertools import product
from typing import get_args

import numpy as np
import pytest
from fusion_problems import SUITED, as_training, one_good_modality
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import auroc
from scipy.spatial.distance import cdist

from fanfold.methods.fusion import strategy as parts
from fanfold.methods.fusion.combination import ConsensusDistances
from fanfold.methods.fusion.fitting import fit_strategy
from fanfold.methods.fusion.strategy import STRATEGIES, Strategy
from fanfold.methods.fusion.weighting import alignment_weights
from fanfold.methods.learners.auto import fit_auto


def fitted(training, name):
    if name == "auto":
        return fit_auto(training)
    if name == "concatenation":
        return training.joined.member()
    return fit_strategy(training, STRATEGIES[name], 10)[0]


def two_modalities(rows, widths=(4, 6), classes=2, seed=0):
    generator, outcome = np.random.default_rng(seed), np.arange(rows) % classes
    return [generator.normal(size=(rows, width)) + outcome[:, None] for width in widths], outcome


def valid_strategies():
    kinds = (parts.Representation, parts.Fusion, parts.Resampling, parts.Weighting)
    pointless = {("kernel", "samples"), ("decision", "parameters")}
    choices = product(*map(get_args, kinds))
    return [Strategy(*each) for each in choices if (each[0], each[2]) not in pointless]


@pytest.mark.slow
@pytest.mark.parametrize("suited", SUITED)
def test_each_strategy_wins_or_ties_on_its_own_problem(suited):
    areas = dict.fromkeys(SUITED, 0.0)
    for seed in range(3):
        tables, outcome = SUITED[suited](np.random.default_rng(seed), 520)
        training = as_training(tables, outcome, 120)
        for name in areas:
            predictions = fitted(training, name).predict(np.hstack(tables)[120:])
            areas[name] += auroc(outcome[120:], predictions) / 3
    assert areas[suited] >= max(0.8, max(areas.values()) - 0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    "strategy", valid_strategies(), ids=lambda each: "-".join(vars(each).values())
)
def test_every_valid_combination_learns_three_classes(strategy):
    tables, outcome = two_modalities(135, classes=3)
    model, weights = fit_strategy(as_training(tables, outcome, 45, trees=20), strategy, 3)
    assert auroc(outcome[45:], model.predict(np.hstack(tables)[45:])) > 0.75
    assert weights.sum() == pytest.approx(1)


@pytest.mark.slow
def test_embeddings_work_on_six_features_and_three_thousand_rows():
    tables, outcome = two_modalities(3500, widths=(6, 6))
    tables[0] = tables[0].round()  # Many rows are then copies of each other.
    training = as_training(tables, outcome, 3000, trees=20)
    for name in ("ec", "kc", "es"):
        assert auroc(outcome[3000:], fitted(training, name).predict(np.hstack(tables)[3000:])) > 0.9


@pytest.mark.parametrize("name", ["auto", *STRATEGIES])
def test_a_new_row_is_predicted_without_regard_to_the_others(name):
    tables, outcome = two_modalities(50)
    model, new = fitted(as_training(tables, outcome, 40, trees=10), name), np.hstack(tables)[40:]
    np.testing.assert_allclose(model.predict(new[:1]), model.predict(new)[:1])


@settings(max_examples=12)
@given(st.integers(3, 12), st.integers(1, 5), st.integers(2, 3), st.sampled_from([0, 1, 1e6]))
def test_tiny_tied_and_constant_modalities_give_probabilities(rows, width, classes, unit):
    tables, outcome = two_modalities(rows + 3, (width, 2), classes)
    tables[0] = unit * tables[0].round()
    training = as_training(tables, outcome, rows, trees=3)
    for name in ("auto", *STRATEGIES):
        predictions = fitted(training, name).predict(np.hstack(tables))
        assert (predictions >= 0).all()
        np.testing.assert_allclose(predictions.sum(axis=1), 1)


def test_dd_is_the_product_of_the_modalities_probabilities():
    tables, outcome = two_modalities(60)
    training, new = as_training(tables, outcome, 40, trees=10), np.hstack(tables)[40:]
    first, second = (table.member().predict(new)[:, 1] for table in training.each)
    np.testing.assert_allclose(fitted(training, "dd").predict(new)[:, 1], first * second, atol=2e-3)


def test_the_consensus_is_the_median_distance():
    views = list(np.random.default_rng(0).normal(size=(4, 9, 3)))
    median = np.median([cdist(view, view) for view in views], axis=0)
    np.testing.assert_allclose(ConsensusDistances(views, None)(views), -(median**2) / 2, atol=1e-5)


@pytest.mark.parametrize("name", ["kc", "stacking"])
def test_weights_go_to_the_informative_modality(name):
    training = as_training(*one_good_modality(np.random.default_rng(0), 100), trees=30)
    assert fit_strategy(training, STRATEGIES[name], 10)[1][0] > 0.7


def test_a_modality_that_only_recognises_subjects_gets_no_weight():
    groups = np.arange(40) // 4
    outcome = groups % 2
    recognising, telling = groups[:, None] == groups, 0.1 * (outcome[:, None] == outcome)
    assert alignment_weights([recognising * 1.0, telling], telling > 0, groups)[0][0] < 0.01


def test_a_blend_falls_back_on_a_modality_that_had_no_weight():
    tables, outcome = two_modalities(260)
    tables[0] += 10 * outcome[:, None]
    stack, weights = fit_strategy(as_training(tables, outcome, 60, 20), STRATEGIES["stacking"], 10)
    new = np.hstack([np.full((200, 4), np.nan), tables[1][60:]])
    assert weights[1] == 0 and auroc(outcome[60:], stack.predict(new)) > 0.85


def test_a_pointless_combination_is_refused_with_its_reason():
    with pytest.raises(ValueError, match="does not depend on the other rows"):
        Strategy("kernel", "direct", resampling="samples")

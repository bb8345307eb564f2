"""A seeded slice of benchmarks/calibration.py: the cells that break a careless selection."""

import numpy as np
import pandas as pd
import pytest
from adaptive_protocol import cases
from calibration_problems import Cell, errors, simulate

from fanfold import CBDASelector
from fanfold.jobs.cbda.adaptive import finalists

QUICK = {"permutations": 20, "finalists": 30}


@pytest.fixture(autouse=True)
def two_chains(monkeypatch):
    monkeypatch.setattr(finalists, "JOBS", 1)


def rates(cells, signal, seeds):
    runs = [errors(simulate(Cell(*c), signal, s), s, **QUICK) for c in cells for s in range(seeds)]
    return pd.DataFrame(runs).mean()


def test_longitudinal_and_confounded_noise_gives_nothing():
    cells = [
        ("continuous", "drifting"),
        ("binary", "drifting", "below a limit"),
        ("continuous", "autoregressive"),
        ("survival", "irregular", "at random", "words"),
        ("multiclass", "batch"),
        ("binary", "curved covariate"),
        ("survival", "censoring follows a feature"),
    ]
    found = rates(cells, signal=False, seeds=4)
    assert found["false"] <= 4 / 28 and found["false_alone"] <= 4 / 28


def test_true_features_are_found_at_the_rate_in_every_kind_of_outcome_and_in_wide_tables():
    cells = [
        ("continuous", "drifting"),
        ("binary", "paired", "at random", "numbers", "wide"),
        ("multiclass", "independent", "none", "words", "wide"),
        ("survival", "clustered", "below a limit"),
        ("survival", "batch", "none", "numbers", "wide"),
        ("binary", "curved covariate", "none", "numbers", "wide"),
    ]
    found = rates(cells, signal=True, seeds=2)
    # The mean of twelve runs has a standard error of about 0.04.
    assert found["false"] <= 0.15 and found["false_alone"] <= 0.15 and found["found"] > 2.4


@pytest.mark.parametrize("blanks", [("at random", "words"), ("below a limit", "numbers")])
def test_blanks_in_a_true_feature_do_not_get_its_neighbours_discovered(blanks):
    found = rates([("continuous", "1,500 rows", *blanks)], signal=True, seeds=3)
    assert found["false"] <= 0.1 and found["found"] == 3


def test_being_detected_is_a_discovery_and_an_absent_block_is_not():
    generator, outcome = np.random.default_rng(0), np.arange(200) % 2
    values = generator.standard_normal((200, 30))
    values[generator.random(200) > np.where(outcome, 0.73, 0.31), 0] = np.nan
    values[generator.random(200) < np.where(outcome, 0.7, 0.1), 10:20] = np.nan
    selector = CBDASelector(random_state=0, **QUICK).fit(values, outcome)
    assert [members.tolist() for members in selector.sets_] == [[0]]
    assert np.flatnonzero(selector.q_values_alone_ < 0.01).tolist() == [0]


def test_a_module_larger_than_the_finalists_leaves_no_false_set():
    false = 0
    for generator in np.random.default_rng(0).spawn(8):
        values = generator.standard_normal((100, 1)) + 0.3 * generator.standard_normal((100, 300))
        outcome = cases(2 * values[:, 0], generator)
        sets = CBDASelector(random_state=0, **QUICK).fit(values, outcome).sets_
        false += sum(0 not in members for members in sets)
    assert false <= 1


def test_thinning_one_arm_shows_neither_in_its_zeros_nor_through_the_adjustment():
    """The first fifty features go with a sample's original depth."""
    generator, arm = np.random.default_rng(0), np.arange(200) % 2
    richness = generator.standard_normal((200, 1))
    levels = np.append(np.full(150, 5.0), np.full(50, -0.5)) + 0.6 * richness
    levels[:, :50] += 0.5 * richness
    means = np.exp(levels + 0.4 * generator.standard_normal((200, 200)))
    reads = generator.poisson(means / (1 + 2 * arm[:, None]))
    selector = CBDASelector(counts=True, random_state=0, **QUICK).fit(reads, arm)
    assert not selector.sets_ and np.count_nonzero(selector.q_values_alone_ < 0.1) <= 2


def test_one_abundant_feature_that_changes_does_not_make_all_the_others_associated():
    generator, arm = np.random.default_rng(0), np.arange(80) % 2
    means = 100 * np.exp(0.3 * generator.standard_normal((80, 100)))
    means[:, 0] *= 10 + 80 * arm
    depths = generator.lognormal(size=(80, 1)) / means.sum(axis=1, keepdims=True)
    reads = generator.poisson(1e5 * depths * means)
    found = CBDASelector(counts=True, random_state=0, **QUICK).fit(reads, arm).q_values_alone_
    assert found[0] < 0.01 and np.count_nonzero(found < 0.1) <= 3


def test_permutations_beside_a_covariate_keep_nothing_of_a_very_strong_feature():
    generator = np.random.default_rng(0)
    values, age = generator.standard_normal((6000, 3)), generator.standard_normal(6000)
    outcome = 3 * values[:, 0] + age + generator.standard_normal(6000)
    selector = CBDASelector(random_state=0, **QUICK).fit(values, outcome, covariates=age)
    assert selector.get_support(indices=True).tolist() == [0]

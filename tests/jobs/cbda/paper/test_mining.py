from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold.jobs.cbda.paper.design import Design
from fanfold.jobs.cbda.paper.mining import Cell, Tally, density, grid, mine
from fanfold.jobs.cbda.paper.nested import Curve
from fanfold.pipeline.stage import Results


def random_lists(generator, jobs, width, most):
    lists = np.argsort(generator.random((jobs, width)))[:, :most]
    return np.where(np.arange(most) < generator.integers(1, most + 1, size=(jobs, 1)), lists, -1)


def test_the_grid_is_the_papers_sixteen_combinations():
    assert [(cell.first(9000), cell.top(1000, 9000)) for cell in grid("mse")] == [
        (first, top) for first in (1000, 3000, 6000, 9000) for top in (100, 200, 500, 1000)
    ]


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_counts_match_a_plain_count_whatever_the_blocks_and_failed_jobs(seed, block):
    generator = np.random.default_rng(seed)
    features = random_lists(generator, 40, 9, 4)
    arrays = {
        "job": np.sort(generator.choice(45, 40, replace=False)),
        "features": features,
        "knockoff_picks": features == 2,
        **dict(zip(("mse", "accuracy", "weights"), generator.random((3, 40)), strict=True)),
    }
    blocks = [
        {name: array[start : start + block] for name, array in arrays.items()}
        for start in range(0, 40, block)
    ]
    design = Design("subsamples", 45, 0, (0.1, 0.5), (0.6, 0.8))
    strengths = np.eye(9)[[7]]
    mined = mine(design, Results({}, lambda _: iter(blocks)), 5, ["mse", "accuracy"], strengths)
    for measure, sign in (("mse", 1), ("accuracy", -1)):
        early = [place for place in range(40) if arrays["job"][place] < 15]
        best = sorted(early, key=lambda place: sign * arrays[measure][place])[:5]
        expected = [(features[best] == feature).sum() for feature in range(9)]
        assert mined.tallies[Cell(measure, 1 / 3)].counts.tolist() == expected
        assert density(np.array(expected)).sum() == pytest.approx(100)
    assert mined.picked.sum() == mined.drawn[2] == (features == 2).sum()
    assert mined.fold_tallies[0].counts[7] == min(5, mined.drawn[7])


def test_the_frequency_test_holds_its_level_when_top_jobs_are_the_large_ones():
    lists = random_lists(np.random.default_rng(0), 1500, 1000, 150)
    largest = np.argsort((lists < 0).sum(axis=1))[:300]
    assert 0.02 < np.mean(Tally.of(lists[largest], 1000).p_values <= 0.05) < 0.065


def test_ties_go_to_the_feature_of_the_better_job():
    assert Tally.of(np.array([[2, 1], [0, 1], [3, -1]]), 4).order.tolist() == [1, 2, 0, 3]


@pytest.mark.parametrize(
    ("rule", "size"), [("one-standard-error", 15), ("accuracy-gain", 7), ("f-test", 10)]
)
def test_stopping_rules(rule, size):
    curve = Curve(
        sizes=np.array([5, 7, 10, 15, 20]),
        mse=np.array([0.2, 0.15, 0.12, 0.118, 0.11]),
        standard_errors=np.array([0.02, 0.02, 0.009, 0.009, 0]),
        accuracy=np.array([0.7, 0.8, 0.804, 0.85, 0.86]),
        groups=200,
        beats_no_features=True,
    )
    assert curve.chosen_size(rule) == size
    assert replace(curve, beats_no_features=False).chosen_size("one-standard-error") == 5

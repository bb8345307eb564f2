import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fanfold.methods.small_areas.knockouts import OVERSHOOT, knock_out


def test_copies_the_real_gaps():
    observed = np.ones((20, 3, 10), dtype=bool)
    observed[:4, :2, :5] = False
    hidden = knock_out(observed, observed, 80, np.random.default_rng(0))
    assert hidden.sum() == hidden[4:, :2, :5].sum() == 80


def test_a_complete_panel_loses_runs_of_years_at_every_age():
    observed = np.ones((30, 3, 30), dtype=bool)
    hidden = knock_out(observed, observed, 400, np.random.default_rng(0))
    assert (hidden == hidden[:, :1]).all()
    runs = (np.diff(hidden[:, 0].astype(int), prepend=0) == 1).sum()
    assert hidden[:, 0].sum() / runs > 4


@given(st.integers(0, 1000), st.integers(1, 8), st.integers(1, 4), st.integers(1, 12))
def test_hides_about_the_number_asked_and_only_what_is_available(seed, places, strata, years):
    generator = np.random.default_rng(seed)
    observed = generator.random((places, strata, years)) < 0.8
    available = observed & (generator.random(observed.shape) < 0.85)
    count = round(0.15 * available.sum())
    hidden = knock_out(observed, available, count, generator)
    assert count <= hidden.sum() <= OVERSHOOT * count
    assert available[hidden].all()

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanfold.methods.small_areas.space_time import PRIOR_WEIGHT, smooth_residuals

REGION = np.array([0, 0, 0, 1, 1])
YEARS = np.array([1990.0, 1991, 1993, 1994])


def plain_smoother(residuals, precision, place, age, year):
    lambda_, zeta = (0.7, 0.9) if precision[place].any() else (2, 0.7)
    farthest = max(YEARS[year] - YEARS[0], YEARS[-1] - YEARS[year])
    by_time = (1 - (abs(YEARS - YEARS[year]) / (farthest + 1)) ** lambda_) ** 3
    weights = precision * np.exp(-abs(np.arange(3) - age))[:, None] * by_time
    own, near = np.arange(5) == place, REGION[place] == REGION
    tiers = [(own, zeta), (near & ~own, zeta * (1 - zeta)), (~near, (1 - zeta) ** 2)]
    means, shares = zip(
        *(
            ((weights * residuals)[members].sum() / (weights[members].sum() + PRIOR_WEIGHT), share)
            for members, share in tiers
            if precision[members].any()
        ),
        strict=True,
    )
    return np.average(means, weights=shares)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(0, 4))
def test_matches_the_formula_cell_by_cell(seed, without_data):
    generator = np.random.default_rng(seed)
    residuals = generator.normal(size=(5, 3, 4))
    precision = generator.uniform(0, 50, (5, 3, 4)) * (generator.random((5, 3, 4)) < 0.7)
    precision[without_data] = 0
    parents = [np.zeros(2, dtype=int), REGION]
    smoothed = smooth_residuals(residuals[:, None], precision[:, None], parents, YEARS)
    expected = [plain_smoother(residuals, precision, *cell) for cell in np.ndindex(5, 3, 4)]
    assert smoothed.ravel() == pytest.approx(expected)

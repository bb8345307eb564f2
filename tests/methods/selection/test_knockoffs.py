import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold.methods.selection.knockoffs import (
    equicorrelated_gaps,
    fixed_x_knockoffs,
    knockoff_q_values,
    lasso_statistics,
    model_x_knockoffs,
    semidefinite_gaps,
)


def autoregressive(rows, width, rho, generator):
    correlation = rho ** np.abs(np.subtract.outer(np.arange(width), np.arange(width)))
    return generator.standard_normal((rows, width)) @ np.linalg.cholesky(correlation).T


def test_gaps_agree_with_r(r_reference):
    for case in json.loads((r_reference / "knockoff_solve.json").read_text())["cases"]:
        correlation = np.array(case["Sigma"])
        gaps = semidefinite_gaps(correlation)
        assert equicorrelated_gaps(correlation) == pytest.approx(case["s_equi"], abs=1e-6)
        assert gaps.sum() == pytest.approx(sum(case["s_sdp"]), abs=1e-4)
        assert gaps == pytest.approx(case["s_sdp"], abs=1e-3)
        assert np.linalg.eigvalsh(2 * correlation - np.diag(gaps))[0] > 0


def test_thresholds_agree_with_r_but_never_keep_a_zero(r_reference):
    cases = json.loads((r_reference / "knockoff_threshold.json").read_text())["cases"]
    for case in cases.values():
        statistics = np.array(case["W"], dtype=float)
        for result in case["results"]:
            kept = knockoff_q_values(statistics, bool(result["offset"])) <= result["fdr"]
            expected = [index for index in result["selected_0based"] if statistics[index] > 0]
            assert np.flatnonzero(kept).tolist() == expected


@given(st.lists(st.integers(-5, 20), max_size=60), st.floats(0.01, 0.5))
def test_knockoff_plus_keeps_a_subset_and_never_just_a_few(statistics, fdr):
    statistics = np.array(statistics, dtype=float)
    strict, plain = (knockoff_q_values(statistics, plus) <= fdr for plus in (True, False))
    assert not (strict & ~plain).any()
    assert not strict.any() or strict.sum() >= 1 / fdr - 1e-9


@pytest.mark.parametrize("solver", ["equi", "sdp"])
def test_fixed_x_knockoffs_match_the_sample_correlations(solver):
    generator = np.random.default_rng(0)
    design = 5 + 3 * autoregressive(41, 20, 0.5, generator)
    joint = np.corrcoef(design.T, fixed_x_knockoffs(design, generator, solver).T)
    apart = ~np.eye(20, dtype=bool)
    assert joint[20:, 20:] == pytest.approx(joint[:20, :20], abs=1e-8)
    assert joint[:20, 20:][apart] == pytest.approx(joint[:20, :20][apart], abs=1e-8)
    assert np.diag(joint[:20, 20:]).mean() < 0.95


def test_fixed_x_knockoffs_refuse_too_few_rows():
    with pytest.raises(ValueError, match="over 40 rows"):
        fixed_x_knockoffs(np.eye(40, 20), np.random.default_rng(0), "equi")


@pytest.mark.parametrize("solver", ["equi", "sdp"])
def test_model_x_knockoffs_match_the_population_correlations(solver):
    generator = np.random.default_rng(0)
    design = autoregressive(20_000, 6, 0.6, generator)
    joint = np.corrcoef(design.T, model_x_knockoffs(design, generator, solver).T)
    apart = ~np.eye(6, dtype=bool)
    assert joint[6:, 6:] == pytest.approx(joint[:6, :6], abs=0.03)
    assert joint[:6, 6:][apart] == pytest.approx(joint[:6, :6][apart], abs=0.03)


@pytest.mark.parametrize("build", [fixed_x_knockoffs, model_x_knockoffs])
def test_knockoff_plus_holds_its_fdr_and_has_power(build):
    generator = np.random.default_rng(1)
    false, found = [], []
    for _ in range(80):
        design = autoregressive(160, 48, 0.4, generator)
        outcome = 0.5 * design[:, ::4].sum(axis=1) + generator.standard_normal(160)
        knockoffs = build(design, generator, "equi")
        statistics = lasso_statistics(design, knockoffs, outcome[None], generator)
        kept = knockoff_q_values(statistics) <= 0.2
        false.append((kept.sum() - kept[::4].sum()) / max(kept.sum(), 1))
        found.append(kept[::4].mean())
    assert np.mean(false) <= 0.2 + 2 * np.std(false) / np.sqrt(len(false))
    assert np.mean(found) > 0.7


@pytest.mark.parametrize("build", [fixed_x_knockoffs, model_x_knockoffs])
@pytest.mark.parametrize("solver", ["equi", "sdp"])
@pytest.mark.parametrize("columns", [[0], [0, 0, 1], [0, 3], [3]])
def test_single_copied_and_constant_columns_give_finite_statistics(build, solver, columns):
    generator = np.random.default_rng(0)
    design = np.column_stack([generator.standard_normal((30, 3)), np.full(30, 0.1)])[:, columns]
    knockoffs = build(design, generator, solver)
    statistics = lasso_statistics(design, knockoffs, np.tile(np.eye(3), 10), generator)
    assert np.isfinite(statistics).all()
    assert not statistics[np.equal(columns, 3)].any()

"""The knockoff filter: fixed-X (Barber and Candès 2015) and model-X (Candès et al. 2018).

A `design` is rows × columns with no missing value. Knockoffs come back on the design's own scale.
"""

from typing import Literal, TypeAlias

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fanfold.methods.common.arrays import Floats, Numbers

Solver: TypeAlias = Literal["equi", "sdp"]

_SINGULAR = 1e-8
_PENALTIES = np.geomspace(0.8, 0.05, 10)


def model_x_knockoffs(design: Floats, generator: np.random.Generator, solver: Solver) -> Floats:
    """Second-order knockoffs, from a Ledoit–Wolf estimate of the correlations.

    They are exact only for Gaussian columns whose correlations are estimated well.
    """
    from sklearn.covariance import ledoit_wolf_shrinkage

    standard, centre, spread = _standardised(design)
    shrinkage = ledoit_wolf_shrinkage(standard, assume_centered=True)
    correlation = (1 - shrinkage) * (standard.T @ standard) / len(design)
    np.fill_diagonal(correlation, 1)
    noise = generator.standard_normal(design.shape)
    return centre + spread * _knockoffs(standard, correlation, noise, solver)


def fixed_x_knockoffs(
    design: Floats, generator: np.random.Generator, solver: Solver, nuisance: Floats | None = None
) -> Floats:
    """Knockoffs that match the design's own sample correlations exactly.

    If the design is orthogonal to the columns of `nuisance`, so are they.
    """
    rows, width = design.shape
    nuisance = design[:, :0] if nuisance is None else nuisance
    if rows <= 2 * width + nuisance.shape[1]:
        raise ValueError(f"Fixed-X knockoffs of {width} columns need over {2 * width} rows.")
    standard, centre, spread = _standardised(design)
    correlation = standard.T @ standard / rows
    np.fill_diagonal(correlation, 1)
    spanning = np.column_stack(
        [np.ones(rows), nuisance, standard, generator.standard_normal(design.shape)]
    )
    noise = np.linalg.qr(spanning)[0][:, -width:] * np.sqrt(rows)
    return centre + spread * _knockoffs(standard, correlation, noise, solver)


def equicorrelated_gaps(correlation: Floats) -> Floats:
    """The vector s: one minus each column's correlation with its knockoff, the same for all."""
    return np.full(len(correlation), np.clip(2 * np.linalg.eigvalsh(correlation)[0], 0, 1))


def semidefinite_gaps(correlation: Floats) -> Floats:
    """The s of greatest sum with 0 ≤ s ≤ 1 and diag(s) ≤ 2Σ, by Newton steps on a log barrier."""
    gaps = equicorrelated_gaps(correlation) / 2
    if gaps[0] < _SINGULAR:
        return gaps
    for weight in 10.0 ** np.arange(8):
        for _ in range(100):
            inverse = np.linalg.inv(2 * correlation - np.diag(gaps))
            gradient = weight - np.diag(inverse) + 1 / gaps - 1 / (1 - gaps)
            hessian = inverse**2 + np.diag(1 / gaps**2 + 1 / (1 - gaps) ** 2)
            step = cho_solve(cho_factor(hessian), gradient)
            decrement = np.sqrt(step @ gradient)
            # The barrier is self-concordant, so this damping cannot leave the feasible set.
            gaps = gaps + step / (1 + decrement)
            if decrement < 0.1:
                break
    return gaps


def lasso_statistics(
    design: Floats,
    knockoffs: Floats,
    targets: Floats,
    generator: np.random.Generator,
) -> Floats:
    """Each column's absolute lasso coefficient minus its knockoff's, summed over the `targets`.

    The lasso is least squares and its penalty is chosen by generalised cross-validation, so it sees
    the data only through inner products, as fixed-X knockoffs require.
    """
    width = design.shape[1]
    # Coordinate descent favours whichever of two similar columns comes first.
    order = generator.permutation(2 * width)
    both = np.asfortranarray(_standardised(np.hstack([design, knockoffs])[:, order])[0])
    gram = both.T @ both if 2 * width < 4 * len(both) else False
    sizes = np.empty(2 * width)
    sizes[order] = sum(np.abs(_lasso(both, gram, target - target.mean())) for target in targets)
    return sizes[:width] - sizes[width:]


def knockoff_q_values(statistics: Numbers, plus: bool = True) -> Floats:
    """The lowest level at which the filter keeps each column. Only knockoff+ controls the FDR."""
    ordered = np.sort(statistics)
    below = np.searchsorted(ordered, -ordered, side="right")
    above = len(ordered) - np.searchsorted(ordered, ordered, side="left")
    # Zero is no threshold: it would select features with no evidence at all.
    rates = np.where(ordered > 0, np.minimum((plus + below) / above, 1), 1)
    return np.minimum.accumulate(rates)[np.searchsorted(ordered, statistics)]


def _knockoffs(standard: Floats, correlation: Floats, noise: Floats, solver: Solver) -> Floats:
    """X (I − Σ⁻¹S) + noise × C, where CᵀC = 2S − SΣ⁻¹S."""
    gaps = equicorrelated_gaps(correlation) if solver == "equi" else semidefinite_gaps(correlation)
    if gaps.max() < _SINGULAR:
        return standard
    # At the very limit, columns and knockoffs are collinear and C has no Cholesky factor.
    gaps = 0.999 * gaps
    pull = cho_solve(cho_factor(correlation), np.diag(gaps))
    factor = np.linalg.cholesky(2 * np.diag(gaps) - gaps[:, None] * pull)
    return standard - standard @ pull + noise @ factor.T


def _lasso(design: Floats, gram: Floats | bool, target: Floats) -> Floats:
    from sklearn.linear_model import lasso_path

    products = design.T @ target
    if not products.any():
        return np.zeros(design.shape[1])
    penalties = _PENALTIES * np.abs(products).max() / len(target)
    path = lasso_path(
        design, target, alphas=penalties, precompute=gram, Xy=products, tol=1e-3, check_input=False
    )[1]
    residual = ((target[:, None] - design @ path) ** 2).sum(axis=0)
    freedom = np.maximum(len(target) - 1 - np.count_nonzero(path, axis=0), 1e-3)
    return path[:, np.argmin(residual / freedom**2)]


def _standardised(design: Floats) -> tuple[Floats, Floats, Floats]:
    """Columns of mean 0 and variance 1, and their means and spreads. A constant one becomes 0."""
    design = design.astype(np.float64, copy=False)
    centre, spread = design.mean(axis=0), design.std(axis=0)
    spread[np.ptp(design, axis=0) == 0] = 0
    return (design - centre) / np.where(spread > 0, spread, np.inf), centre, spread

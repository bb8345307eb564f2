"""A linear mixed model with nested random intercepts, fitted by REML.

The rows are read once, into sums per location. Each step of the optimiser then absorbs one tier
after another in closed form, at a cost that does not depend on the number of rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.small_areas.hierarchy import Parents, sum_by, sum_to_parents


@dataclass(frozen=True)
class MixedDesign:
    """A fixed intercept per stratum, a slope per covariate, and each row's place in the tiers."""

    stratum: Ints
    strata: int
    covariates: Floats
    location: Ints
    parents: Parents


@dataclass(frozen=True)
class MixedFit:
    coefficients: Floats
    """The strata's intercepts, then the covariates' slopes."""
    covariance: Floats
    tier_variances: Floats
    residual_variance: float
    """Of a row with weight 1."""
    location_effects: Floats
    """Each location's random intercept plus those of the units that hold it."""

    def predict(self, design: MixedDesign) -> Floats:
        slopes = design.covariates @ self.coefficients[design.strata :]
        return self.coefficients[design.stratum] + slopes + self.location_effects[design.location]


@dataclass(frozen=True)
class _Sums:
    """Weighted sums of the columns [strata, covariates, response]."""

    products: Floats
    by_location: Floats
    location_weights: Floats


def fit_mixed_model(
    design: MixedDesign,
    response: Floats,
    weights: Floats,
    ridge: float = 0.0,
    start: MixedFit | None = None,
) -> MixedFit:
    """A row's residual variance is inverse to its weight. `ridge` penalises the fixed effects."""
    sums = _weighted_sums(design, response, weights, ridge)
    fixed = len(sums.products) - 1
    freedom = max(int(np.count_nonzero(weights)) - fixed, 1)

    def restricted_deviance(log_ratios: Floats) -> float:
        products, log_determinant, _ = _absorb(sums, design.parents, np.exp(log_ratios))
        pivots = 2 * np.log(np.diag(np.linalg.cholesky(products)))
        return log_determinant + pivots[:-1].sum() + freedom * pivots[-1]

    tiers = len(design.parents)
    guess = np.full(tiers, 1 / weights.mean())
    if start is not None:
        guess = start.tier_variances / start.residual_variance
    widest = np.log(1e8 / sums.location_weights.max())
    best = minimize(
        restricted_deviance,
        np.log(guess),
        method="L-BFGS-B",
        bounds=[(widest - 28, widest)] * tiers,
        options={"eps": 1e-5, "gtol": 1e-3, "ftol": 1e-11},
    )
    return _solve(sums, design.parents, np.exp(best.x), freedom)


def _weighted_sums(design: MixedDesign, response: Floats, weights: Floats, ridge: float) -> _Sums:
    strata, locations = design.strata, len(design.parents[-1])
    columns = np.column_stack([design.covariates, response])
    weighted = columns * weights[:, None]
    crossed = np.bincount(design.location * strata + design.stratum, weights, locations * strata)
    crossed = crossed.reshape(locations, strata)
    by_stratum = sum_by(design.stratum, weighted, strata)
    products = np.block(
        [[np.diag(crossed.sum(axis=0)), by_stratum], [by_stratum.T, columns.T @ weighted]]
    )
    products += np.diag([ridge] * (len(products) - 1) + [0.0])
    # A response that the model fits exactly would leave the matrix singular.
    products[-1, -1] += 1e-10 * (products[-1, -1] + 1)
    by_location = np.hstack([crossed, sum_by(design.location, weighted, locations)])
    return _Sums(products, by_location, crossed.sum(axis=1))


def _absorb(
    sums: _Sums, parents: Parents, ratios: Floats
) -> tuple[Floats, float, list[tuple[Floats, Floats]]]:
    """Integrates the random intercepts out (Sherman–Morrison), narrowest tier first."""
    products, log_determinant = sums.products.copy(), 0.0
    totals, weights = sums.by_location, sums.location_weights
    tiers = []
    for tier in reversed(range(len(parents))):
        kept = 1 / (1 + ratios[tier] * weights)
        passed = totals * kept[:, None]
        products -= ratios[tier] * totals.T @ passed
        log_determinant -= np.log(kept).sum()
        tiers.append((passed, kept))
        if tier:
            totals = sum_to_parents(parents, tier, passed)
            weights = sum_to_parents(parents, tier, weights * kept)
    return products, log_determinant, tiers[::-1]


def _solve(sums: _Sums, parents: Parents, ratios: Floats, freedom: int) -> MixedFit:
    products, _, tiers = _absorb(sums, parents, ratios)
    inverse = np.linalg.inv(products[:-1, :-1])
    coefficients = inverse @ products[:-1, -1]
    contrast = np.append(-coefficients, 1.0)
    residual_variance = float(contrast @ products @ contrast / freedom)
    effects = np.zeros(1)
    for parent, ratio, (passed, kept) in zip(parents, ratios, tiers, strict=True):
        effects = kept * effects[parent] + ratio * passed @ contrast
    return MixedFit(
        coefficients,
        residual_variance * inverse,
        residual_variance * ratios,
        residual_variance,
        effects,
    )

"""Feature selection problems whose true features are known."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Problem:
    values: np.ndarray
    outcome: np.ndarray
    """Class codes, numbers, or scikit-survival's structured array."""
    classes: int
    true_features: np.ndarray
    covariates: np.ndarray | None = None
    batch: np.ndarray | None = None
    counts: bool = False


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def cases(generator, log_odds):
    return (generator.logistic(size=len(log_odds)) < log_odds).astype(int)


def censored(times, follow_up):
    return np.rec.fromarrays([times <= follow_up, np.minimum(times, follow_up)], names="event,time")


def autoregressive(generator, rows, width, correlation):
    values = generator.standard_normal((rows, width))
    for column in range(1, width):
        values[:, column] *= np.sqrt(1 - correlation**2)
        values[:, column] += correlation * values[:, column - 1]
    return values


@cache
def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv.gz", index_col=0)


@cache
def matrix(folder, *names):
    """The complete numeric columns of a study, without constants or exact copies."""
    joined = pd.concat([table(folder, name) for name in names], axis=1, join="inner")
    joined = joined.select_dtypes("number").dropna(axis=1)
    joined = joined.drop(columns=joined.filter(regex="^(y|y2|time|event|age|AD|clin_.*)$"))
    return joined.loc[:, (joined.nunique() > 1) & ~joined.T.duplicated()].to_numpy(float)


def linear(generator, rows, true, effect, correlation=0):
    """900 normal features, neighbours correlated, of which `true` add `effect` to the log odds."""
    values = autoregressive(generator, rows, 900, correlation)
    chosen = generator.choice(900, true, replace=False)
    return Problem(values, cases(generator, effect * values[:, chosen].sum(axis=1)), 2, chosen)


def nonlinear(generator):
    """Three lines, two squares, a V, two waves, and a pair that acts only as a product."""
    values = generator.standard_normal((500, 500))
    chosen = generator.choice(500, 10, replace=False)
    x = values[:, chosen].T
    terms = [*x[:3], *x[3:5] ** 2, abs(x[5]), np.sin(2 * x[6]), np.cos(3 * x[7]), x[8] * x[9]]
    log_odds = 1.5 * standardised(np.transpose(terms)).sum(axis=1)
    return Problem(values, cases(generator, log_odds), 2, chosen)


def planted(generator, folder, files, true, classes, strength=2, curved=0):
    """Real features as measured. The signal of `true` of them is `strength` times the noise.

    The first `curved` of those act as a U or a V in their ranks.
    """
    values = matrix(folder, *files)
    chosen = generator.choice(values.shape[1], true, replace=False)
    terms = values[:, chosen]
    for place in range(curved):
        ranks = standardised(pd.Series(terms[:, place]).rank().to_numpy())
        terms[:, place] = abs(ranks) ** (2 - place % 2)
    signal = standardised(standardised(terms) @ generator.choice([-1, 1], true))
    trait = strength * signal + generator.standard_normal(len(values))
    outcome = (trait > np.median(trait)).astype(int) if classes else trait
    return Problem(values, outcome, classes, chosen)


def modules(generator, classes, size=15, effect=2.0):
    """120 rows × 1,500 genes in modules correlated at 0.88. Three modules hold a true gene."""
    count = 1500 // size
    shared = np.repeat(generator.standard_normal((120, count)), size, axis=1)
    values = np.sqrt(0.88) * shared + np.sqrt(0.12) * generator.standard_normal(shared.shape)
    chosen = size * generator.choice(count, 3, replace=False) + generator.integers(size, size=3)
    signal = effect * values[:, chosen].sum(axis=1)
    outcome = cases(generator, signal) if classes else signal + generator.standard_normal(120)
    return Problem(values, outcome, classes, chosen)


def survival(generator, censoring, proportional):
    """300 × 900 with six true features: Weibull hazards, or log-normal times."""
    values = autoregressive(generator, 300, 900, 0.3)
    chosen = generator.choice(900, 6, replace=False)
    risk = 0.6 * values[:, chosen] @ generator.choice([-1, 1], 6)
    noise = np.log(generator.exponential(size=300)) if proportional else generator.normal(size=300)
    times, follow_up = np.exp((noise - risk) / 1.5), generator.uniform(size=300)
    follow_up *= np.quantile(times / follow_up, 1 - censoring)
    return Problem(values, censored(times, follow_up), 0, chosen)


def confounded(generator, folder, by, true):
    """Real matrices, and classes made from the site, the depth or a curve in age, with markers."""
    nuisance = {}
    if by == "depth":
        deep = matrix(folder, "rnaseq_montpick")
        deep = deep[:, (deep > 0).mean(axis=0) > 0.5]
        deep = deep[:, generator.choice(deep.shape[1], 1000, replace=False)]
        thinned = generator.random(len(deep)) < 0.5
        shares = np.where(thinned, 1 / 3, 1)[:, None]
        values = generator.binomial(deep.astype(int), shares).astype(float)
        measured = np.log(deep / deep.sum(axis=1, keepdims=True) + 1e-5)
        log_odds, nuisance["counts"] = 3.0 * thinned - 1.5, True
        eligible = np.flatnonzero(np.median(deep, axis=0) > 50)
    else:
        values = np.log(np.maximum(matrix(folder, "csf_bader"), 1))
        values = measured = values[:, (values > 0).all(axis=0)]
        eligible = np.arange(values.shape[1])
    if by == "site":
        nuisance["batch"] = table(folder, "csf_bader")["site"].factorize()[0]
        log_odds = generator.permutation([-2, -1, 1, 2.0])[nuisance["batch"]]
    if by == "age":
        age = generator.uniform(40, 90, len(values))
        curve = standardised(np.cos((age - 40) / 9))
        tracking = generator.normal(size=values.shape[1]) * (generator.random(len(eligible)) < 0.3)
        values = measured = standardised(values) + np.outer(curve, tracking)
        log_odds, nuisance["covariates"] = 2 * curve, age[:, None]
    chosen = generator.choice(eligible, true, replace=False)
    log_odds = log_odds + 2 * standardised(measured[:, chosen]) @ generator.choice([-1, 1], true)
    return Problem(values, cases(generator, log_odds), 2, chosen, **nuisance)


def suites(folder):
    """For each suite, its problems by name. A problem is made from a random generator."""
    real = partial(planted, folder=folder)
    curves = partial(real, true=4, classes=0, curved=2)
    return {
        "features": {
            "linear 300": partial(linear, rows=300, true=10, effect=10),
            "linear 150": partial(linear, rows=150, true=10, effect=10),
            "correlated": partial(linear, rows=300, true=10, effect=10, correlation=0.7),
            "nonlinear": nonlinear,
            "three true": partial(linear, rows=300, true=3, effect=1),
            "none true": partial(linear, rows=300, true=0, effect=0),
            "BRCA": partial(real, files=["brca_mrna", "brca_mirna"], true=6, classes=2),
            "SSI": partial(real, files=["ssi_proteomics"], true=5, classes=0),
            "colon": partial(real, files=["colon_alon"], true=3, classes=0),
        },
        "sets": {
            "modules, classes": partial(modules, classes=2),
            "modules, a measure": partial(modules, classes=0, effect=0.6),
            "modules of 500": partial(modules, classes=0, size=500, effect=0.8),
            "genotypes": partial(real, files=["n3finemapping"], true=3, classes=0, strength=0.5),
            "BRCA, curved": partial(curves, files=["brca_mrna", "brca_mirna"]),
            "SRBCT, curved": partial(curves, files=["srbct_khan"]),
            "Sørlie, curved": partial(curves, files=["sorlie"]),
        },
        "survival": {
            f"{name}, {share:.0%} censored": partial(
                survival, censoring=share, proportional=name == "proportional"
            )
            for name in ("proportional", "log-normal")
            for share in (0.3, 0.55, 0.8)
        },
        "confounding": {
            by: partial(confounded, folder=folder, by=by, true=4) for by in ("site", "depth", "age")
        },
    }

"""Feature selectors at a nominal FDR of 0.1. Each returns its discoveries, as lists of columns."""

import subprocess
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from selection_problems import standardised
from sklearn.linear_model import LassoCV
from sklearn.preprocessing import SplineTransformer

FDR = 0.1


@lru_cache(maxsize=1)
def fitted_selector(problem, seed):
    from fanfold import CBDASelector

    selector = CBDASelector(FDR, counts=problem.counts, random_state=seed)
    return selector.fit(
        problem.values, problem.outcome, covariates=problem.covariates, batch=problem.batch
    )


def adaptive(problem, seed):
    """Only the features that are `selected`, so a near-copy of a true feature counts as false."""
    return fitted_selector(problem, seed).get_support(indices=True)[:, None]


def adaptive_sets(problem, seed):
    return fitted_selector(problem, seed).sets_


def susie(problem, seed):
    """susieR with its defaults. `Rscript` must be on the path."""
    with NamedTemporaryFile() as file:
        np.vstack([problem.outcome, problem.values.T]).astype(float).tofile(file.name)
        command = ["Rscript", Path(__file__).with_name("susie_sets.R"), file.name]
        printed = subprocess.check_output([*command, str(len(problem.values))], text=True)
    return [list(map(int, line.split())) for line in printed.splitlines()]


def stability_paths(problem, seed):
    """Integrated path stability selection with boosting, the `ipss` package's default."""
    from ipss import ipss

    np.random.seed(seed)  # noqa: NPY002 (ipss draws from the global generator)
    q_values = ipss(*_residualised(problem), n_jobs=1)["q_values"]
    return [[column] for column, q_value in q_values.items() if q_value <= FDR]


def _residualised(problem):
    """Features and outcome less a fit to the nuisances. Survival becomes martingale residuals."""
    values, outcome, nuisances = problem.values, problem.outcome, []
    if outcome.dtype.names:
        at_risk = (outcome.time >= outcome.time[:, None]).sum(axis=1)
        passed = outcome.time <= outcome.time[:, None]
        outcome = outcome.event - passed @ (outcome.event / at_risk)
    if problem.counts:
        totals = values.sum(axis=1, keepdims=True)
        values = np.log(1e6 * values / totals + 1)
        nuisances.append(SplineTransformer().fit_transform(np.log(totals)))
    if problem.covariates is not None:
        nuisances.append(SplineTransformer().fit_transform(problem.covariates))
    if problem.batch is not None:
        nuisances.append(problem.batch[:, None] == np.unique(problem.batch))
    if not nuisances:
        return values, outcome
    design, both = np.hstack(nuisances).astype(float), np.column_stack([outcome, values])
    both = both - design @ np.linalg.lstsq(design, both, rcond=None)[0]
    return both[:, 1:], both[:, 0]


def lasso(problem, seed):
    """Least squares at the penalty of lowest five-fold error. It has no FDR to set."""
    fit = LassoCV(alphas=30, eps=0.03, cv=5, tol=1e-3, max_iter=5000, random_state=seed)
    return np.argwhere(fit.fit(standardised(problem.values), problem.outcome).coef_)

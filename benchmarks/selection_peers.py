"""Feature selectors, each returning the columns that it selects at a nominal FDR of 0.1."""

import numpy as np
from selection_problems import Problem, standardised
from sklearn.linear_model import LassoCV

from fanfold import CBDASelector
from fanfold.jobs.cbda.campaign import plan
from fanfold.jobs.cbda.paper.protocol import rank_features
from fanfold.jobs.cbda.paper.split import split_study
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.arrays import Ints
from fanfold.methods.selection.knockoffs import (
    knockoff_q_values,
    lasso_statistics,
    model_x_knockoffs,
)
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays

FDR = 0.1


def adaptive(problem: Problem, seed: int) -> Ints:
    selector = CBDASelector(FDR, random_state=seed).fit(problem.values, problem.outcome)
    return selector.get_support(indices=True)


def stability_paths(problem: Problem, seed: int) -> Ints:
    """Integrated path stability selection with boosting, the `ipss` package's default."""
    from ipss import ipss

    np.random.seed(seed)  # noqa: NPY002 (ipss draws from the global generator)
    q_values = ipss(problem.values, problem.outcome, n_jobs=1)["q_values"]
    return np.array([column for column, q_value in q_values.items() if q_value <= FDR], int)


def lasso(problem: Problem, seed: int) -> Ints:
    """Least squares at the penalty of lowest five-fold error. It has no FDR to set."""
    fit = LassoCV(alphas=30, eps=0.03, cv=5, tol=1e-3, max_iter=5000, random_state=seed)
    return np.flatnonzero(fit.fit(standardised(problem.values), problem.outcome).coef_)


def knockoff_filter(problem: Problem, seed: int) -> Ints:
    """Second-order model-X knockoffs, lasso coefficients, and the knockoff+ threshold."""
    generator = np.random.default_rng([seed, 1])
    knockoffs = model_x_knockoffs(problem.values, generator, "equi")
    statistics = lasso_statistics(
        problem.values, knockoffs, problem.outcome, problem.classes, generator
    )
    return np.flatnonzero(knockoff_q_values(statistics) <= FDR)


def paper_protocol(problem: Problem, seed: int, jobs: int) -> Ints:
    """With ridge as its only learner. Its answer is a ranking, so it is told how many to take."""
    study = study_from_arrays(problem.values, problem.outcome, problem.classes)
    asked = Settings(protocol="paper", jobs=jobs, learners=("logistic",), knockoff_method="none")
    settings, run = plan(study, asked).settings, MemoryRun(seed)
    assert isinstance(settings, Settings)
    training, _ = split_study(study, settings.test_share, run.generator("split"))
    return rank_features(training, settings, run).tally.order[: len(problem.true_features)]

"""The keys of `[cbda]` that only the paper's protocol reads."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from fanfold.jobs.cbda.paper.experiments import Experiment, listed_experiments
from fanfold.methods.learners.options import QUICK
from fanfold.pipeline.settings import Amendable, Table


class PaperSettings(Table):
    experiments: Annotated[tuple[Experiment, ...], BeforeValidator(listed_experiments)] = ()
    """Several experiments in one campaign: a list of tables; one table of lists, which stands for
    every combination; or the path of an argument file in the authors' format. Paper protocol."""
    test_share: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    """The share of rows kept back for the one look at the final model. Paper protocol."""
    score_on: Literal["undrawn", "fixed"] = "undrawn"
    """The rows that score a job: the training rows that it did not draw, or one fixed fifth of the
    training rows that no job draws. The fixed set finds fewer true features. Paper protocol."""
    rank_by: Annotated[Literal["mse", "accuracy"], Amendable.FREELY] = "mse"
    """The measure whose top jobs rank the features. Both are tabulated. Paper protocol."""
    stopping_rule: Annotated[
        Literal["one-standard-error", "accuracy-gain", "f-test"], Amendable.FREELY
    ] = "one-standard-error"
    """Which nested model becomes the final one: the smallest within a standard error of the best,
    the last to raise accuracy by over half a percentage point, or the last to lower the squared
    error by an F test at 5%. Paper protocol."""
    balance: bool = True
    """Top up the smaller classes by SMOTE when they are unbalanced. Paper protocol."""
    job_folds: Annotated[int, Field(ge=2)] = QUICK.folds
    """Folds that weight the learners in each job. Paper protocol."""
    job_trees: Annotated[int, Field(ge=1)] = QUICK.trees
    """Trees of the random forest in each fold of a job. Paper protocol."""
    job_boosting_rounds: Annotated[int, Field(ge=1)] = QUICK.rounds
    """Rounds of xgboost in each fold of a job. Paper protocol."""
    knockoff_method: Literal["model-x", "fixed-x", "none"] = "model-x"
    """The knockoffs built in each job. Fixed-X needs over twice as many cases as features in a job;
    a job with fewer uses model-X. Paper protocol."""
    knockoff_solver: Literal["equi", "sdp"] = "equi"
    """How knockoffs are made to differ from their features. `sdp` is slower, and has more power
    when a few features are strongly correlated. Paper protocol."""
    knockoff_fdr: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The level of the knockoff filter in each job. Paper protocol."""
    knockoff_plus: bool = False
    """Use the knockoff+ threshold in each job. It picks nothing unless it can pick
    1 / `knockoff_fdr` features from the one subsample. Paper protocol."""
    true_features: Annotated[tuple[str, ...], Amendable.FREELY] = ()
    """For simulated data, the features known to matter. Convergence then counts how many of them
    are found. They have no effect on the ranking. Paper protocol."""

"""Adaptive CBDA as a scikit-learn feature selector."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from fanfold.estimators.base import ClientEstimator, TableEstimator, read_groups, read_outcome
from fanfold.estimators.predictor import AdjustedEstimator, Columns
from fanfold.estimators.survival import is_survival, read_survival
from fanfold.jobs.cbda.adaptive.alone import p_values_alone
from fanfold.jobs.cbda.adaptive.defaults import resolved
from fanfold.jobs.cbda.adaptive.selection import select
from fanfold.jobs.cbda.association import benjamini_hochberg
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.common.arrays import Ints, Mask, Numbers
from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes import Continuous, Outcome, class_outcome
from fanfold.methods.selection.null_model import null_model
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.types.outcome import are_classes

_FEWEST_GROUPS = 4


class CBDASelector(SelectorMixin, AdjustedEstimator, ClientEstimator):
    """Selects the features that the outcome needs, at a chosen false discovery rate.

    Rounds of subsamples screen the features and their pairs, after Marino et al. [1]_. The
    finalists enter one spike-and-slab regression, in which each may act as a line, a curve or a
    product. Where correlated features cannot be told apart, the discovery is a set of which at
    least one member matters [2]_. The outcome may be classes, a number or a time to event, and
    `X` may hold text and blanks.

    Parameters
    ----------
    fdr : float, default=0.1
        Features and sets with a q-value up to this are discoveries.
    keep : {"discoveries", "sets", "panel"}, default="discoveries"
        What `transform` keeps: the features discovered on their own or with near-copies, of which
        there may be none; those and the best member of each wider set; or the panel that a
        campaign's final model would use, which is never empty.
    jobs : int, optional
        How many subsample jobs screen the features. By default, those of four rounds.
    top : int, optional
        The most features in the panel. By default 30.
    feature_range : pair of float, optional
        The least and greatest share of the features that a job tries.
    case_range : pair of float, optional
        The least and greatest share of the rows in each of a job's bags. By default 0.75.
    error_control : {"posterior", "knockoffs"}, default="posterior"
        "posterior" estimates the false discovery rate from the joint model, checked by
        permutation. "knockoffs" applies the knockoff+ filter [3]_, which finds at least 1 / `fdr`
        features or none, and no wider sets.
    finalists : int, default=250
        How many features enter the joint model. No more than this can be discovered.
    copy_correlation : float, default=0.95
        Features whose normal scores correlate at least this strongly are near-copies, and are
        selected together unless the data tell them apart.
    permutations : int, default=100
        Permutations of the outcome that check the q-values.
    covariates : list or slice, optional
        The names or positions of columns of `X` that are known predictors. A discovery must add
        to them. They are never discoveries themselves, and only ``keep="panel"`` passes them on.
    counts : bool, list or slice, default=False
        The columns that are sequencing counts or relative abundances, or True for every feature.
        They are normalised within each row, and its depth is adjusted for.
    outcome_type : {"auto", "classes", "continuous"}, default="auto"
        By default, text and up to ten whole numbers are classes. A structured `y` is always a
        time to event.
    random_state : int, RandomState or None, default=None
        A whole number acts as a campaign's `seed`.
    client : distributed.Client, optional
        Where the jobs run. Without one, in this process.

    Attributes
    ----------
    support_ : ndarray of bool, shape (n_features,)
        The features that `transform` keeps.
    q_values_ : ndarray, shape (n_features,)
        The lowest false discovery rate at which a feature is a discovery, on its own or with its
        near-copies.
    scores_ : ndarray, shape (n_features,)
        The probability that the outcome needs a feature, or one of its near-copies.
    sets_ : list of ndarray
        The columns of each discovery, the most probable first. Sets of one are included.
    set_q_values_ : ndarray, shape (n_sets,)
        The q-value of each of `sets_`.
    q_values_alone_ : ndarray, shape (n_features,)
        For association with the outcome, given covariates, batch and depth but no other feature.
    ranking_ : ndarray, shape (n_features,)
        1 for the best feature. Discoveries come first, and the others by their association.
    groups_ : ndarray, shape (n_features,)
        The column that represents each feature's group of near-copies.

    References
    ----------
    .. [1] Marino et al. (2018). Controlled feature selection and compressive big data analytics:
       applications to biomedical and health studies. PLoS ONE.
    .. [2] Wang, Sarkar, Carbonetto and Stephens (2020). A simple new approach to variable selection
       in regression, with application to genetic fine mapping. JRSS B.
    .. [3] Barber and Candès (2015). Controlling the false discovery rate via knockoffs. Annals of
       Statistics.

    Examples
    --------
    Column 0 matters, and column 1 only follows age.

    >>> import numpy as np
    >>> from fanfold import CBDASelector
    >>> generator = np.random.default_rng(0)
    >>> X, age = generator.normal(size=(150, 20)), generator.uniform(40, 80, 150)
    >>> X[:, 1] += age / 5
    >>> y = X[:, 0] + age / 10 + generator.normal(size=150)
    >>> CBDASelector(random_state=0).fit(X, y, covariates=age).get_support(indices=True)
    array([0])
    """

    def __init__(
        self,
        fdr: float = 0.1,
        *,
        keep: Literal["discoveries", "sets", "panel"] = "discoveries",
        jobs: int | None = None,
        top: int | None = None,
        feature_range: tuple[float, float] | None = None,
        case_range: tuple[float, float] | None = None,
        error_control: Literal["posterior", "knockoffs"] = "posterior",
        finalists: int = 250,
        copy_correlation: float = 0.95,
        permutations: int = 100,
        covariates: Columns | None = None,
        counts: Columns | bool = False,
        outcome_type: Literal["auto", "classes", "continuous"] = "auto",
        random_state: Any = None,
        client: Any = None,
    ) -> None:
        self.fdr = fdr
        self.keep = keep
        self.jobs = jobs
        self.top = top
        self.feature_range = feature_range
        self.case_range = case_range
        self.error_control = error_control
        self.finalists = finalists
        self.copy_correlation = copy_correlation
        self.permutations = permutations
        self.covariates = covariates
        self.counts = counts
        self.outcome_type = outcome_type
        self.random_state = random_state
        self.client = client

    def fit(
        self, X: Any, y: Any, groups: Any = None, covariates: Any = None, batch: Any = None
    ) -> Self:
        """Runs the selection.

        Parameters
        ----------
        X : array or DataFrame, shape (n_rows, n_features)
        y : array, shape (n_rows,)
            Classes, numbers, or a structured array of (event, time) as in scikit-survival. An
            event of 2 is a competing one, and selection is then on the cause-specific hazard.
        groups : array, shape (n_rows,), optional
            The subject or matched set of each row. Rows of one group are treated as dependent.
        covariates : array or DataFrame, shape (n_rows,) or (n_rows, n_covariates), optional
            Known predictors that are not among the columns of `X`. They may act through curves.
        batch : array, shape (n_rows,), optional
            The site, plate or run. Rows are compared only within a batch.
        """
        if self.keep not in ("discoveries", "sets", "panel"):
            raise ValueError('Set keep to "discoveries", "sets" or "panel".')
        given = self.get_params(deep=False)
        settings = Settings(**{key: given[key] for key in given if key in Settings.model_fields})
        rows, columns = self._sorted_rows(X, y, groups, batch)
        rows = rows if covariates is None else _with_covariates(rows, covariates)
        if rows.adjusted and not len(null_model(rows).residuals):
            raise ValueError(
                "The batch, the covariates or the depth account for all of y, so no feature can be "
                "told from them. Give fewer covariates, or batches within which y varies."
            )
        settings = resolved(rows, settings)
        assert settings.top

        run = MemoryRun(self._seed(), self.client)
        [found], p_values = select(run, [rows], settings), p_values_alone(run, rows)

        def by_column(of_features: Numbers, of_covariates: Numbers | float) -> Numbers:
            whole = np.empty(self.n_features_in_, dtype=of_features.dtype)
            whole[columns], whole[self._known] = of_features, of_covariates
            return whole

        self.q_values_ = by_column(found.q_values, 1)
        self.scores_ = by_column(found.probabilities, 0)
        self.sets_ = [columns[signal.members] for signal in found.signals]
        self.set_q_values_ = np.array([signal.q_value for signal in found.signals])
        self.q_values_alone_ = by_column(benjamini_hochberg(p_values), 1)
        self.ranking_ = by_column(np.argsort(found.ranking(p_values)), len(columns)) + 1
        self.groups_ = by_column(columns[found.representatives], self._known)
        self.support_ = self.q_values_ <= self.fdr
        if self.keep == "sets":
            self.support_[columns[found.discoveries]] = True
        elif self.keep == "panel":
            self.support_ = by_column(np.isin(range(rows.width), found.panel(settings.top)), True)
        return self

    def transform(self, X: Any) -> Any:
        """The selected columns. A DataFrame stays one, since it may hold text."""
        check_is_fitted(self, "support_")
        if not isinstance(X, pd.DataFrame):
            return super().transform(X)
        self._read(X, reset=False)
        return X.loc[:, self.support_]

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "support_")
        return self.support_

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _sorted_rows(self, X: Any, y: Any, groups: Any, batch: Any) -> tuple[Rows, Ints]:
        """The features in the order of their names, as in a campaign, and the column of each."""
        values = self._read(X, reset=True)
        if (count := read_groups(groups, len(values)).max() + 1) < _FEWEST_GROUPS:
            raise ValueError(
                f"Found {count} sample(s) or group(s). Selection needs {_FEWEST_GROUPS}."
            )
        outcome = read_survival(y) if is_survival(y) else self._outcome(read_outcome(y))
        rows = self._rows(X, values, outcome, groups, batch)
        names = getattr(self, "feature_names_in_", np.arange(values.shape[1]))
        order = np.argsort(names[self._features], kind="stable")
        return rows.only(order), self._features[order]

    def _outcome(self, y: Numbers) -> Outcome:
        if self.outcome_type not in ("auto", "classes", "continuous"):
            raise ValueError('Set outcome_type to "auto", "classes" or "continuous".')
        series = pd.Series(y).infer_objects()
        codes, classes = series.factorize(sort=True)
        if len(classes) < 2:
            raise ValueError("y has one class or value only, so there is nothing to explain.")
        measured = pd.api.types.is_numeric_dtype(series) and not are_classes(series.to_numpy(float))
        if self.outcome_type == "continuous" or (self.outcome_type == "auto" and measured):
            return Continuous(series.to_numpy(float))
        return class_outcome(codes, len(classes))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        assert tags.transformer_tags
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _with_covariates(rows: Rows, covariates: Any) -> Rows:
    reader, frame = TableEstimator(), pd.DataFrame(covariates).rename(columns=str)
    if len(frame) != len(rows):
        raise ValueError(f"covariates has {len(frame)} rows. Give one for each of {len(rows)}.")
    values = np.hstack([rows.covariates, reader._read(frame, reset=True)])
    levels = np.append(rows.covariate_levels, reader.levels_)
    return replace(rows, covariates=values, covariate_levels=levels)

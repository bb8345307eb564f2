"""Adaptive CBDA as a scikit-learn feature selector."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from fanfold.estimators.base import ClientEstimator, read_groups, read_outcome
from fanfold.jobs.cbda.adaptive.defaults import resolved
from fanfold.jobs.cbda.adaptive.selection import select
from fanfold.jobs.cbda.adaptive.training import Training
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.arrays import Ints, Mask, Numbers
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import Feature, MemoryMatrix, OutcomeColumn, Study
from fanfold.tables.types.outcome import are_classes

_FEWEST_GROUPS = 4


class CBDASelector(SelectorMixin, ClientEstimator):
    """Selects the features that the outcome needs, at a chosen false discovery rate.

    Parameters
    ----------
    fdr, jobs, top, feature_range, case_range, error_control, finalists, copy_correlation, \
permutations
        As in the `[cbda]` table of a config.
    keep : {"discoveries", "panel"}
        What `transform` keeps: features with a q-value up to `fdr`, of which there may be none, or
        the panel of up to `top` features that a campaign's final model would use.
    outcome_type : {"auto", "classes", "continuous"}
        By default, text and up to ten whole numbers are classes.
    random_state : int, RandomState or None
        A whole number acts as a campaign's `seed`.
    client : distributed.Client or None
        Where the jobs run. Without one, in this process.

    Attributes
    ----------
    q_values_ : ndarray
    scores_ : ndarray
        The probability that the outcome needs a feature, or one of its near-copies.
    ranking_ : ndarray
        1 for the best feature.
    groups_ : ndarray
        The position of the feature that leads each one's group of near-copies.
    support_ : ndarray of bool
    """

    def __init__(
        self,
        fdr: float = 0.1,
        *,
        keep: Literal["discoveries", "panel"] = "discoveries",
        jobs: int | None = None,
        top: int | None = None,
        feature_range: tuple[float, float] | None = None,
        case_range: tuple[float, float] | None = None,
        error_control: Literal["posterior", "knockoffs"] = "posterior",
        finalists: int = 250,
        copy_correlation: float = 0.95,
        permutations: int = 100,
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
        self.outcome_type = outcome_type
        self.random_state = random_state
        self.client = client

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with the same value in `groups` are never split, and are permuted together."""
        if self.keep not in ("discoveries", "panel"):
            raise ValueError('Set keep to "discoveries" or "panel".')
        given = self.get_params(deep=False)
        settings = Settings(**{key: given[key] for key in given if key in Settings.model_fields})
        values = self._read(X, reset=True)
        study, columns = self._study(values, read_outcome(y), read_groups(groups, len(values)))
        settings = resolved(study, settings)
        assert settings.top
        [found] = select(MemoryRun(self._seed(), self.client), [Training(study)], settings)

        places = np.argsort(columns)
        self.q_values_ = found.q_values[places]
        self.scores_ = found.probabilities[places]
        self.ranking_ = np.argsort(found.order)[places] + 1
        self.groups_ = columns[found.heads][places]
        in_panel = np.isin(places, found.panel(settings.top))
        self.support_ = in_panel if self.keep == "panel" else self.q_values_ <= self.fdr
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

    def _study(self, values: Numbers, y: Numbers, groups: Numbers) -> tuple[Study, Ints]:
        """The study, in the order of its features' names, and the column behind each feature."""
        check_consistent_length(values, y)
        if groups.max() + 1 < _FEWEST_GROUPS:
            raise ValueError(
                f"Found {groups.max() + 1} sample(s) or group(s). Selection needs {_FEWEST_GROUPS}."
            )
        names = getattr(self, "feature_names_in_", np.arange(values.shape[1]))
        columns = np.argsort(names, kind="stable")
        features = tuple(
            Feature(str(names[column]), tuple(map(str, self.categories_.get(column, ()))))
            for column in columns
        )
        return Study(features, MemoryMatrix(values[:, columns]), groups, self._outcome(y)), columns

    def _outcome(self, y: Numbers) -> OutcomeColumn:
        if self.outcome_type not in ("auto", "classes", "continuous"):
            raise ValueError('Set outcome_type to "auto", "classes" or "continuous".')
        series = pd.Series(y).infer_objects()
        codes, classes = series.factorize(sort=True)
        if len(classes) < 2:
            raise ValueError("y has one class or value only, so there is nothing to explain.")
        measured = pd.api.types.is_numeric_dtype(series) and not are_classes(series.to_numpy(float))
        if self.outcome_type == "continuous" or (self.outcome_type == "auto" and measured):
            return OutcomeColumn("y", series.to_numpy(float))
        return OutcomeColumn("y", codes, tuple(map(str, classes)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        assert tags.transformer_tags
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

"""The final model of every kind that predicts an outcome, as it is saved and applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.supervised.cohort import count_tables
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.equations.equation import Equation
from fanfold.methods.learners.baseline import Context, fit_baseline
from fanfold.methods.learners.format_one import migrated_blend, migrated_super_learner
from fanfold.methods.learners.learner import Learner
from fanfold.methods.learners.saved_form import from_saved, to_saved
from fanfold.methods.learners.stack import Stack
from fanfold.methods.outcomes import Continuous, Outcome, class_outcome
from fanfold.methods.preparation.counts import normalised, per_million
from fanfold.tables.study import Feature, Study

_FORMAT = 2
_BASELINE_ROWS = 20_000


class CovariatesAlone(NamedTuple):
    covariates: int
    """How many there are."""
    context: Context
    learner: Learner

    def predict(self, inputs: Floats) -> Floats:
        """`inputs` end with the covariates and the depths."""
        context = self.context.of_new(inputs)
        return self.learner.predict(context, context)


def fit_covariates_alone(rows: Rows) -> CovariatesAlone:
    rows = rows.thinned(_BASELINE_ROWS, np.random.default_rng(0))
    baseline = fit_baseline(rows)
    return CovariatesAlone(rows.covariates.shape[1], baseline.context, baseline.learner(rows))


@dataclass(frozen=True)
class SavedModel:
    columns: tuple[Feature, ...]
    """What a new table must have: the model's features, its covariates, then any other counts,
    which are needed for each row's total."""
    inputs: int
    """How many of them are the model's features and covariates."""
    outcome: Outcome
    """With no rows."""
    stack: Stack
    equation: Equation | None = None
    """It reads the same inputs, but counts as plain counts per million. Format 1 has none."""
    covariates_alone: CovariatesAlone | None = None
    thresholds: Floats | None = None
    """(The stack, the equation) × risks × target sensitivities."""

    @classmethod
    def of(cls, study: Study, outcome: Outcome, panel: Ints, stack: Stack) -> "SavedModel":
        """`panel` gives the study's features in the order of the stack's columns."""
        # A new table may lack a whole modality, though not the main table's columns.
        optional = any(fit.encoding.may_be_absent for each in stack.members for fit in each.fits)
        features = [
            replace(each, optional=optional and bool(each.table)) for each in study.features
        ]
        others = np.setdiff1d(np.flatnonzero(count_tables(features) >= 0), panel)
        inputs = (*(features[position] for position in panel), *study.covariates)
        columns = (*inputs, *(features[position] for position in others))
        return cls(columns, len(inputs), outcome[:0], stack.trimmed())

    def saved(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "features": [_saved_feature(feature) for feature in self.columns],
            "inputs": self.inputs,
            "outcome": to_saved(self.outcome),
            "stack": to_saved(self.stack),
            "equation": to_saved(self.equation),
            "covariates_alone": to_saved(self.covariates_alone),
            "thresholds": self.thresholds,
        }

    @classmethod
    def read(cls, saved: Mapping[str, Any]) -> "SavedModel":
        columns = saved_columns(saved)
        if "format" in saved:
            outcome, stack = from_saved(saved["outcome"]), from_saved(saved["stack"])
            equation, alone = (from_saved(saved[key]) for key in ("equation", "covariates_alone"))
            alone = alone and CovariatesAlone(*alone)
            return cls(
                columns, saved["inputs"], outcome, stack, equation, alone, saved["thresholds"]
            )
        none, classes = np.zeros(0, dtype=np.intp), saved["classes"]
        outcome = class_outcome(none, classes) if classes else Continuous(none)
        if "auto" in saved:
            return cls(columns, len(columns), outcome, migrated_blend(saved["auto"]))
        return cls(columns, len(columns), outcome, migrated_super_learner(saved["super_learner"]))

    def inputs_of(self, values: Floats) -> Floats:
        """From rows × `columns`, as read, to what the stack predicts from."""
        tables = count_tables(self.columns)
        if (tables < 0).all():
            return values
        values, depth = normalised(values, tables)
        return np.hstack([values[:, : self.inputs], depth])

    def predict(self, values: Floats) -> Floats:
        return self.stack.predict(self.inputs_of(values))

    def predict_by_equation(self, values: Floats) -> Floats:
        assert self.equation
        inputs = self.inputs_of(values)[:, : self.inputs].copy()
        per_million(inputs, count_tables(self.columns)[: self.inputs] >= 0)
        return self.equation.predict(inputs)

    def needed(self, by_equation: bool) -> Ints:
        """The columns that the stack or the equation reads. A count needs the rest of its table."""
        if not by_equation:
            return np.arange(len(self.columns))
        if not self.equation:
            raise InputError(
                "This campaign was written before fanfold fitted an equation. To get one, analyse "
                "its data again with `fanfold redo`."
            )
        tables, read = count_tables(self.columns), self.equation.source
        return np.union1d(read, np.flatnonzero((tables >= 0) & np.isin(tables, tables[read])))

    def required(self, by_equation: bool) -> list[Feature]:
        """The `needed` columns. Unlike the stack, the equation cannot do without a modality."""
        columns = (self.columns[column] for column in self.needed(by_equation))
        return [replace(each, optional=False) if by_equation else each for each in columns]

    def spread_out(self, values: Floats, columns: Ints) -> Floats:
        """Rows × all the columns, from the values of some. The others are blank."""
        whole = np.full((len(values), len(self.columns)), np.nan)
        whole[:, columns] = values
        return whole


def saved_columns(saved: Mapping[str, Any]) -> tuple[Feature, ...]:
    return tuple(
        Feature(
            name=entry["name"],
            levels=tuple(entry["levels"]),
            table=entry["table"],
            optional=entry["optional"],
            counts=entry.get("counts", False),
        )
        for entry in saved["features"]
    )


def _saved_feature(feature: Feature) -> dict[str, Any]:
    return {
        "name": feature.name,
        "levels": list(feature.levels),
        "table": feature.table,
        "optional": feature.optional,
        "counts": feature.counts,
    }


def prediction_table(
    outcome: Outcome, predictions: Floats, **keys: Sequence[Any] | Any
) -> pd.DataFrame:
    """Rows' `keys`, what happened to them, and what was predicted."""
    return pd.DataFrame(
        {**keys, **outcome.observed_columns(), **outcome.prediction_columns(predictions)}
    )

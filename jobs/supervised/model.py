"""The final model of every kind that predicts an outcome, as it is saved and applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.cohort import count_tables
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.learners.format_one import migrated_blend, migrated_super_learner
from fanfold.methods.learners.saved_form import from_saved, to_saved
from fanfold.methods.learners.stack import Stack
from fanfold.methods.outcomes import Continuous, Outcome, class_outcome
from fanfold.methods.preparation.counts import normalised
from fanfold.tables.study import Feature, Study

_FORMAT = 2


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
        }

    @classmethod
    def read(cls, saved: Mapping[str, Any]) -> "SavedModel":
        columns = saved_columns(saved)
        if "format" in saved:
            outcome, stack = from_saved(saved["outcome"]), from_saved(saved["stack"])
            return cls(columns, saved["inputs"], outcome, stack)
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

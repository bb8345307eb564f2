"""Fitted models as nested dicts and lists of JSON values and numeric arrays, and back.

The table below is the written format (docs/format.md). It lists each part's keys in the order of
its class's fields, so classes and fields can be renamed without changing a saved model.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from fanfold.methods.equations.equation import Equation
from fanfold.methods.fusion.embeddings import Projection
from fanfold.methods.learners.adjusted import SideBySide
from fanfold.methods.learners.bart import Posterior
from fanfold.methods.learners.baseline import Context
from fanfold.methods.learners.boosting import Boosted
from fanfold.methods.learners.encoding import Encoding
from fanfold.methods.learners.external import Recipe
from fanfold.methods.learners.learner import Constant, Learner
from fanfold.methods.learners.linear import Linear
from fanfold.methods.learners.neighbours import Neighbours
from fanfold.methods.learners.stack import Fit, Member, OutOfFold, Stack
from fanfold.methods.learners.svm import KernelMachine
from fanfold.methods.learners.trees import TreeSum
from fanfold.methods.outcomes import Binary, Continuous, Multiclass, Survival
from fanfold.methods.outcomes.classes import Logistic, SeenClasses
from fanfold.methods.outcomes.continuous import Rescaling
from fanfold.methods.outcomes.survival import BaselineHazards
from fanfold.methods.preparation.adjustment import Splines
from fanfold.methods.preparation.design import Preparation
from fanfold.methods.preparation.forest_imputation import ImputingForest
from fanfold.methods.preparation.normal_scores import NormalScores

PARTS: dict[str, tuple[type, str]] = {
    "stack": (Stack, "members weights out_of_fold pools_log_odds"),
    "member": (Member, "label fits modalities recalibration failure"),
    "out_of_fold": (OutOfFold, "predictions ideal cell_weights handicaps usual"),
    "fit": (Fit, "encoding learner transform"),
    "encoding": (Encoding, "parts preparations may_be_absent context"),
    "preparation": (Preparation, "fill source category centre spread refills"),
    "imputing_forest": (ImputingForest, "feature columns predictors forest"),
    "context": (Context, "preparation splines of_depth batches batch_shares depth_limits"),
    "splines": (Splines, "columns knots centre slope spread"),
    "normal_scores": (NormalScores, "numeric knots"),
    "projection": (Projection, "centre axes"),
    "learner": (Learner, "model link context_slopes"),
    "constant": (Constant, "expected"),
    "linear": (Linear, "intercepts slopes logistic"),
    "kernel_machine": (KernelMachine, "landmarks linear"),
    "neighbours": (Neighbours, "rows targets count"),
    "trees": (TreeSum, "roots splits threshold value"),
    "boosted": (Boosted, "start trees logistic"),
    "bart": (Posterior, "offsets draws probit"),
    "recipe": (Recipe, "name parameters seed design outcome classes groups"),
    "side_by_side": (SideBySide, "models"),
    "rescaling": (Rescaling, "centre spread"),
    "logistic": (Logistic, ""),
    "seen_classes": (SeenClasses, "count seen"),
    "baseline_hazards": (BaselineHazards, "steps ends event_times"),
    "equation": (Equation, "source form low high coefficients intercepts link"),
    "continuous": (Continuous, "values name"),
    "binary": (Binary, "values name labels"),
    "multiclass": (Multiclass, "values name labels"),
    "survival": (Survival, "values name horizons times labels time_name"),
}


def to_saved(model: Any) -> Any:
    """A part that several others share is written once, and then referred to by its number."""
    names = {kind: name for name, (kind, _) in PARTS.items()}
    numbers: dict[int, int] = {}

    def write(part: Any) -> Any:
        if isinstance(part, tuple):
            return [write(each) for each in part]
        if isinstance(part, np.generic):
            return part.item()
        if part is None or isinstance(part, np.ndarray | str | int | float):
            return part
        if not is_dataclass(part) or type(part) not in names:
            raise TypeError(f"A {type(part).__name__} cannot be saved as plain arrays.")
        if id(part) in numbers:
            return {"same_as": numbers[id(part)]}
        number, name = numbers.setdefault(id(part), len(numbers)), names[type(part)]
        pairs = zip(PARTS[name][1].split(), fields(part), strict=True)
        written = {key: write(getattr(part, field.name)) for key, field in pairs}
        return {"part": name, "number": number, **written}

    return write(model)


def from_saved(saved: Any) -> Any:
    """Builds nothing but the listed parts, whatever the file names."""
    built: dict[int, Any] = {}

    def read(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return tuple(map(read, part))
        if not isinstance(part, Mapping):
            return part
        if "same_as" in part:
            return built[part["same_as"]]
        if part["part"] not in PARTS:
            raise ValueError(
                f'The saved model has a part of the unknown type "{part["part"]}". '
                "It is damaged, or from a later release of fanfold: upgrade to open it."
            )
        kind, keys = PARTS[part["part"]]
        pairs = zip(keys.split(), fields(kind), strict=True)
        model = kind(**{field.name: read(part[key]) for key, field in pairs})
        return built.setdefault(part["number"], model) if "number" in part else model

    return read(saved)

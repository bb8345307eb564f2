"""The model's written form, which docs/geostack.md describes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fanfold.jobs.geostack.stack import Geometry, PrevalenceStack, Scaling
from fanfold.methods.learners.trees import TreeSum
from fanfold.methods.small_areas.prevalence_learners import Gam, PrevalenceLearners, Trees
from fanfold.methods.small_areas.spatial_field import Field, Kernel

Saved = Mapping[str, Any]


def save(stack: PrevalenceStack, columns: Sequence[str], reach: float) -> dict[str, Any]:
    learners, field, kernel = stack.learners, stack.field, stack.field.kernel
    return {
        "format": 2,
        "columns": list(columns),
        "degrees": stack.geometry.degrees,
        "first_time": stack.geometry.origin if stack.geometry.timed else None,
        "medians": stack.scaling.medians,
        "centre": stack.scaling.centre,
        "spread": stack.scaling.spread,
        "lowest": learners.lowest,
        "highest": learners.highest,
        "effects": stack.effects,
        "reach": reach,
        "gam": {"knots": learners.gam.knots, "coefficients": learners.gam.coefficients},
        "boosted_trees": _save_trees(learners.trees),
        "lasso": learners.lasso,
        "weights": stack.weights,
        "intercept": stack.intercept,
        "forest": stack.forest and _save_trees(stack.forest),
        "forest_share": stack.forest_share,
        "field": {
            "level": kernel.level,
            "variances": kernel.variances,
            "lengths": kernel.lengths,
            "smooth": kernel.smooth,
            "decay_rates": kernel.decay_rates,
            "term_variances": kernel.term_variances,
            "nugget": kernel.nugget,
            "knots": field.knots,
            "coefficients": field.coefficients,
            "reduction": field.reduction,
        },
    }


def load(model: Saved) -> PrevalenceStack:
    model = model if "format" in model else _from_format_1(model["stack"])
    field, gam, first_time = model["field"], model["gam"], model["first_time"]
    parameters = (
        "level",
        "variances",
        "lengths",
        "smooth",
        "decay_rates",
        "term_variances",
        "nugget",
    )
    return PrevalenceStack(
        Geometry(model["degrees"], first_time is not None, first_time or 0.0),
        Scaling(model["medians"], model["centre"], model["spread"]),
        PrevalenceLearners(
            model["lowest"],
            model["highest"],
            Gam(gam["knots"], gam["coefficients"]),
            _load_trees(model["boosted_trees"]),
            model["lasso"],
        ),
        model["weights"],
        model["intercept"],
        Field(
            Kernel(*(field[name] for name in parameters)),
            field["knots"],
            field["coefficients"],
            field["reduction"],
        ),
        model["forest"] and _load_trees(model["forest"]),
        model["forest_share"],
        model["effects"],
    )


def _save_trees(trees: Trees) -> dict[str, Any]:
    nodes = trees.trees
    return {
        "start": trees.start,
        "roots": nodes.roots,
        "splits": nodes.splits,
        "threshold": nodes.threshold,
        "value": nodes.value,
    }


def _load_trees(saved: Saved) -> Trees:
    nodes = TreeSum(saved["roots"], saved["splits"], saved["threshold"], saved["value"])
    return Trees(saved["start"], nodes)


def _from_format_1(stack: Saved) -> Saved:
    """It has two Matérn terms, six times apart, no regression in the field and no forest."""
    geometry, scaling, learners = stack["geometry"], stack["preparation"], stack["learners"]
    kernel, trees = stack["field"]["kernel"], learners["trees"]
    return {
        **learners,
        "degrees": geometry["degrees"],
        "first_time": geometry["origin"] if geometry["timed"] else None,
        "medians": scaling["fill"],
        "centre": scaling["centre"],
        "spread": scaling["spread"],
        "effects": np.zeros(len(scaling["fill"]) - 2),
        "boosted_trees": {**trees["trees"], "start": trees["start"][0]},
        "weights": stack["weights"],
        "intercept": 0.0,
        "forest": None,
        "forest_share": 0.0,
        "field": {
            **stack["field"],
            "level": 1.0,
            "variances": np.array([kernel["near_variance"], kernel["far_variance"]]),
            "lengths": kernel["length"] * np.array([1, 6]),
            "smooth": np.zeros(2, dtype=bool),
            "decay_rates": np.full(2, geometry["timed"] / kernel["duration"]),
            "term_variances": np.empty(0),
            "nugget": kernel["nugget"],
        },
    }

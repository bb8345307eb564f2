"""Models that were saved in campaign format 1, as today's stack."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fanfold.methods.learners.encoding import Encoding
from fanfold.methods.learners.learner import Learner
from fanfold.methods.learners.saved_form import from_saved
from fanfold.methods.learners.stack import Fit, Member, OutOfFold, Stack
from fanfold.methods.outcomes.classes import SeenClasses
from fanfold.methods.outcomes.continuous import Rescaling

# These parts differ only in name.
_NAMES = {
    "Boosted": "boosted",
    "Constant": "constant",
    "KernelMachine": "kernel_machine",
    "Linear": "linear",
    "Neighbours": "neighbours",
    "NormalScores": "normal_scores",
    "Posterior": "bart",
    "Preparation": "preparation",
    "Projection": "projection",
    "Recipe": "recipe",
    "Refill": "imputing_forest",
    "TreeSum": "trees",
}


def migrated_super_learner(state: Mapping[str, Any]) -> Stack:
    fits: list[list[Fit]] = [[] for _ in state["names"]]
    for library in state["libraries"]:
        preparation = _part(library["preparation"])
        encoding = Encoding((np.arange(len(preparation.fill)),), (preparation,))
        for own, learner in zip(fits, library["learners"], strict=True):
            own.extend([Fit(encoding, _learner(learner))] if learner else [])
    lines = [None] * len(fits) if state["recalibration"] is None else state["recalibration"]
    members = [
        Member(name, tuple(own), (), line, failure)
        for name, own, line, failure in zip(
            state["names"], fits, lines, state["errors"], strict=True
        )
    ]
    return Stack(tuple(members), state["weights"], None, state["pools_log_odds"])


def migrated_blend(state: Mapping[str, Any]) -> Stack:
    members = []
    for member in state["members"]:
        reading = member["reading"]
        preparations = _part(reading["preparations"])
        encoding = Encoding(tuple(reading["parts"]), preparations, reading["may_be_absent"])
        fit = Fit(encoding, _learner(member["learner"]), _part(member["transform"]))
        members.append(Member(member["label"], (fit,), tuple(member["names"])))
    ideal = np.eye(state["out_of_fold"].shape[2])[state["outcome"]]
    out_of_fold = OutOfFold(state["out_of_fold"], ideal, np.ones_like(ideal), state["handicaps"])
    return Stack(tuple(members), out_of_fold.weights(np.ones(len(members), bool)), out_of_fold)


def _learner(state: Mapping[str, Any]) -> Learner:
    if state["classes"]:
        return Learner(_part(state["model"]), SeenClasses(state["classes"], state["seen"]))
    return Learner(_part(state["model"]), Rescaling(state["centre"], state["spread"]))


def _part(state: Any) -> Any:
    return from_saved(_renamed(state))


def _renamed(state: Any) -> Any:
    if isinstance(state, list):
        return list(map(_renamed, state))
    if not isinstance(state, Mapping):
        return state
    return {key: _renamed(state[key]) for key in state} | {"part": _NAMES.get(state["type"])}

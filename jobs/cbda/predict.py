"""The final model of either protocol: a super learner on a panel of features."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fanfold.jobs.supervised.model import prediction_columns, restored_features, saved_features
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.learners.super_learner import SuperLearner
from fanfold.tables.study import Feature, Study


def saved_model(study: Study, panel: Ints, learner: SuperLearner) -> dict[str, Any]:
    """`panel` gives the study's features in the order of the learner's columns."""
    assert study.outcome is not None
    return {
        "features": saved_features(study.features[position] for position in panel),
        "classes": list(study.outcome.classes),
        "super_learner": learner.state(),
    }


def columns(model: Mapping[str, Any]) -> Sequence[Feature]:
    return restored_features(model["features"])


def predict(model: Mapping[str, Any], values: Floats) -> pd.DataFrame:
    learner = SuperLearner.from_state(model["super_learner"])
    return prediction_columns(learner.predict(values), model["classes"])

"""Resumable statistical campaigns for wide biomedical tables.

Names are imported when first used, so that commands and workers load only what they need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fanfold.errors import CampaignError as CampaignError
    from fanfold.errors import InputError as InputError
    from fanfold.estimators.cbda_selector import CBDASelector as CBDASelector
    from fanfold.estimators.fisher_selector import FisherSelector as FisherSelector
    from fanfold.estimators.fusion import FusionClassifier as FusionClassifier
    from fanfold.estimators.super_learner import (
        SuperLearnerClassifier as SuperLearnerClassifier,
    )
    from fanfold.estimators.super_learner import (
        SuperLearnerRegressor as SuperLearnerRegressor,
    )
    from fanfold.methods.densities.density_ensemble import (
        EnsembleDistribution as EnsembleDistribution,
    )
    from fanfold.methods.score_fusion.fusion_gain import partner_needed as partner_needed
    from fanfold.methods.score_fusion.fusion_gain import predict_fusion as predict_fusion
    from fanfold.methods.selection.synthetic import binomial_data as binomial_data
    from fanfold.methods.selection.synthetic import null_data as null_data
    from fanfold.pipeline.campaign import Campaign as Campaign
    from fanfold.pipeline.campaign import open as open
    from fanfold.pipeline.campaign import redo as redo
    from fanfold.pipeline.campaign import resume as resume
    from fanfold.pipeline.campaign import run as run

_HOMES = {
    "CBDASelector": "estimators.cbda_selector",
    "EnsembleDistribution": "methods.densities.density_ensemble",
    "FisherSelector": "estimators.fisher_selector",
    "FusionClassifier": "estimators.fusion",
    "binomial_data": "methods.selection.synthetic",
    "null_data": "methods.selection.synthetic",
    "partner_needed": "methods.score_fusion.fusion_gain",
    "predict_fusion": "methods.score_fusion.fusion_gain",
    "SuperLearnerClassifier": "estimators.super_learner",
    "SuperLearnerRegressor": "estimators.super_learner",
    "Campaign": "pipeline.campaign",
    "open": "pipeline.campaign",
    "redo": "pipeline.campaign",
    "resume": "pipeline.campaign",
    "run": "pipeline.campaign",
    "CampaignError": "errors",
    "InputError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fanfold' has no attribute {name!r}")
    return getattr(import_module(f"fanfold.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)

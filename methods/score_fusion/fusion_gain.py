"""Whether averaging the ranks of two scores will help, answered at once from shipped models.

`benchmarks/dirac_coefficients.py` writes the coefficients.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from fanfold.methods.arrays import Floats
from fanfold.methods.score_fusion.fusion_model import FusionModel, Prediction

COEFFICIENTS = "fusion_gain.json"
USUAL_SIZE = 300
RANGES = {"auroc_a": (0, 1), "auroc_b": (0, 1), "correlation": (-1, 1)}


def predict_fusion(
    auroc_a: ArrayLike,
    auroc_b: ArrayLike,
    correlation: ArrayLike,
    cases_per_class: float = USUAL_SIZE,
) -> Prediction:
    """The `predicted_auroc` of two scores' mean rank, and its `gain_probability` over the better.

    `correlation` is the within-class Spearman correlation: that of the scores' ranks among all
    subjects, taken in each class and averaged. The prediction is for the sample in which the three
    figures were measured, and `cases_per_class` is its size. Arrays broadcast, and NaN gives NaN.

    Scores are averaged as they are. To reverse one whose AUROC is below 0.5, pass one minus that
    AUROC and change the correlation's sign.
    """
    for name, values in zip(RANGES, (auroc_a, auroc_b, correlation), strict=True):
        check_range(name, values, *RANGES[name])
    return _shipped_model(cases_per_class).predict(auroc_a, auroc_b, correlation)


def partner_needed(
    auroc: ArrayLike,
    correlation: ArrayLike,
    probability: float = 0.5,
    cases_per_class: float = USUAL_SIZE,
) -> Floats:
    """The least AUROC at which a partner improves on a score, with this probability.

    0.5 means that any partner will do; NaN, that not even an equally good one will.
    """
    check_range("auroc", auroc, 0.5, 1)
    check_range("correlation", correlation, -1, 1)
    check_range("probability", probability, 0, 1)
    return _shipped_model(cases_per_class).partner_auroc(auroc, correlation, probability)[()]


def check_range(name: str, values: ArrayLike, low: float, high: float) -> None:
    numbers = np.asarray(values, dtype=np.float64)
    outside = numbers[(numbers < low) | (numbers > high)]
    if outside.size:
        raise ValueError(f"{name} must be from {low} to {high}, not {float(outside[0])}.")


@cache
def shipped_models() -> dict[int, FusionModel]:
    """Models of Gaussian rank fusion, by cases per class."""
    stored = json.loads(files("fanfold.methods.score_fusion").joinpath(COEFFICIENTS).read_text())
    return {int(size): FusionModel.from_saved(parts) for size, parts in stored.items()}


def _shipped_model(cases_per_class: float) -> FusionModel:
    if not cases_per_class >= 1:
        raise ValueError(f"cases_per_class must be at least 1, not {cases_per_class}.")
    models = shipped_models()
    return models[min(models, key=lambda size: abs(np.log(size / cases_per_class)))]

"""Whether averaging the ranks of two scores will help, answered at once from shipped models.

`benchmarks/dirac_coefficients.py` writes the coefficients.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from fanfold.methods.common.arrays import Floats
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
    """Whether the mean of two scores' ranks will beat the better score.

    Two AUROCs and their correlation within the classes largely decide it. The prediction is
    for the sample in which they were measured, and for scores with few ties. Arrays broadcast, and
    NaN gives NaN.

    Parameters
    ----------
    auroc_a, auroc_b : float or array_like
        The AUROC of each score, from 0 to 1. Scores are averaged as they are: to reverse one, pass
        one minus its AUROC and change the sign of the correlation.
    correlation : float or array_like
        The within-class Spearman correlation. Rank each score among all subjects, correlate the
        ranks among the cases and among the controls, and take the mean.
    cases_per_class : float, default=300
        The size of the sample. The nearest of six simulated sizes is used.

    Returns
    -------
    predicted_auroc : float or ndarray
        The AUROC of the mean rank.
    gain_probability : float or ndarray
        The chance that it exceeds the better of the two AUROCs.

    Raises
    ------
    ValueError
        If an argument is outside its range.

    See Also
    --------
    partner_needed : The AUROC that a second score needs in order to help.

    References
    ----------
    Sniatynski et al. (2022). Ranks underlie outcome of combining classifiers: quantitative
    roles for diversity and accuracy.

    Examples
    --------
    >>> import fanfold
    >>> auroc, probability = fanfold.predict_fusion(0.80, 0.75, correlation=0.1)
    >>> print(f"{auroc:.2f}", probability > 0.99)
    0.84 True
    >>> print(fanfold.predict_fusion(0.80, [0.60, 0.78], 0.5).gain_probability.round(1))
    [0. 1.]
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
    """The least AUROC at which a second score improves on a first, when their ranks are averaged.

    The less the two are correlated, the weaker the partner may be. Arrays broadcast.

    Parameters
    ----------
    auroc : float or array_like
        The AUROC of the first score, from 0.5 to 1.
    correlation : float or array_like
        The within-class Spearman correlation of the two scores, as for `predict_fusion`.
    probability : float, default=0.5
        The chance of a gain that is wanted.
    cases_per_class : float, default=300
        The size of the sample. The nearest of six simulated sizes is used.

    Returns
    -------
    float or ndarray
        The partner's AUROC. 0.5 means that any partner will do, and NaN that not even an equally
        good one will.

    Raises
    ------
    ValueError
        If an argument is outside its range.

    See Also
    --------
    predict_fusion : The AUROC of a given pair, and its chance of a gain.

    References
    ----------
    Sniatynski et al. (2022). Ranks underlie outcome of combining classifiers: quantitative
    roles for diversity and accuracy.

    Examples
    --------
    >>> import fanfold
    >>> print(fanfold.partner_needed(0.80, correlation=[-0.3, 0.0, 0.5]).round(2))
    [0.58 0.65 0.74]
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

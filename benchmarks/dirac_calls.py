"""Wrong calls and calibration on Gaussian rank fusions from a simulator that is not fanfold's.

python benchmarks/dirac_calls.py
"""

import numpy as np
from dirac_peers import batched_numpy
from scipy.special import ndtri

from fanfold.jobs.dirac.tallies import Fusions, Scorecard
from fanfold.methods.score_fusion.fusion_boundary import fit_boundaries
from fanfold.methods.score_fusion.fusion_fitting import fit_fusion_model
from fanfold.methods.score_fusion.fusion_gain import predict_fusion
from fanfold.methods.score_fusion.scoring_systems import simulate_fusions

SIZE, TRAINING, FRESH = 300, 75_000, 200_000


def binormal_calls(fusions):
    a, b = (ndtri(np.clip(auroc, 1e-9, 1 - 1e-9)) for auroc in fusions[:2])
    return (a + b) / np.sqrt(2 + 2 * fusions.correlation) > np.maximum(a, b)


if __name__ == "__main__":
    generator = np.random.default_rng(3)
    training = Fusions.of(simulate_fusions("gaussian", SIZE, SIZE, TRAINING, generator), "rank")
    fresh = Fusions.of(batched_numpy(FRESH, SIZE, generator), "rank")
    known, shipped = fresh[:3], predict_fusion(*fresh[:3])
    calls = {
        "the binormal formula": binormal_calls(fresh),
        "LOWESS, as in a campaign": fit_boundaries(*training).calls_gain(*known),
        "LOWESS with a span of 0.3": fit_boundaries(*training, span=0.3).calls_gain(*known),
        "a default campaign's model": fit_fusion_model(*training).predict(*known)[1] > 0.5,
        "predict_fusion": shipped.gain_probability > 0.5,
    }
    for name, called in calls.items():
        print(f"{name:30} {np.mean(called != (fresh.change > 0)):.2%} wrong")
    scorecard = Scorecard()
    scorecard.add(fresh, shipped, calls["LOWESS, as in a campaign"])
    print(
        "\npredict_fusion:", {name: f"{value:.4f}" for name, value in scorecard.figures().items()}
    )
    print(scorecard.calibration().round(3).to_string(index=False))

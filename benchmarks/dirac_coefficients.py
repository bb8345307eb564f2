"""Regenerates the coefficients that `fanfold.predict_fusion` ships with.

python benchmarks/dirac_coefficients.py methods/score_fusion/fusion_gain.json
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from fanfold.methods.score_fusion.fusion_fitting import fit_fusion_model
from fanfold.methods.score_fusion.fusion_model import FusionModel
from fanfold.methods.score_fusion.scoring_systems import simulate_fusions

SIZES = (10, 20, 50, 100, 300, 1000)
FUSIONS = 250_000


def fit(size: int) -> FusionModel:
    fusions = simulate_fusions("gaussian", size, size, FUSIONS, np.random.default_rng([2022, size]))
    return fit_fusion_model(
        fusions["auroc_a"], fusions["auroc_b"], fusions["spearman"], fusions["rank_auroc"]
    )


if __name__ == "__main__":
    models = {
        size: {name: values.round(6).tolist() for name, values in asdict(fit(size)).items()}
        for size in SIZES
    }
    Path(sys.argv[1]).write_text(json.dumps(models) + "\n")

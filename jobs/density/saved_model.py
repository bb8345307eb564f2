"""The model's written form, which docs/density.md describes."""

from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.density.tables import DensityResults
from fanfold.methods.densities.moment_families import FAMILIES


def save(fitted: DensityResults) -> dict[str, Any]:
    coded = {name: pd.factorize(labels) for name, labels in fitted.survey.strata.items()}
    return {
        "format": 2,
        "value": fitted.settings.value,
        "by": [{"name": name, "levels": list(levels)} for name, (_, levels) in coded.items()],
        "strata": np.array([codes for codes, _ in coded.values()], dtype=np.int64).T,
        "shares": fitted.survey.shares,
        "moments": np.array([sample.moments for sample in fitted.samples]),
        "families": list(FAMILIES),
        "weights": fitted.weights,
        "shared_weights": fitted.shared_weights,
        "heaps": [list(sample.heaps.items()) for sample in fitted.samples],
        "far_values": [list(sample.far.items()) for sample in fitted.samples],
        "shared_heaps": list(fitted.shared_heaps.items()),
        "quantiles": list(fitted.settings.quantiles),
    }

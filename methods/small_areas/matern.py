"""The correlation function of the Gaussian processes."""

import numpy as np

from fanfold.methods.arrays import Floats


def matern(distances: Floats) -> Floats:
    """Matérn correlation with smoothness 3/2, at distances given in length scales."""
    scaled = np.sqrt(3) * distances
    return (1 + scaled) * np.exp(-scaled)

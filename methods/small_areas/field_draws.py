"""Joint draws of a field's error, as functions that can be evaluated at any number of places.

A draw of the prior, made of random Fourier features, is conditioned on a draw of the posterior at
the knots (pathwise conditioning: Wilson et al. 2020).
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtri, ndtri
from scipy.stats import qmc

from fanfold.methods.common.arrays import Floats
from fanfold.methods.small_areas.spatial_field import Field

FREQUENCIES = 256
"""For each spatial term."""


class FieldDraws:
    def __init__(self, field: Field, count: int, generator: np.random.Generator) -> None:
        self._field, self._generator = field, generator
        kernel, knots = field.kernel, field.knots
        self._frequencies = np.hstack(
            [
                _frequencies(knots.shape[1] - 1, *term, generator)
                for term in zip(kernel.lengths, kernel.smooth, kernel.decay_rates, strict=True)
            ]
        )
        sizes = np.tile(np.sqrt(kernel.variances / FREQUENCIES).repeat(FREQUENCIES), 2)
        amplitudes = sizes[:, None] * generator.standard_normal((len(sizes), count))
        self._amplitudes = amplitudes.astype(np.float32)
        self._levels = generator.normal(0, kernel.level**0.5, count)

        root = kernel.root(knots)
        values, vectors = np.linalg.eigh(np.eye(len(root)) - root.T @ field.reduction @ root)
        posterior = vectors * np.sqrt(values.clip(0)) @ generator.normal(size=(len(root), count))
        prior = np.zeros_like(posterior)
        prior[: len(knots)] = self._prior(knots)
        whitened = posterior - solve_triangular(root, prior, lower=True)
        self._corrections = solve_triangular(root.T, whitened)

    def deviations(self, places: Floats, terms: Floats) -> Floats:
        """Rows × draws, about the posterior mean. Each row has its own draws of the nugget."""
        kernel = self._field.kernel
        covariance = kernel.cross_covariance(places, terms, self._field.knots)
        own = self._generator.standard_normal((len(places), len(self._levels)), dtype=np.float32)
        return self._prior(places) + covariance @ self._corrections + kernel.nugget**0.5 * own

    def _prior(self, places: Floats) -> Floats:
        phases = ((places - self._field.knots[0]) @ self._frequencies).astype(np.float32)
        return self._levels + np.hstack([np.cos(phases), np.sin(phases)]) @ self._amplitudes


def _frequencies(
    dimensions: int, length: float, smooth: bool, decay_rate: float, generator: np.random.Generator
) -> Floats:
    """The spectrum is Cauchy in time, and in space normal or t with 3 degrees of freedom."""
    scale, time, *space = qmc.Sobol(dimensions + 2, seed=generator).random(FREQUENCIES).T
    in_space = ndtri(space) / length / (1 if smooth else np.sqrt(chdtri(3, scale) / 3))
    return np.vstack([in_space, decay_rate * np.tan(np.pi * (time - 0.5))])

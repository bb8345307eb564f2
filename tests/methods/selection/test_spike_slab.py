"""The Markov chain against the same posterior, integrated by drawing from its prior."""

from itertools import product
from math import factorial

import numpy as np
import pytest
from scipy.special import ndtr

from fanfold.methods.common.rows import Rows
from fanfold.methods.outcomes import Binary, Continuous
from fanfold.methods.selection.basis import normalised
from fanfold.methods.selection.noise_kernels import OUTLIER_SHARE, OUTLIER_VARIANCE, update_latents
from fanfold.methods.selection.null_model import null_model
from fanfold.methods.selection.spike_slab import sample_terms
from fanfold.methods.selection.spike_slab_kernels import EFFECT, SEPARATIONS
from fanfold.methods.selection.terms import Terms

ROWS, DRAWS, PRIOR = 16, 120_000, 0.5
WIDER = np.sqrt(1 + OUTLIER_VARIANCE)


def probit_likelihood(means, labels, generator):
    margins = means * (2 * labels - 1)
    return ((1 - OUTLIER_SHARE) * ndtr(margins) + OUTLIER_SHARE * ndtr(margins / WIDER)).prod(1)


def normal_likelihood(means, target, generator):
    scales = np.exp(generator.uniform(-0.7, 1.2, (len(means), 1)))
    squares = (scales * target - means) ** 2 / 2
    wide = OUTLIER_SHARE / WIDER * np.exp(-squares / WIDER**2)
    return (scales * ((1 - OUTLIER_SHARE) * np.exp(-squares) + wide)).prod(axis=1)


def plain_posterior(columns, observed, likelihood, largest_variance):
    generator, weights = np.random.default_rng(0), []
    variances = EFFECT**2 / generator.chisquare(1, 3 * DRAWS)
    spreads = np.sqrt(variances[variances < largest_variance][:DRAWS, None])
    separations = generator.choice(SEPARATIONS, (DRAWS, 1))
    slopes = separations * generator.choice([-1, 1], (DRAWS, 2))
    slopes = spreads * (slopes + np.sqrt(1 - separations**2) * generator.normal(size=(DRAWS, 2)))
    for model in product([0, 1], repeat=2):
        means = generator.uniform(-1.5, 1.5, (DRAWS, 1)) + (slopes * model) @ columns
        prior = factorial(sum(model)) * (0.9 * PRIOR) ** sum(model)
        weights.append(prior * likelihood(means, observed, generator).mean())
    return np.array(weights) / sum(weights)


@pytest.mark.parametrize("binary", [True, False])
def test_the_chain_visits_each_model_as_often_as_its_posterior(binary):
    generator = np.random.default_rng(4)
    shared = generator.standard_normal(ROWS)
    columns = shared + 0.6 * generator.standard_normal((2, ROWS))
    columns = normalised(columns - columns.mean(axis=1, keepdims=True)).astype(np.float32)
    target = 0.8 * shared + generator.standard_normal(ROWS)
    labels = (target > target.mean()).astype(int)
    null = null_model(Rows.of(columns.T, Binary(labels) if binary else Continuous(target)))
    target = null.residuals[0] * np.sqrt(ROWS)
    features = np.array([[0, 0], [1, 1]])
    terms = Terms(
        columns, np.arange(3), np.ones(2), np.log([PRIOR] * 2), features, np.zeros(2, int)
    )

    draws = sample_terms(terms, null, 2, 1, 30_000, generator)

    if binary:
        expected = plain_posterior(columns, labels, probit_likelihood, 2.5**2 * ROWS)
    else:
        expected = plain_posterior(columns, target, normal_likelihood, np.inf)
    assert np.sort(expected)[-3] > 0.1
    assert np.bincount(draws @ [2, 1]) / len(draws) == pytest.approx(expected, abs=0.03)


def test_latent_scores_are_normals_that_agree_with_their_classes():
    generator, means = np.random.default_rng(0), np.array([[1.0], [0.0], [-1.0]])
    free = means + generator.standard_normal((3, 200_000))
    labels = np.full(4000, 2)
    latents = np.tile(np.float32([[0], [0], [1]]), len(labels))
    residuals = (latents - means).astype(np.float32)
    for _ in range(20):
        update_latents(labels, np.zeros_like(latents[0]), latents, residuals, generator)
    assert (latents.argmax(axis=0) == labels).all()
    assert latents.mean(axis=1) == pytest.approx(free[:, free.argmax(0) == 2].mean(1), abs=0.05)

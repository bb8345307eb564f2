"""The jobs: fitting the weights, to all of the people or to half of them."""

from dataclasses import dataclass

import numpy as np

from fanfold.jobs.density.sample import Sample
from fanfold.jobs.density.survey import Survey
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.densities.kolmogorov import closest_mixture, shrunk_mixture
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.methods.evaluation.resampling import draw_rows
from fanfold.methods.outcomes import class_outcome


@dataclass(frozen=True)
class DensityInputs:
    survey: Survey
    shared_weights: bool
    shrink: bool


def fit_everyone(inputs: DensityInputs, _job: int, _: np.random.Generator) -> dict[str, Floats]:
    """Shared weights are always found: they serve a mean and an SD that belong to no stratum."""
    samples, sizes = [sample for sample in inputs.survey.samples() if sample], inputs.survey.sizes
    weights = _weights(samples, sizes, inputs.shared_weights, inputs.shrink)
    distances = [
        each.distances(each.whole, own) for each, own in zip(samples, weights, strict=True)
    ]
    return {
        "weights": weights,
        "shared_weights": _weights(samples, sizes, True, inputs.shrink)[0],
        "ks": np.array([ensemble for ensemble, _ in distances]),
        "family_ks": np.array([families for _, families in distances]),
    }


def score_on_half(
    inputs: DensityInputs, _job: int, generator: np.random.Generator
) -> dict[str, Floats]:
    """The moments, point masses, weights and best single family all come from the other half."""
    survey = inputs.survey
    count = len(survey.strata)
    training = draw_rows(class_outcome(survey.stratum, count), survey.groups, 0.5, generator)
    halves = enumerate(zip(survey.samples(training), survey.samples(~training), strict=True))
    pairs = {stratum: (fitted, held) for stratum, (fitted, held) in halves if fitted and held}
    ks, best_ks = np.full((2, count), np.nan)
    family_ks = np.full((count, len(FAMILIES)), np.nan)
    samples = [fitted for fitted, _ in pairs.values()]
    weights = _weights(samples, survey.sizes[list(pairs)], inputs.shared_weights, inputs.shrink)
    for own, (stratum, (fitted, held)) in zip(weights, pairs.items(), strict=True):
        ks[stratum], family_ks[stratum] = fitted.distances(held.whole, own)
        best_ks[stratum] = family_ks[stratum, np.nanargmin(fitted.rest.distance(fitted.cdfs))]
    return {"ks": ks, "best_family_ks": best_ks, "family_ks": family_ks}


def _weights(samples: list[Sample], sizes: Ints, shared: bool, shrink: bool) -> Floats:
    """Samples × families."""
    mixture = shrunk_mixture if shrink else closest_mixture
    weights = np.zeros((len(samples), len(FAMILIES)))
    each = [slice(n, n + 1) for n in range(len(samples))]
    for members in [slice(None)] if shared and samples else each:
        usable = ~np.isnan([sample.cdfs[:, 0] for sample in samples[members]]).any(axis=0)
        cdfs = [sample.cdfs[usable] for sample in samples[members]]
        rests = [sample.rest for sample in samples[members]]
        weights[members, usable] = mixture(rests, cdfs, sizes[members])
    return weights

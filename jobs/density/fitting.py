"""The jobs: fitting the weights, to all of the people or to half of them."""

from dataclasses import dataclass

import numpy as np

from fanfold.jobs.density.survey import Survey, left_out
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.kolmogorov import Empirical, closest_mixture
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.methods.evaluation.resampling import draw_rows
from fanfold.methods.outcomes import class_outcome


@dataclass(frozen=True)
class Fitting:
    survey: Survey
    shared_weights: bool


def fit_everyone(inputs: Fitting, _job: int, _: np.random.Generator) -> dict[str, Floats]:
    """Shared weights are always found: they serve a mean and an SD that belong to no stratum."""
    samples = [sample for sample in inputs.survey.samples() if sample]
    cdfs = [family_cdfs(sample, sample.values) for sample in samples]
    weights = _weights(samples, cdfs, inputs.survey.sizes, inputs.shared_weights)
    distances = [_distances(*each) for each in zip(samples, cdfs, weights, strict=True)]
    return {
        "weights": weights,
        "shared_weights": _weights(samples, cdfs, inputs.survey.sizes, shared=True)[0],
        "ks": np.array([ensemble for ensemble, _ in distances]),
        "family_ks": np.array([families for _, families in distances]),
    }


def judge_on_half(inputs: Fitting, _job: int, generator: np.random.Generator) -> dict[str, Floats]:
    """The means, SDs, weights and best single family all come from the other half."""
    survey = inputs.survey
    count = len(survey.strata)
    training = draw_rows(class_outcome(survey.stratum, count), survey.groups, 0.5, generator)
    halves = enumerate(zip(survey.samples(training), survey.samples(~training), strict=True))
    pairs = {stratum: (fitted, held) for stratum, (fitted, held) in halves if fitted and held}
    ks, best_ks = np.full((2, count), np.nan)
    family_ks = np.full((count, len(FAMILIES)), np.nan)
    samples = [fitted for fitted, _ in pairs.values()]
    cdfs = [family_cdfs(sample, sample.values) for sample in samples]
    weights = _weights(samples, cdfs, survey.sizes[list(pairs)], inputs.shared_weights)
    for position, (stratum, (fitted, held)) in enumerate(pairs.items()):
        predicted = family_cdfs(fitted, held.values)
        ks[stratum], family_ks[stratum] = _distances(held, predicted, weights[position])
        best_ks[stratum] = family_ks[stratum, np.nanargmin(fitted.distance(cdfs[position]))]
    return {"ks": ks, "best_family_ks": best_ks, "family_ks": family_ks}


def family_cdfs(sample: Empirical, values: Floats) -> Floats:
    """Families × values, at the sample's mean and SD. NaN for a family that cannot fit it."""
    unfit = left_out([sample])
    cdfs = np.full((len(FAMILIES), len(values)), np.nan)
    for position, name in enumerate(FAMILIES):
        if name not in unfit:
            cdfs[position] = EnsembleDistribution({name: 1}, sample.mean, sample.sd).cdf(values)
    return cdfs


def _weights(samples: list[Empirical], cdfs: list[Floats], sizes: Ints, shared: bool) -> Floats:
    """Samples × families."""
    weights = np.zeros((len(samples), len(FAMILIES)))
    together = [slice(None)] if shared and samples else [slice(n, n + 1) for n in range(len(cdfs))]
    for members in together:
        usable = ~np.isnan([cdf[:, 0] for cdf in cdfs[members]]).any(axis=0)
        candidates = [cdf[usable] for cdf in cdfs[members]]
        weights[members, usable] = closest_mixture(samples[members], candidates, sizes[members])
    return weights


def _distances(sample: Empirical, cdfs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of the ensemble, and of each family."""
    return sample.distance(weights @ np.nan_to_num(cdfs)), sample.distance(cdfs)

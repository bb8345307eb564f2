"""The fitted ensemble, and the tables that describe it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fanfold.jobs.density.settings import Settings
from fanfold.jobs.density.survey import Survey, left_out
from fanfold.methods.arrays import Floats
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.kolmogorov import Empirical
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.pipeline.stage import Results


@dataclass(frozen=True)
class Fitted:
    """Arrays are by stratum, or strata × families."""

    survey: Survey
    settings: Settings
    samples: list[Empirical]
    weights: Floats
    shared_weights: Floats
    ks: Floats
    family_ks: Floats
    held_out: dict[str, Floats]
    """The outputs of the halves, averaged; NaN for a stratum that could never be split."""

    @classmethod
    def of(cls, survey: Survey, settings: Settings, everyone: Results, halves: Results) -> "Fitted":
        return cls(
            survey,
            settings,
            samples=[sample for sample in survey.samples() if sample],
            held_out={
                name: np.ma.masked_invalid(halves[name]).mean(axis=0).filled(np.nan)
                for name in halves.outputs
            },
            **{name: everyone[name][0] for name in everyone.outputs},
        )

    @cached_property
    def distributions(self) -> list[EnsembleDistribution]:
        return [
            EnsembleDistribution(dict(zip(FAMILIES, weights, strict=True)), sample.mean, sample.sd)
            for sample, weights in zip(self.samples, self.weights, strict=True)
        ]

    def left_out(self, stratum: int) -> dict[str, str]:
        return left_out(self.samples if self.settings.shared_weights else [self.samples[stratum]])


def fit_table(fitted: Fitted) -> pd.DataFrame:
    return fitted.survey.strata.assign(
        rows=fitted.survey.sizes,
        mean=[sample.mean for sample in fitted.samples],
        sd=[sample.sd for sample in fitted.samples],
        ks=fitted.ks,
        best_family=np.array(list(FAMILIES))[np.nanargmin(fitted.family_ks, axis=1)],
        best_family_ks=np.nanmin(fitted.family_ks, axis=1),
        held_out_ks=fitted.held_out["ks"],
        best_family_held_out_ks=fitted.held_out["best_family_ks"],
    )


def weight_table(fitted: Fitted) -> pd.DataFrame:
    """A family that was left out has no row."""
    strata = range(len(fitted.samples))
    table = _for_each_stratum(fitted, family=list(FAMILIES)).assign(
        weight=fitted.weights.ravel(),
        ks=fitted.family_ks.ravel(),
        held_out_ks=fitted.held_out["family_ks"].ravel(),
    )
    usable = [name not in unfit for unfit in map(fitted.left_out, strata) for name in FAMILIES]
    return table[usable].reset_index(drop=True)


def quantile_table(fitted: Fitted) -> pd.DataFrame:
    wanted = fitted.settings.quantiles
    return _for_each_stratum(fitted, probability=wanted).assign(
        quantile=np.concatenate([each.quantile(wanted) for each in fitted.distributions]),
        observed=np.concatenate(
            [each.values[np.searchsorted(each.after[:-1], wanted)] for each in fitted.samples]
        ),
    )


def threshold_table(fitted: Fitted) -> pd.DataFrame:
    wanted = fitted.settings.thresholds
    observed = [
        np.append(1 - each.before, 0)[np.searchsorted(each.values, wanted, side="right")]
        for each in fitted.samples
    ]
    return _for_each_stratum(fitted, threshold=wanted).assign(
        share_above=np.concatenate([each.share_above(wanted) for each in fitted.distributions]),
        observed=np.concatenate(observed),
    )


def _for_each_stratum(fitted: Fitted, **column: list[str] | list[float]) -> pd.DataFrame:
    clashes = {name: f"{name}_input" for name in ("threshold", "share_above", "observed")}
    return fitted.survey.strata.rename(columns=clashes).merge(pd.DataFrame(column), how="cross")

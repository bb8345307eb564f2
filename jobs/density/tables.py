"""The fitted ensemble, and the tables that describe it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fanfold.jobs.density.sample import Sample, left_out
from fanfold.jobs.density.settings import Settings
from fanfold.jobs.density.survey import Survey
from fanfold.methods.common.arrays import Floats
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.methods.densities.survey_design import Domain, effective_size
from fanfold.pipeline.prediction import with_columns
from fanfold.pipeline.stage import Results


@dataclass(frozen=True)
class DensityResults:
    """Arrays are by stratum, or strata × families."""

    survey: Survey
    settings: Settings
    samples: list[Sample]
    weights: Floats
    shared_weights: Floats
    ks: Floats
    family_ks: Floats
    held_out: dict[str, Floats]
    """The outputs of the halves, averaged; NaN for a stratum that could never be split."""

    @classmethod
    def of(
        cls, survey: Survey, settings: Settings, everyone: Results, halves: Results
    ) -> "DensityResults":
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
            sample.distribution(dict(zip(FAMILIES, weights, strict=True)))
            for sample, weights in zip(self.samples, self.weights, strict=True)
        ]

    def left_out(self, stratum: int) -> dict[str, str]:
        samples = self.samples if self.settings.shared_weights else [self.samples[stratum]]
        return left_out([sample.rest for sample in samples])

    @cached_property
    def domains(self) -> list[Domain]:
        return [self.survey.domain(rows) for rows in self.survey.rows_by_stratum()]

    @property
    def shared_heaps(self) -> dict[float, float]:
        """Of the whole population."""
        heaps: dict[float, float] = {}
        for population, sample in zip(self.survey.shares.tolist(), self.samples, strict=True):
            for value, share in sample.heaps.items():
                heaps[value] = heaps.get(value, 0) + population * share
        return heaps


def fit_table(fitted: DensityResults) -> pd.DataFrame:
    low, high = np.array([domain.mean_interval() for domain in fitted.domains]).T
    return fitted.survey.strata.assign(
        rows=fitted.survey.sizes,
        mean=[sample.moments[0] for sample in fitted.samples],
        sd=[sample.moments[1] for sample in fitted.samples],
        ks=fitted.ks,
        best_family=np.array(list(FAMILIES))[np.nanargmin(fitted.family_ks, axis=1)],
        best_family_ks=np.nanmin(fitted.family_ks, axis=1),
        held_out_ks=fitted.held_out["ks"],
        best_family_held_out_ks=fitted.held_out["best_family_ks"],
        effective_rows=[effective_size(domain.weights) for domain in fitted.domains],
        mean_low=low,
        mean_high=high,
    )


def weight_table(fitted: DensityResults) -> pd.DataFrame:
    """A family that was left out has no row."""
    strata = range(len(fitted.samples))
    table = _for_each_stratum(fitted, family=list(FAMILIES)).assign(
        weight=fitted.weights.ravel(),
        ks=fitted.family_ks.ravel(),
        held_out_ks=fitted.held_out["family_ks"].ravel(),
    )
    usable = [name not in unfit for unfit in map(fitted.left_out, strata) for name in FAMILIES]
    return table[usable].reset_index(drop=True)


def quantile_table(fitted: DensityResults) -> pd.DataFrame:
    wanted = fitted.settings.quantiles
    quantiles = np.concatenate([each.quantile(wanted) for each in fitted.distributions])
    observed = [domain.quantile(each) for domain in fitted.domains for each in wanted]
    table = _for_each_stratum(fitted, probability=wanted)
    return table.assign(quantile=quantiles, **_beside(quantiles, observed))


def threshold_table(fitted: DensityResults) -> pd.DataFrame:
    wanted = fitted.settings.thresholds
    shares = np.concatenate([each.share_above(wanted) for each in fitted.distributions])
    observed = [domain.share_above(each) for domain in fitted.domains for each in wanted]
    table = _for_each_stratum(fitted, threshold=wanted)
    return table.assign(share_above=shares, **_beside(shares, observed))


def overall_shares(fitted: DensityResults) -> pd.DataFrame:
    """Of the whole population, its strata mixed."""
    wanted, everyone = fitted.settings.thresholds, fitted.survey.domain()
    shares = fitted.survey.shares @ np.array([x.share_above(wanted) for x in fitted.distributions])
    observed = [everyone.share_above(each) for each in wanted]
    return pd.DataFrame({"threshold": wanted, "share_above": shares, **_beside(shares, observed)})


def mass_table(fitted: DensityResults) -> pd.DataFrame:
    rows = [
        (stratum, value, share, value in sample.heaps)
        for stratum, sample in enumerate(fitted.samples)
        for value, share in sorted(sample.masses.items())
    ]
    table = pd.DataFrame(rows, columns=["stratum", "value", "share", "heap"])
    labels = fitted.survey.strata.iloc[table.pop("stratum")].reset_index(drop=True)
    return with_columns(labels, table)


def _beside(fitted: Floats, observed: list[tuple[float, float, float]]) -> dict[str, Floats]:
    """The survey's own interval, which needs no curve to be right, stretched to hold the fit."""
    estimate, low, high = np.reshape(observed, (-1, 3)).T
    return {"observed": estimate, "low": np.minimum(low, fitted), "high": np.maximum(high, fitted)}


def _for_each_stratum(fitted: DensityResults, **column: list[str] | list[float]) -> pd.DataFrame:
    names = ("threshold", "share_above", "observed", "low", "high")
    clashes = {name: f"{name}_input" for name in names}
    return fitted.survey.strata.rename(columns=clashes).merge(pd.DataFrame(column), how="cross")

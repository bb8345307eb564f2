"""The report's figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fanfold.jobs.density.tables import DensityResults
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.phrases import capitalised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRATA_DRAWN = 6


def family_title(family: str) -> str:
    words = [word.title() if word in ("gumbel", "weibull") else word for word in family.split("_")]
    return capitalised(("-" if words[0] == "log" else " ").join(words))


def _largest_strata(fitted: DensityResults) -> list[int]:
    return sorted(np.argsort(-fitted.survey.sizes, kind="stable")[:STRATA_DRAWN])


def draw_densities(fitted: DensityResults, figure: Figure) -> None:
    shown = _largest_strata(fitted)
    columns = min(len(shown), 3)
    for position, stratum in enumerate(shown):
        axes = figure.add_subplot(-(-len(shown) // columns), columns, position + 1)
        sample, ensemble = fitted.samples[stratum], fitted.distributions[stratum]
        rest, share = sample.rest, 1 - sum(sample.masses.values())
        curve = EnsembleDistribution(
            dict(zip(FAMILIES, fitted.weights[stratum], strict=True)), rest.mean, rest.sd
        )
        low, high = curve.quantile([0.002, 0.995])
        edges = np.linspace(low, high, int(np.clip(fitted.survey.sizes[stratum] ** 0.5, 8, 40)))
        mass = np.histogram(rest.values, edges, weights=share * (rest.after - rest.before))[0]
        axes.stairs(mass / np.diff(edges), edges, fill=True, color="0.85", label="Data")
        values = np.linspace(low, high, 300)[1:]
        name = list(FAMILIES)[np.nanargmin(fitted.family_ks[stratum])]
        single = sample.distribution({name: 1})
        axes.plot(values, ensemble.pdf(values), color="C0", label="Ensemble")
        axes.plot(values, single.pdf(values), "--", color="C1", label=family_title(name))
        axes.set(xlabel=fitted.settings.value, ylabel="" if position % columns else "Density")
        axes.set_title(fitted.survey.name(stratum) if fitted.settings.by else "")
        axes.legend(fontsize="small" if columns < 3 else "x-small", handlelength=1.2)


def draw_weights(fitted: DensityResults, figure: Figure) -> None:
    axes = figure.subplots()
    shared = fitted.settings.shared_weights
    shown = [0] if shared else _largest_strata(fitted)
    used = fitted.weights[shown].max(axis=0) > 0
    places, height = np.arange(used.sum()), 0.8 / len(shown)
    for position, stratum in enumerate(shown):
        weights = fitted.weights[stratum, used]
        axes.barh(places + position * height, weights, height, label=fitted.survey.name(stratum))
    axes.set_yticks(places + 0.4 - height / 2, map(family_title, np.array(list(FAMILIES))[used]))
    axes.set(xlabel="Weight")
    axes.invert_yaxis()
    if len(shown) > 1:
        axes.legend(fontsize="small")

"""What a density campaign tells its reader."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fanfold.jobs.density.tables import (
    Fitted,
    fit_table,
    quantile_table,
    threshold_table,
    weight_table,
)
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.pipeline.findings import Findings, Listing, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRATA_DRAWN = 6
ROWS_LISTED = 30
POOR_FIT = 0.1


def findings(fitted: Fitted) -> Findings:
    tables = {
        "weights": weight_table(fitted),
        "fit": fit_table(fitted),
        "quantiles": quantile_table(fitted),
    }
    if fitted.settings.thresholds:
        tables["thresholds"] = threshold_table(fitted)
    summary = _summary(fitted, tables["fit"])
    return Findings(
        answer=_answer(fitted, summary),
        sections=_sections(fitted, tables, summary["left_out"]),
        methods=_methods(fitted),
        tables=tables,
        summary=summary,
        preview=tables["fit"][[*fitted.settings.by, "rows", "mean", "sd", "ks"]].head(10),
        model=_model(fitted),
    )


def _summary(fitted: Fitted, fit: pd.DataFrame) -> dict[str, Any]:
    """Distances are averaged over the strata, by their numbers of rows."""
    summary: dict[str, Any] = {"rows": int(fit["rows"].sum()), "strata": len(fit)}
    for name in ("ks", "best_family_ks", "held_out_ks", "best_family_held_out_ks"):
        known = fit.dropna(subset=name)
        summary[name] = np.average(known[name], weights=known["rows"]) if len(known) else None
    unfit = {name: why for n in range(len(fit)) for name, why in fitted.left_out(n).items()}
    shared = dict(zip(FAMILIES, fitted.shared_weights.tolist(), strict=True))
    return summary | {"shared_weights": shared, "left_out": unfit}


def _answer(fitted: Fitted, summary: dict[str, Any]) -> str:
    strata = f", averaged over {summary['strata']} strata" if summary["strata"] > 1 else ""
    answer = (
        f"The share of people below any value of {fitted.settings.value} differs between the "
        f"ensemble and the data by at most {100 * summary['ks']:.1f} percentage points{strata}"
        + (": a poor fit." if summary["ks"] > POOR_FIT else ".")
    )
    if summary["held_out_ks"] is None:
        return answer
    return answer + (
        f" On people held out of the fit the gap was {100 * summary['held_out_ks']:.1f} points, "
        f"against {100 * summary['best_family_held_out_ks']:.1f} for the best single family."
    )


def _sections(
    fitted: Fitted, tables: dict[str, pd.DataFrame], unfit: dict[str, str]
) -> list[Section]:
    strata = len(fitted.samples)
    which = f" The {STRATA_DRAWN} largest strata are drawn." if strata > STRATA_DRAWN else ""
    distribution: list[str | Plot | Listing] = [
        Plot(
            "distribution",
            f"The data, the ensemble and the best single family.{which}",
            partial(_draw_densities, fitted),
            inches=(7.0, 3.4 if strata <= 3 else 5.0),
        )
    ]
    for name, caption in (
        ("thresholds", "Shares above each threshold"),
        ("quantiles", "Quantiles"),
    ):
        if len(tables.get(name, ())):
            distribution.append(_listing(f"{caption}, fitted and observed.", tables, name))
    if fitted.survey.unused_rows:
        distribution.append(
            f"Rows not used, for lack of a value, a stratum or any weight: "
            f"{fitted.survey.unused_rows:,}."
        )
    fit: list[str | Plot | Listing] = [
        "KS is the largest gap between two cumulative distributions. The held-out figures compare "
        "one half of the sample with the other, so they include the chance error of both.",
        _listing("The fit.", tables, "fit"),
        Plot("weights", "The weight of each family.", partial(_draw_weights, fitted)),
    ]
    if unfit:
        reasons = "; ".join(f"{name} ({why})" for name, why in unfit.items())
        fit.append(f"Left out where they cannot fit the values: {reasons}.")
    return [Section("The distribution", distribution), Section("Fit and weights", fit)]


def _listing(caption: str, tables: dict[str, pd.DataFrame], name: str) -> Listing:
    more = f" The rest is in {name}.csv." if len(tables[name]) > ROWS_LISTED else ""
    shown = tables[name].rename(columns=lambda column: column.replace("_", " "))
    return Listing(caption + more, shown.head(ROWS_LISTED))


def _largest_strata(fitted: Fitted) -> list[int]:
    return sorted(np.argsort(-fitted.survey.sizes, kind="stable")[:STRATA_DRAWN])


def _draw_densities(fitted: Fitted, figure: Figure) -> None:
    shown = _largest_strata(fitted)
    columns = min(len(shown), 3)
    for position, stratum in enumerate(shown):
        axes = figure.add_subplot(-(-len(shown) // columns), columns, position + 1)
        sample, ensemble = fitted.samples[stratum], fitted.distributions[stratum]
        low, high = ensemble.quantile([0.002, 0.995])
        edges = np.linspace(low, high, int(np.clip(fitted.survey.sizes[stratum] ** 0.5, 8, 40)))
        mass = np.histogram(sample.values, edges, weights=sample.after - sample.before)[0]
        axes.stairs(mass / np.diff(edges), edges, fill=True, color="0.85", label="Data")
        values = np.linspace(low, high, 300)[1:]
        name = list(FAMILIES)[np.nanargmin(fitted.family_ks[stratum])]
        single = EnsembleDistribution({name: 1}, sample.mean, sample.sd)
        axes.plot(values, ensemble.pdf(values), color="C0", label="Ensemble")
        axes.plot(values, single.pdf(values), "--", color="C1", label=name)
        axes.set(xlabel=fitted.settings.value, ylabel="" if position % columns else "Density")
        axes.set_title(fitted.survey.name(stratum) if fitted.settings.by else "", fontsize="small")
        axes.legend(fontsize="x-small")


def _draw_weights(fitted: Fitted, figure: Figure) -> None:
    axes = figure.subplots()
    shared = fitted.settings.shared_weights
    shown = [0] if shared else _largest_strata(fitted)
    used = fitted.weights[shown].max(axis=0) > 0
    places, height = np.arange(used.sum()), 0.8 / len(shown)
    for position, stratum in enumerate(shown):
        weights = fitted.weights[stratum, used]
        axes.barh(places + position * height, weights, height, label=fitted.survey.name(stratum))
    axes.set_yticks(places + 0.4 - height / 2, np.array(list(FAMILIES))[used])
    axes.set(xlabel="Weight")
    axes.invert_yaxis()
    if len(shown) > 1:
        axes.legend(fontsize="small")


def _methods(fitted: Fitted) -> str:
    settings = fitted.settings
    within = f" within strata of {' and '.join(settings.by)}" if settings.by else ""
    weighted = "survey-weighted " if settings.weight else ""
    shared = ", averaged over the strata," if settings.by and settings.shared_weights else ""
    families = max(len(FAMILIES) - len(fitted.left_out(n)) for n in range(len(fitted.samples)))
    return (
        f"The distribution of {settings.value} was estimated{within} as a mixture of {families} "
        f"families, each matched to the {weighted}mean and standard deviation (Bannick et al. "
        f"2020). The weights that minimise the Kolmogorov–Smirnov distance{shared} to the "
        f"{weighted}empirical distribution were found exactly, by linear programming. Held-out "
        f"distances are means over {settings.repeats} random splits into halves, with the moments, "
        "the weights and the best single family all taken from the other half."
    )


def _model(fitted: Fitted) -> dict[str, Any]:
    coded = {name: pd.factorize(labels) for name, labels in fitted.survey.strata.items()}
    return {
        "value": fitted.settings.value,
        "by": [{"name": name, "levels": list(levels)} for name, (_, levels) in coded.items()],
        "strata": np.array([codes for codes, _ in coded.values()], dtype=np.int64).T,
        "shares": fitted.survey.shares,
        "moments": np.array([(sample.mean, sample.sd) for sample in fitted.samples]),
        "families": list(FAMILIES),
        "weights": fitted.weights,
        "shared_weights": fitted.shared_weights,
        "quantiles": list(fitted.settings.quantiles),
    }

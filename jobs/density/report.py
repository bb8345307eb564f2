"""What a density campaign tells its reader."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fanfold.jobs.density.tables import (
    Fitted,
    fit_table,
    quantile_table,
    threshold_table,
    weight_table,
)
from fanfold.methods.densities.density_ensemble import EnsembleDistribution
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.phrases import capitalised, joined, number_text
from fanfold.pipeline.findings import Findings, Listing, Plot, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRATA_DRAWN = 6
ROWS_LISTED = 30
THRESHOLDS_NAMED = 3
POOR_FIT = 0.1
NOTABLE_SHARE = 0.001
_HEADINGS = {
    "rows": "Rows",
    "mean": "Mean",
    "sd": "SD",
    "ks": "KS",
    "held_out_ks": "Held-out KS",
    "best_family": "Best family",
    "best_family_ks": "Family's KS",
    "best_family_held_out_ks": "Family, held out",
    "threshold": "Threshold",
    "share_above": "Fitted",
    "probability": "Share below",
    "quantile": "Fitted",
    "observed": "Observed",
}


def findings(fitted: Fitted) -> Findings:
    tables = {
        "weights": weight_table(fitted),
        "fit": fit_table(fitted),
        "quantiles": quantile_table(fitted),
    }
    if fitted.settings.thresholds:
        tables["thresholds"] = threshold_table(fitted)
    summary = _summary(fitted, tables["fit"])
    shown = ["rows", "mean", "sd", "ks", "held_out_ks"]
    return Findings(
        answer=f"{_description(fitted, tables)} {_fit_verdict(fitted, summary)}",
        sections=_sections(fitted, tables, summary["left_out"]),
        methods=_methods(fitted),
        tables=tables,
        summary=summary,
        preview=_listed(tables["fit"][[*fitted.settings.by, *shown]].head(10)),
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


def _description(fitted: Fitted, tables: dict[str, pd.DataFrame]) -> str:
    """Of the whole surveyed population, its strata mixed."""
    settings, shares, fit = fitted.settings, fitted.survey.shares, tables["fit"]
    mean = shares @ fit["mean"]
    sd = (shares @ (fit["sd"] ** 2 + (fit["mean"] - mean) ** 2)) ** 0.5
    text = (
        f"In {fit['rows'].sum():,} rows, {settings.value} has a "
        f"{'survey-weighted ' if settings.weight else ''}mean of {number_text(mean)} "
        f"(SD {number_text(sd)})."
    )
    if not settings.thresholds:
        return text
    above, observed = (
        shares @ tables["thresholds"][name].to_numpy().reshape(len(fit), -1)
        for name in ("share_above", "observed")
    )
    phrases = [
        f"{number_text(100 * share)}% above {threshold:g} (observed: {number_text(100 * seen)}%)"
        for threshold, share, seen in zip(settings.thresholds, above, observed, strict=True)
    ]
    return f"{text} The fitted distribution puts {joined(phrases[:THRESHOLDS_NAMED])}."


def _fit_verdict(fitted: Fitted, summary: dict[str, Any]) -> str:
    worst, several = fitted.ks.max(), summary["strata"] > 1
    text = (
        f"The fitted share below any value is within {100 * worst:.1f} percentage points of the "
        f"observed one{' in every stratum' if several else ''}."
    )
    if poor := np.count_nonzero(fitted.ks > POOR_FIT):
        where = f" in {poor} of the {summary['strata']} strata" if several else ""
        text += f" That is a poor fit{where}."
    if summary["held_out_ks"] is None:
        return text
    return text + (
        f" On held-out rows that gap averaged {100 * summary['held_out_ks']:.1f} points, against "
        f"{100 * summary['best_family_held_out_ks']:.1f} for the best single family of curves."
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
    distribution.append(
        "These figures carry no confidence intervals. In the far tails a good overall fit can "
        "still be out by a large factor: compare a small share with the observed one."
    )
    below_zero = max(float(each.cdf(0)) for each in fitted.distributions)
    if fitted.survey.values.min() >= 0 and below_zero >= NOTABLE_SHARE:
        distribution.append(
            f"No value is negative, yet the fitted distribution puts up to {below_zero:.1%} of "
            "people below zero. Do not rely on its lowest quantiles."
        )
    if fitted.survey.unused_rows:
        distribution.append(
            f"Rows not used, for lack of a value, a stratum or any weight: "
            f"{fitted.survey.unused_rows:,}."
        )
    fit: list[str | Plot | Listing] = [
        "KS, the Kolmogorov–Smirnov distance, is the largest gap between the fitted and the "
        "observed share below any value. The held-out figures compare one half of the sample with "
        "the other, so they include the chance error of both.",
        _listing("The fit of the ensemble, and of the best single family.", tables, "fit"),
        Plot("weights", "The weight of each family.", partial(_draw_weights, fitted)),
    ]
    if unfit:
        reasons = "; ".join(f"{_family_title(name)} ({why})" for name, why in unfit.items())
        fit.append(f"Left out where they cannot fit the values: {reasons}.")
    return [Section("The distribution", distribution), Section("Fit and weights", fit)]


def _listing(caption: str, tables: dict[str, pd.DataFrame], name: str) -> Listing:
    more = f" The rest is in tables/{name}.csv." if len(tables[name]) > ROWS_LISTED else ""
    return Listing(caption + more, _listed(tables[name].head(ROWS_LISTED)))


def _listed(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.copy()
    for name in table.columns.intersection(["threshold", "probability"]):
        if is_numeric_dtype(table[name]):
            shown[name] = table[name].map("{:g}".format)
    if "best_family" in table:
        shown["best_family"] = table["best_family"].map(_family_title)
    return shown.rename(columns=_HEADINGS)


def _family_title(family: str) -> str:
    words = [word.title() if word in ("gumbel", "weibull") else word for word in family.split("_")]
    return capitalised(("-" if words[0] == "log" else " ").join(words))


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
        axes.plot(values, single.pdf(values), "--", color="C1", label=_family_title(name))
        axes.set(xlabel=fitted.settings.value, ylabel="" if position % columns else "Density")
        axes.set_title(fitted.survey.name(stratum) if fitted.settings.by else "")
        axes.legend(fontsize="small" if columns < 3 else "x-small", handlelength=1.2)


def _draw_weights(fitted: Fitted, figure: Figure) -> None:
    axes = figure.subplots()
    shared = fitted.settings.shared_weights
    shown = [0] if shared else _largest_strata(fitted)
    used = fitted.weights[shown].max(axis=0) > 0
    places, height = np.arange(used.sum()), 0.8 / len(shown)
    for position, stratum in enumerate(shown):
        weights = fitted.weights[stratum, used]
        axes.barh(places + position * height, weights, height, label=fitted.survey.name(stratum))
    axes.set_yticks(places + 0.4 - height / 2, map(_family_title, np.array(list(FAMILIES))[used]))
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

"""What a density campaign tells its reader."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fanfold.jobs.density.plots import STRATA_DRAWN, draw_densities, draw_weights, family_title
from fanfold.jobs.density.saved_model import save
from fanfold.jobs.density.tables import (
    DensityResults,
    fit_table,
    mass_table,
    overall_shares,
    quantile_table,
    threshold_table,
    weight_table,
)
from fanfold.methods.densities.moment_families import FAMILIES
from fanfold.methods.densities.survey_design import effective_size
from fanfold.phrases import joined, number_text
from fanfold.pipeline.findings import Findings, Listing, Plot, Section
from fanfold.tables.study import Caution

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
    "low": "95% low",
    "high": "95% high",
    "effective_rows": "Effective rows",
    "value": "Value",
    "share": "Share",
}


def findings(fitted: DensityResults) -> Findings:
    tables = {
        "weights": weight_table(fitted),
        "fit": fit_table(fitted),
        "quantiles": quantile_table(fitted),
    }
    if fitted.settings.thresholds:
        tables["thresholds"] = threshold_table(fitted)
    if any(sample.masses for sample in fitted.samples):
        tables["point_masses"] = mass_table(fitted)
    summary = _summary(fitted, tables["fit"])
    shown = ["rows", "mean", "sd", "ks", "held_out_ks"]
    return Findings(
        answer=f"{_description(fitted, tables['fit'], summary)} {_fit_verdict(fitted, summary)}",
        sections=_sections(fitted, tables, summary["left_out"]),
        methods=_methods(fitted),
        tables=tables,
        summary=summary,
        preview=_listed(tables["fit"][[*fitted.settings.by, *shown]].head(10)),
        model=save(fitted),
        cautions=_missed_shares(fitted),
    )


def _summary(fitted: DensityResults, fit: pd.DataFrame) -> dict[str, Any]:
    """Distances are averaged over the strata, by their numbers of rows."""
    summary: dict[str, Any] = {"rows": int(fit["rows"].sum()), "strata": len(fit)}
    for name in ("ks", "best_family_ks", "held_out_ks", "best_family_held_out_ks"):
        known = fit.dropna(subset=name)
        summary[name] = np.average(known[name], weights=known["rows"]) if len(known) else None
    unfit = {name: why for n in range(len(fit)) for name, why in fitted.left_out(n).items()}
    shared = dict(zip(FAMILIES, fitted.shared_weights.tolist(), strict=True))
    return summary | {
        "effective_rows": effective_size(fitted.survey.weights),
        "thresholds": overall_shares(fitted).to_dict("records"),
        "shared_weights": shared,
        "point_masses": {repr(value): share for value, share in fitted.shared_heaps.items()},
        "left_out": unfit,
    }


def _missed_shares(fitted: DensityResults) -> list[Caution]:
    """Thresholds at which the curve lies outside the survey's own interval."""
    missed = [
        f"{row.threshold:g} (fitted {row.share_above:.2%}, observed {row.observed:.2%})"
        for row in overall_shares(fitted).itertuples()
        if row.share_above in (row.low, row.high) and abs(row.share_above - row.observed) > 1e-4
    ]
    value = fitted.settings.value
    text = f"The curve does not follow the share of {value} above {joined(missed)}."
    return [Caution(f"{text} Quote the observed share.", (value,))] if missed else []


def _description(fitted: DensityResults, fit: pd.DataFrame, summary: dict[str, Any]) -> str:
    """Of the whole surveyed population, its strata mixed."""
    settings, shares = fitted.settings, fitted.survey.shares
    effective = f" (effective sample size {summary['effective_rows']:,.0f})" * bool(settings.weight)
    mean = shares @ fit["mean"]
    sd = (shares @ (fit["sd"] ** 2 + (fit["mean"] - mean) ** 2)) ** 0.5
    text = (
        f"In {fit['rows'].sum():,} rows{effective}, {settings.value} has a "
        f"{'survey-weighted ' if settings.weight else ''}mean of {number_text(mean)} "
        f"(SD {number_text(sd)})."
    )
    if not settings.thresholds:
        return text
    phrases = [
        "{share_above}% above {threshold:g} (95% interval {low}% to {high}%; observed "
        "{observed}%)".format(
            **{name: number_text(100 * x) for name, x in row.items() if name != "threshold"},
            threshold=row["threshold"],
        )
        for row in summary["thresholds"]
    ]
    return f"{text} The fitted distribution puts {joined(phrases[:THRESHOLDS_NAMED])}."


def _fit_verdict(fitted: DensityResults, summary: dict[str, Any]) -> str:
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
    fitted: DensityResults, tables: dict[str, pd.DataFrame], unfit: dict[str, str]
) -> list[Section]:
    strata = len(fitted.samples)
    which = f" The {STRATA_DRAWN} largest strata are drawn." if strata > STRATA_DRAWN else ""
    distribution: list[str | Plot | Listing] = [
        Plot(
            "distribution",
            f"The data, the ensemble and the best single family.{which}",
            partial(draw_densities, fitted),
            inches=(7.0, 3.4 if strata <= 3 else 5.0),
        )
    ]
    for name, caption in (
        ("thresholds", "Shares above each threshold"),
        ("quantiles", "Quantiles"),
    ):
        if len(tables.get(name, ())):
            distribution.append(_listing(f"{caption}, fitted and observed.", tables, name))
    if "point_masses" in tables:
        caption = "Exact values that have a share of their own, and are not part of the curves."
        distribution.append(_listing(caption, tables, "point_masses"))
    distribution.append(
        f"The intervals allow for {_design(fitted)}. In the far tails a good overall fit can "
        "still be out by a large factor: compare a small share with the observed one."
    )
    below_zero = max(float(each.cdf(-1e-12)) for each in fitted.distributions)
    if fitted.survey.values.min() >= 0 and below_zero >= NOTABLE_SHARE:
        distribution.append(
            f"No value is negative, yet the fitted distribution puts up to {below_zero:.1%} of "
            "people below zero. Do not rely on its lowest quantiles."
        )
    if unused := np.count_nonzero(~fitted.survey.used):
        distribution.append(
            f"Rows not used, for lack of a value, a stratum or any weight: {unused:,}."
        )
    fit: list[str | Plot | Listing] = [
        "KS, the Kolmogorov–Smirnov distance, is the largest gap between the fitted and the "
        "observed share below any value. The held-out figures compare one half of the sample with "
        "the other, so they include the chance error of both.",
        _listing("The fit of the ensemble, and of the best single family.", tables, "fit"),
        Plot("weights", "The weight of each family.", partial(draw_weights, fitted)),
    ]
    if unfit:
        reasons = "; ".join(f"{family_title(name)} ({why})" for name, why in unfit.items())
        fit.append(f"Left out where they cannot fit the values: {reasons}.")
    return [Section("The distribution", distribution), Section("Fit and weights", fit)]


def _listing(caption: str, tables: dict[str, pd.DataFrame], name: str) -> Listing:
    more = f" The rest is in tables/{name}.csv." if len(tables[name]) > ROWS_LISTED else ""
    return Listing(caption + more, _listed(tables[name].head(ROWS_LISTED)))


def _listed(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.drop(columns=["mean_low", "mean_high", "heap"], errors="ignore")
    for name in table.columns.intersection(["threshold", "probability"]):
        if is_numeric_dtype(table[name]):
            shown[name] = table[name].map("{:g}".format)
    if "best_family" in table:
        shown["best_family"] = table["best_family"].map(family_title)
    return shown.rename(columns=_HEADINGS)


def _design(fitted: DensityResults) -> str:
    survey, settings = fitted.survey, fitted.settings
    clustered = len(np.unique(survey.cluster)) < len(survey.cluster)
    parts = {
        "the survey weights": settings.weight,
        f"{len(survey.clusters_in):,} sampling strata": settings.design_strata,
        f"{survey.clusters_in.sum():,} clusters": clustered,
    }
    return joined([text for text, applies in parts.items() if applies]) or "simple random sampling"


def _methods(fitted: DensityResults) -> str:
    settings = fitted.settings
    within = f" within strata of {' and '.join(settings.by)}" if settings.by else ""
    weighted = "survey-weighted " if settings.weight else ""
    shared = ", averaged over the strata," if settings.by and settings.shared_weights else ""
    shrunk = ", and shrunk towards the best single family" * settings.shrink
    masses = "Heaps and isolated values were kept as point masses. " * any(
        sample.masses for sample in fitted.samples
    )
    families = max(len(FAMILIES) - len(fitted.left_out(n)) for n in range(len(fitted.samples)))
    return (
        f"The distribution of {settings.value} was estimated{within} as a mixture of {families} "
        f"families, each matched to the {weighted}mean and standard deviation (Bannick et al. "
        f"2020). The weights that minimise the Kolmogorov–Smirnov distance{shared} to the "
        f"{weighted}empirical distribution were found exactly, by linear programming{shrunk}. "
        f"{masses}Intervals allow for {_design(fitted)}, by Taylor linearisation, with Korn and "
        "Graubard's limits for shares and Woodruff's for quantiles. Held-out "
        f"distances are means over {settings.repeats} random splits into halves, with the moments, "
        "the weights and the best single family all taken from the other half."
    )

"""What a CODEm campaign tells its reader."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.codem import plots
from fanfold.jobs.codem.responses import ModelledQuantity
from fanfold.jobs.codem.tables import Ensemble, component_table, covariate_table, psi_table
from fanfold.phrases import counted, joined, number_text, with_interval
from fanfold.pipeline.findings import Findings, Listing, Plot, Section

LOWEST_COVERAGE = 0.9
PLACES_LISTED = 12
_MEASURES = {
    "expected_deaths": ("Deaths", 1, 0),
    "standardised_rate": ("Age-standardised, per 100,000", plots.PER, 1),
    "years_of_life_lost": ("Years of life lost", 1, 0),
}
_COMPONENT_HEADINGS = {
    "rank": "Rank",
    "response": "Response",
    "smoothing": "Smoothing",
    "covariates": "Covariates",
    "draws": "Draws",
    "test_1_rmse": "Test 1 RMSE",
}


def findings(ensemble: Ensemble) -> Findings:
    components, covariates = component_table(ensemble), covariate_table(ensemble)
    summary = _summary(ensemble)
    return Findings(
        answer=_answer(ensemble),
        sections=[
            _estimates_section(ensemble),
            _planning_section(ensemble),
            _test_section(ensemble, summary["test_2"]),
            _ensemble_section(ensemble, components, covariates),
        ],
        methods=_methods(ensemble),
        tables={
            **ensemble.tables,
            "components": components,
            "covariates": covariates,
            "psi": psi_table(ensemble),
        },
        summary=summary,
        preview=_last_years(ensemble),
    )


def _summary(ensemble: Ensemble) -> dict[str, Any]:
    ranking, test = ensemble.ranking, ensemble.test
    names = ("rmse", "trend", "deviance")
    mixed = (*test.by_psi[ranking.choice].tolist(), test.deviance)
    best = (*test.errors[ranking.best].tolist(), test.best_deviance)
    return {
        "components": len(ranking.ranks),
        "psi": ranking.psi,
        "draws": ensemble.settings.draws,
        "test_2": {
            "rows": len(test.deaths),
            "coverage": float(test.covered.mean()),
            "ensemble": dict(zip(names, mixed, strict=True)),
            "best_component": dict(zip(names, best, strict=True)),
        },
    }


def _last_years(ensemble: Ensemble) -> pd.DataFrame:
    last = ensemble.overall.tail(5)
    years = last[ensemble.settings.year].map("{:g}".format)
    return pd.DataFrame(
        {
            "Year": years.mask(last["extrapolated"], years + " (extrapolated)"),
            "Deaths": last["expected_deaths"],
            "Per 100,000": plots.PER * last["rate"],
            "95% low": plots.PER * last["rate_low"],
            "95% high": plots.PER * last["rate_high"],
        }
    )


def _answer(ensemble: Ensemble) -> str:
    last = ensemble.overall.query("not extrapolated").iloc[-1]
    deaths, low, high = (last[f"expected_deaths{end}"] for end in ("", "_low", "_high"))
    coverage = ensemble.test.covered.mean()
    column = ensemble.settings.deaths
    cause = "" if column.lower() == "deaths" else f" counted as {column}"
    return (
        f"In {last[ensemble.settings.year]:g} there were an estimated {deaths:,.0f} deaths{cause} "
        f"(95% interval {low:,.0f} to {high:,.0f}) in all the places and ages of the table, or "
        f"{number_text(plots.PER * last['rate'])} per 100,000.{_trend(ensemble)} "
        f"When data were hidden from the model, its 95% intervals held {coverage:.0%} of the "
        "hidden counts" + (": take them as too narrow." if coverage < LOWEST_COVERAGE else ".")
    )


def _trend(ensemble: Ensemble) -> str:
    change = ensemble.whole(ensemble.tables["change"]).dropna(subset="percent_change")
    for measure, words in (("standardised_rate", "age-standardised"), ("rate", "crude")):
        for row in change[change["measure"] == measure].itertuples():
            percent = with_interval(row.percent_change, row.low, row.high, 1)
            return (
                f" From {row.from_year:g} to {row.to_year:g} the {words} rate changed by "
                f"{percent.replace(' (', '% (')}."
            )
    return ""


def _planning_section(ensemble: Ensemble) -> Section:
    settings, totals = ensemble.settings, ensemble.tables["totals"]
    year = ensemble.overall.query("not extrapolated")[settings.year].iloc[-1]
    narrower = [name for name in settings.keys[1:] if name != settings.year]
    rows = totals[(totals[settings.year] == year) & totals[narrower].isna().all(axis=1)]
    rows = rows.nlargest(PLACES_LISTED, "expected_deaths")
    listed = pd.DataFrame({"Place": rows[settings.location[0]].fillna("All places")})
    for name, (title, scale, digits) in _MEASURES.items():
        if name in rows:
            ends = scale * rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            listed[title] = [with_interval(mean, low, high, digits) for mean, low, high in ends]
    parts: list[str | Listing] = [
        Listing(f"The places with most deaths in {year:g}, with 95% intervals.", listed),
        "Every place and year is in tables/totals.csv, totals_by_sex.csv and totals_by_age.csv, "
        "and the change between years is in change.csv. For the draws behind them, set "
        "save_draws = true and run again.",
    ]
    if "standardised_rate" not in totals:
        parts.append(
            "There are no age-standardised rates, since the table has no age labels that state "
            "distinct ages. If it has age groups, give codem.standard_population and "
            "codem.life_expectancy."
        )
    return Section("Totals and trends", parts)


def _estimates_section(ensemble: Ensemble) -> Section:
    return Section(
        "Estimates",
        [
            Plot(
                "overall",
                "The crude death rate of all the places and ages in the table.",
                partial(plots.draw_overall, ensemble),
            ),
            Plot(
                "series",
                "Series from the best recorded to the worst. Points are data; the band is the 95% "
                "interval of the underlying rate, which single counts scatter beyond. "
                "Outliers are ringed.",
                partial(plots.draw_series, ensemble),
                inches=(7.0, 4.6),
            ),
            _gaps(ensemble),
        ],
    )


def _gaps(ensemble: Ensemble) -> str:
    panel = ensemble.panel
    cells = np.unique(panel.cell[panel.observed])
    unseen = panel.locations - len(np.unique(panel.grid_index[0][panel.observed]))
    beyond = ensemble.overall["extrapolated"].sum()
    zeros = np.mean((panel.deaths + panel.deaths_width)[panel.observed] == 0)
    sentences = [
        f"{len(cells):,} of the {len(np.unique(panel.cell)):,} cells have data, and "
        f"{zeros:.0%} of the counts are zero."
    ]
    if unseen:
        sentences.append(
            f"Locations with no data: {unseen} of {panel.locations}. Their estimates rest on "
            "covariates and on the places around them."
        )
    if suppressed := np.count_nonzero(panel.deaths_width[panel.observed]):
        sentences.append(f"Suppressed counts, each taken as a range: {suppressed:,}.")
    if beyond:
        sentences.append(
            f"Years outside the range of the data: {beyond}. They are marked as extrapolated, and "
            "are no forecast."
        )
    return " ".join(sentences)


def _test_section(ensemble: Ensemble, test: dict[str, Any]) -> Section:
    errors = pd.DataFrame([test["ensemble"], test["best_component"]]).rename(
        columns={"rmse": "RMSE of log rate", "trend": "RMSE of trend", "deviance": "Deviance"}
    )
    errors.insert(0, "Model", ["Ensemble", "Best component of test 1"])
    return Section(
        "Error on untouched data",
        [
            f"Test 2 is {counted(test['rows'], 'row')} that took no part in choosing the model. "
            "Test 1 is other hidden rows, which ranked its components and chose ψ. "
            f"The 95% predictive intervals held {test['coverage']:.1%} of the counts of test 2. "
            "Where counts are small, intervals of whole numbers hold more than 95%. Shocks are in "
            "neither test: a shock that was not registered cannot be foreseen.",
            Listing("Errors on test 2. They include the counts' own chance variation.", errors),
            Plot(
                "test",
                "Each count of test 2 against its prediction.",
                partial(plots.draw_test, ensemble),
            ),
        ],
    )


def _ensemble_section(
    ensemble: Ensemble, components: pd.DataFrame, covariates: pd.DataFrame
) -> Section:
    leading = components.head(10)[list(_COMPONENT_HEADINGS)]
    leading = leading.replace({"covariates": {"": "none"}}).rename(columns=_COMPONENT_HEADINGS)
    parts: list[str | Plot | Listing] = [
        Plot(
            "psi",
            "The higher ψ, the more weight goes to the best-ranked components (left). On the "
            "right is the ensemble's error at each ψ, beside that of its best component.",
            partial(plots.draw_psi, ensemble),
        ),
        Listing(f"The best of the {len(components)} components.", leading),
    ]
    if len(covariates):
        caption = (
            "The weight of each covariate. It measures use in prediction, not a causal effect."
        )
        height = 1.0 + 0.25 * len(covariates)
        draw = partial(plots.draw_covariates, covariates)
        parts.append(Plot("covariates", caption, draw, inches=(7.0, height)))
    return Section("The ensemble", parts)


def _methods(ensemble: Ensemble) -> str:
    settings = ensemble.settings
    responses = [
        each.value for each in ensemble.library.sets if each is not ModelledQuantity.ALL_CAUSES
    ]
    fixed = "age, sex" if settings.sex else "age"
    nested = "nested " * (len(settings.location) > 1)
    selection = (
        f"Sets of {len(settings.covariates)} candidate covariates were searched by level, and kept "
        "if every term was significant at 5% with its prior sign. "
    )
    return (
        "Mortality was estimated with a Cause of Death Ensemble model (Bannick et al. 2020). "
        + (selection if settings.covariates else "")
        + f"The {len(ensemble.draws)} components modelled {', '.join(responses[:-1])} or "
        f"{responses[-1]}, with fixed effects of {fixed} and year, and {nested}random "
        "intercepts for "
        f"{joined(settings.location)}; each was fitted alone, with nested Matérn Gaussian "
        "processes over time, and with those after smoothing its residuals over space, time and "
        "age. About 15% of the cells (test 2) were set aside, in patterns that copied the data's "
        "gaps or, where those were too few, in runs of years. "
        f"Components were ranked by RMSE plus trend error over {settings.knockouts} further "
        f"knock-outs of 15% (test 1), and weighted by ψ^(N − rank) with "
        f"ψ = {ensemble.ranking.psi:g}, also chosen on test 1. After refitting on all data, "
        f"{settings.draws:,} draws were taken about their weighted mean. Estimates are "
        "the means of the draws, and intervals their 2.5th and 97.5th percentiles. Errors and "
        f"coverage are from test 2.{_adjustments(ensemble)}"
    )


def _adjustments(ensemble: Ensemble) -> str:
    settings, panel, totals = ensemble.settings, ensemble.panel, ensemble.tables["totals"]
    standard = "a given standard" if settings.standard_population else "the WHO world standard"
    life = "a given" if settings.life_expectancy else "the Global Burden of Disease 2019 reference"
    sentences = {
        "Suppressed counts entered the likelihood as ranges.": panel.deaths_width.any(),
        "Populations at risk were scaled by the completeness of registration.": (
            panel.completeness % 1
        ).any(),
        "Shocks were left out of the fit, and their registered deaths added back.": len(
            ensemble.mortality.shocks.rows
        ),
        f"Rates were standardised directly to {standard} population, over the ages of the table.": (
            "standardised_rate" in totals
        ),
        f"Years of life lost used {life} life table, undiscounted.": "years_of_life_lost" in totals,
    }
    return "".join(f" {text}" for text, applies in sentences.items() if applies)

"""What a geostack campaign tells its reader."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.geostack import plots
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.stack import PrevalenceStack
from fanfold.jobs.geostack.surveys import Surveys
from fanfold.jobs.geostack.validation import SCHEMES, validation_table
from fanfold.methods.common.arrays import Floats
from fanfold.methods.small_areas.prevalence_learners import LEARNERS
from fanfold.phrases import joined, number_text
from fanfold.pipeline.findings import Findings, Listing, Plot, Section

LOWEST_COVERAGE = 0.9
_TITLES = {
    "stack": "Stack",
    "gam": "Additive model",
    "boosted_trees": "Boosted trees",
    "lasso": "Lasso",
    "process_alone": "The Gaussian process alone",
    "random_forest": "Random forest",
}


@dataclass(frozen=True)
class MapResults:
    settings: Settings
    surveys: Surveys
    stack: PrevalenceStack
    estimates: pd.DataFrame
    held_out_log_odds: Floats
    held_out_components: Floats


def findings(mapped: MapResults, model: dict[str, Any]) -> Findings:
    stack = mapped.stack
    shares = (1 - stack.forest_share) * np.append(stack.weights, 1 - stack.weights.sum())
    names = [*LEARNERS, "process_alone", "random_forest"]
    weights = pd.DataFrame({"component": names, "weight": [*shares, stack.forest_share]})
    validation = validation_table(
        mapped.surveys, mapped.held_out_log_odds, mapped.held_out_components
    )
    stacked = validation[validation["model"] == "stack"].set_index("folds")
    return Findings(
        answer=_answer(mapped, stacked),
        sections=[
            _map_section(mapped),
            _validation_section(mapped, validation),
            _stack_section(mapped, weights),
        ],
        methods=_methods(mapped),
        tables={"weights": weights, "estimates": mapped.estimates, "validation": validation},
        summary={
            "surveys": len(mapped.surveys.values),
            "weights": dict(zip(names, weights["weight"].tolist(), strict=True)),
            "validation": stacked.drop(columns="model").to_dict("index"),
        },
        preview=_listed(validation),
        model=model,
    )


def _answer(mapped: MapResults, stacked: pd.DataFrame) -> str:
    lowest, highest = mapped.estimates["prevalence"].agg(["min", "max"])
    random, blocked = 100 * stacked.loc[list(SCHEMES), "rmse"]
    answer = (
        f"Estimated prevalence at the sites runs from {lowest:.1%} to {highest:.1%}. Surveys "
        f"hidden from the model were missed by {random:.1f} percentage points (root mean square) "
        f"when their neighbours were known, and by {blocked:.1f} when their whole area was hidden. "
        f"One figure for all sites would miss by {100 * mapped.surveys.observed.std():.1f}."
    )
    coverage = stacked["coverage"]
    if coverage.min() < LOWEST_COVERAGE:
        answer += (
            f" In {coverage.idxmin()} folds the 95% intervals held only {coverage.min():.1%} of "
            "the counts: take them as too narrow."
        )
    return answer


def _map_section(mapped: MapResults) -> Section:
    settings, surveys = mapped.settings, mapped.surveys
    caption = "Prevalence, and its uncertainty in percentage points. The dots are the surveys."
    caption += " Places with no survey nearby are left blank."
    if settings.time:
        caption += f" The map is for {settings.time} {surveys.values[:, 2].max():g}."
    if settings.covariates:
        caption += (
            " Covariates between the surveys were interpolated for this picture: for a map to "
            "publish, run fanfold predict on a grid that has their real values."
        )
    draw = partial(plots.draw_maps, surveys, mapped.stack, settings.position)
    parts: list[str | Plot] = [Plot("map", caption, draw, (7.0, plots.map_height(surveys)))]
    if missing := np.isnan(surveys.values).any(axis=1).sum():
        parts.append(f"Surveys that lack a covariate, and were given its median: {missing:,}.")
    parts.append(
        "For the prevalence in districts, and the chance that it exceeds a threshold, run: "
        "fanfold predict DIR grid.csv --by district --population people --above 0.2"
    )
    return Section("The map", parts)


def _validation_section(mapped: MapResults, validation: pd.DataFrame) -> Section:
    draw = partial(plots.draw_validation, mapped.surveys, mapped.held_out_log_odds)
    return Section(
        "Validation",
        [
            "Random folds tell how well the map does among the surveys. Blocked folds hide a whole "
            "area at a time, and tell how well it does away from them: quote those for any place "
            "with no survey near it.",
            Plot("validation", "Each survey against its prediction when held out.", draw),
            Listing(
                "Held-out errors: the RMSE of prevalence, the mean binomial deviance, and the "
                "share of counts in their 95% predictive intervals.",
                _listed(validation),
            ),
        ],
    )


def _listed(validation: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Folds": validation["folds"].str.capitalize(),
            "Model": validation["model"].map(_TITLES),
            "RMSE (points)": 100 * validation["rmse"],
            "Deviance": validation["deviance"],
            "Coverage (%)": 100 * validation["coverage"],
        }
    )


def _stack_section(mapped: MapResults, weights: pd.DataFrame) -> Section:
    rows = pd.DataFrame(
        {"Component": weights["component"].map(_TITLES), "Weight": weights["weight"]}
    )
    return Section("The stack", [Listing("The weight of each component.", rows), _field(mapped)])


def _field(mapped: MapResults) -> str:
    kernel = mapped.stack.field.kernel
    scales = [
        f"{kernel.variances[kernel.lengths == length].sum() ** 0.5:.2f} at {number_text(length)} km"
        for length in np.unique(kernel.lengths)
    ]
    text = (
        f"On the scale of log odds, the SD of the spatial field at each length scale is "
        f"{joined(scales)}. Sites depart from it with an SD of {kernel.nugget**0.5:.2f}."
    )
    if mapped.settings.time:
        changing = kernel.variances[kernel.decay_rates > 0].sum() / kernel.variances.sum()
        text += f" Of the field's variance, {changing:.0%} changes over time."
    return text


def _methods(mapped: MapResults) -> str:
    settings, surveys = mapped.settings, mapped.surveys
    return (
        f"Prevalence was mapped from {len(surveys.values):,} surveys of "
        f"{surveys.tested.sum():,.0f} people by geostatistical stacking (Bannick et al. 2020). A "
        "penalised-spline additive model, boosted trees and a lasso were fitted to "
        f"{joined(settings.predictors[2:]) or 'the coordinates'}"
        f"{' (the trees, to the coordinates too)' if settings.predictors[2:] else ''}. "
        f"Their held-out log odds, from {settings.folds}-fold cross-validation, entered a binomial "
        "model with non-negative weights, a sum of Gaussian processes over "
        f"space{' and time' if settings.time else ''} with {len(mapped.stack.field.knots)} knots, "
        f"{'smooth terms in the covariates, ' if settings.covariates else ''}and independent "
        "variation between sites, fitted by expectation propagation. Its prevalence was averaged "
        f"with that of a random forest, whose weight of {mapped.stack.forest_share:.2f} came from "
        "held-out errors. Predictions use the components refitted to all surveys, and are "
        "posterior means with 95% intervals. The whole procedure was validated in "
        f"{settings.folds} random and {settings.folds} spatially blocked folds."
    )

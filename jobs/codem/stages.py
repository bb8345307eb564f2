"""The stages of a campaign, and what each costs."""

from collections.abc import Sequence

from fanfold.jobs.codem.components import (
    ComponentInputs,
    CovariateInputs,
    fit_components,
    weigh_covariates,
)
from fanfold.jobs.codem.draws import DrawInputs, draw_estimates
from fanfold.jobs.codem.fitting import PILOT_SERIES
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.settings import DRAWS_PER_JOB
from fanfold.methods.small_areas.nested_process import time_kernels
from fanfold.pipeline.stage import Output, Stage

AFTER_DRAWS = ("standard_population", "life_expectancy", "compare_years", "save_draws")
BEFORE_DRAWS = ("draws", *AFTER_DRAWS)


def selection_stage(inputs: CovariateInputs, names: Sequence[str]) -> Stage[CovariateInputs]:
    outputs = {
        "information": Output("float64", {"covariate": names, "other_covariate": names}),
        "evidence": Output("float64", {"covariate": names}),
    }
    return Stage(
        "covariates",
        len(inputs.responses),
        weigh_covariates,
        inputs,
        outputs,
        seconds=fit_seconds(inputs.panel, sets=0),
        unaffected_by=BEFORE_DRAWS,
    )


def fitting_stage(name: str, inputs: ComponentInputs, for_draws: bool) -> Stage[ComponentInputs]:
    panel, rows = inputs.panel, {"row": inputs.longest}
    outputs = {
        "log_values": Output("float32", {"model": inputs.library.widest, **rows}),
        "centre": Output("float32", rows),
        "variance": Output("float32", rows),
        "noise": Output("float32", rows),
    }
    if for_draws:
        terms = {"tier": len(panel.parents) + 2, "term": len(time_kernels(panel.years))}
        outputs |= {
            "slope": Output("float32", rows),
            "precision": Output("float64", dict(zip(("series", "year"), panel.shape, strict=True))),
            "kernel_variances": Output("float64", terms),
        }
    return Stage(
        name,
        len(inputs.splits) * len(inputs.library.responses),
        fit_components,
        inputs,
        outputs,
        seconds=fit_seconds(panel, max(map(len, inputs.library.sets.values()))),
        unaffected_by=BEFORE_DRAWS,
    )


def draws_stage(inputs: DrawInputs) -> Stage[DrawInputs]:
    shape = {"row": inputs.parts.shape[0], "draw": DRAWS_PER_JOB}
    outputs = {
        "rate": Output("float32", shape),
        "deaths": Output("float32", shape),
        "component": Output("int32", {"draw": DRAWS_PER_JOB}),
    }
    jobs = len(inputs.component) // DRAWS_PER_JOB
    return Stage(
        "draws",
        jobs,
        draw_estimates,
        inputs,
        outputs,
        draw_seconds(inputs.panel),
        unaffected_by=AFTER_DRAWS,
    )


def fit_seconds(panel: MortalityPanel, sets: int) -> float:
    series = len(panel.location)
    steps = 13 if series <= 2 * PILOT_SERIES else 5 + 13 * PILOT_SERIES / series
    return steps * _step_seconds(panel) + (sets + 1) * (0.015 + 1e-6 * panel.cells)


def draw_seconds(panel: MortalityPanel) -> float:
    return _step_seconds(panel) + 1.6e-7 * len(panel.cell) * DRAWS_PER_JOB


def job_bytes(panel: MortalityPanel) -> int:
    return 8 * (panel.cells + panel.locations * len(panel.years)) * (4 * _width(panel) + 150)


def _step_seconds(panel: MortalityPanel) -> float:
    return 0.002 + 4e-8 * (panel.cells + panel.locations * len(panel.years)) * _width(panel)


def _width(panel: MortalityPanel) -> int:
    """The numbers that a step holds for each cell: a row of covariances, and of the design."""
    return len(panel.years) + panel.strata + panel.covariates.shape[-1]

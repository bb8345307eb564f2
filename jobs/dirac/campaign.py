"""DIRAC: which pairs of scores are worth averaging (Sniatynski et al. 2022)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fanfold.errors import InputError
from fanfold.jobs.dirac.analyses import ScoreColumns, analyses_of
from fanfold.jobs.dirac.choices import ChoiceInputs, choices_stage, narrowed
from fanfold.jobs.dirac.fits import SimulationFit, fit_stage, training_count
from fanfold.jobs.dirac.pair_results import pair_results
from fanfold.jobs.dirac.pairs import PairInputs, pairs_stage
from fanfold.jobs.dirac.settings import Settings
from fanfold.jobs.dirac.simulation import BATCH, Scenario, designs, simulation_stage
from fanfold.jobs.dirac.simulation_findings import simulation_findings
from fanfold.jobs.dirac.sizes import PAPER_SIZES, Size, sizes_like
from fanfold.methods.score_fusion.fusion_gain import USUAL_SIZE
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Results, Run, Stage
from fanfold.tables.study import Study

MOST_PAIRS = 5_000_000
"""Rows of `pairs.csv`, which is built in memory."""


def plan(study: Study | None, settings: Settings) -> Plan:
    _refuse_idle_settings(study, settings)
    stages: list[Stage[Any]] = []
    memory = pairs = 0
    defaults: dict[str, Any] = {"families": ("gaussian", "emg"), "cases_per_class": PAPER_SIZES}
    if study is not None:
        choosing = _choosing(study, settings)
        analyses = choosing.analyses
        # Which columns are the strongest does not alter the forecast, so they are not sought yet.
        sized = [replace(each, systems=each.systems[: settings.strongest]) for each in analyses]
        pairing = PairInputs(choosing.scores, sized)
        pairs = _pair_count(pairing)
        stages = [pairs_stage(pairing), choices_stage(choosing)]
        memory = 64 * max(len(each.rows) * len(each.systems) for each in analyses)
        sizes = tuple(map(tuple, sizes_like(each.size for each in analyses)))
        defaults = {"families": ("gaussian",), "cases_per_class": sizes}
    unset = {key: value for key, value in defaults.items() if getattr(settings, key) is None}
    settings = settings.model_copy(update=unset)
    simulations = [simulation_stage(design, settings.fusions) for design in designs(settings)]
    fitting = sum(
        0.25 + 4e-6 * training_count(stage.jobs) + 1e-6 * stage.jobs * BATCH
        for stage in simulations
    )
    stages += simulations
    return Plan(
        settings=settings,
        jobs=sum(stage.jobs for stage in stages),
        seconds=sum(stage.jobs * stage.seconds for stage in stages),
        disk=sum(stage.jobs * stage.job_bytes for stage in stages),
        memory=max(memory, 20_000_000, *(200 * sum(each.inputs.size) for each in simulations)),
        reduce_seconds=2 + fitting + 25e-6 * pairs,
    )


def analyse(study: Study | None, settings: Settings, run: Run) -> Findings:
    simulations = [simulation_stage(design, settings.fusions) for design in designs(settings)]
    if study is None:
        fits = _fits(simulations, run(*simulations))
        return simulation_findings(fits, simulations[0].jobs, Size(USUAL_SIZE, USUAL_SIZE))
    # The t-test brings in scipy.stats, which a simulation alone need not wait for.
    from fanfold.jobs.dirac.data_findings import data_findings

    choosing = _choosing(study, settings)
    paired = choosing.analyses
    if settings.strongest:
        paired = [narrowed(choosing.scores, each, settings.strongest) for each in paired]
    pairing = PairInputs(choosing.scores, paired)
    fused, chosen, *simulated = run(pairs_stage(pairing), choices_stage(choosing), *simulations)
    fits = _fits(simulations, simulated)
    usual = Size(*np.median([each.size for each in paired], axis=0).astype(int))
    background = simulation_findings(fits, simulations[0].jobs, usual)
    pairs = pair_results(pairing, fused, fits)
    return data_findings(choosing, chosen, pairs, fits, usual, background, settings)


def _refuse_idle_settings(study: Study | None, settings: Settings) -> None:
    for key, needed, is_there in (
        ("quantiles", "dirac.targets", settings.targets),
        ("targets_as_scores", "dirac.targets", settings.targets),
        ("strongest", "[data]", study),
        ("apply", "[data]", study),
        ("apply_to", "that column in dirac.targets", settings.apply_to in settings.targets),
    ):
        if not is_there and getattr(settings, key) != Settings.model_fields[key].default:
            raise InputError(f"dirac.{key} has no effect without {needed}. Add that, or remove it.")


def _fits(stages: Sequence[Stage[Scenario]], results: Sequence[Results]) -> list[SimulationFit]:
    return [
        fit
        for stage, stored in zip(stages, results, strict=True)
        for fit in fit_stage(stage.inputs, stored, stage.jobs)
    ]


def _choosing(study: Study, settings: Settings) -> ChoiceInputs:
    scores = ScoreColumns.of(study, settings)
    return ChoiceInputs(scores, analyses_of(scores, settings))


def _pair_count(pairing: PairInputs) -> int:
    count = pairing.pairs * len(pairing.analyses)
    if count > MOST_PAIRS:
        fitting = int((2 * MOST_PAIRS / len(pairing.analyses)) ** 0.5)
        raise InputError(
            f"Every pair of {len(pairing.analyses[0].systems):,} columns makes {count:,} fusions, "
            f"and pairs.csv can hold {MOST_PAIRS:,}. Set dirac.strongest to {fitting} or less."
        )
    return count

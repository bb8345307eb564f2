"""The stages that simulate fusions: one for each family and size."""

from dataclasses import dataclass

import numpy as np

from fanfold.jobs.dirac.settings import AMENDABLE, Settings
from fanfold.jobs.dirac.sizes import Size
from fanfold.methods.common.arrays import Floats
from fanfold.methods.score_fusion.pair_fusion import MEASURES
from fanfold.methods.score_fusion.scoring_systems import Family, simulate_fusions
from fanfold.pipeline.stage import Output, Stage

BATCH = 1000
"""Fusions in a job. It is fixed, so that more fusions are only more jobs."""


@dataclass(frozen=True)
class Scenario:
    family: Family
    size: Size


def designs(settings: Settings) -> list[Scenario]:
    """The first family's come first."""
    sizes = [
        Size(entry, entry) if isinstance(entry, int) else Size(*entry)
        for entry in settings.cases_per_class or ()
    ]
    return [Scenario(family, size) for family in settings.families or () for size in sizes]


def simulation_stage(design: Scenario, fusions: int) -> Stage[Scenario]:
    return Stage(
        name=f"{design.family}-{design.size.controls}x{design.size.cases}",
        jobs=-(-fusions // BATCH),
        job=simulate_batch,
        inputs=design,
        outputs={name: Output("float32", {"fusion": BATCH}) for name in MEASURES},
        seconds=BATCH * (0.4e-6 + 19e-9 * sum(design.size)),
        unaffected_by=AMENDABLE,
    )


def simulate_batch(design: Scenario, job: int, generator: np.random.Generator) -> dict[str, Floats]:
    return simulate_fusions(design.family, *design.size, BATCH, generator)

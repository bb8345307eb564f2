"""Running stages with no campaign folder, as the scikit-learn estimators do."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fanfold.pipeline.block import compute_block
from fanfold.pipeline.errors import CampaignError
from fanfold.pipeline.stage import Results, Run, Stage


@dataclass
class MemoryRun(Run):
    seed: int
    client: Any = None

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        return [self._results(stage) for stage in stages]

    def _results(self, stage: Stage[Any]) -> Results:
        block = compute_block(stage, self.seed, range(stage.jobs))
        if block.failures:
            raise CampaignError(next(iter(block.failures.values())))
        arrays = {**block.arrays, "job": np.arange(stage.jobs)}
        return Results(stage.outputs, lambda names: iter([arrays]))

"""Running stages with no campaign folder, as the scikit-learn estimators do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fanfold.pipeline.computing.block import (
    Block,
    attempts,
    block_size,
    check_failures,
    gathered,
    successful,
)
from fanfold.pipeline.settings import MAX_FAILED
from fanfold.pipeline.stage import Arrays, Results, Run, Stage


@dataclass
class MemoryRun(Run):
    seed: int
    client: Any = None
    """A Dask client. Without one, jobs run in this process."""

    def __call__(self, *stages: Stage[Any]) -> list[Results]:
        return [self._results(stage) for stage in stages]

    def _results(self, stage: Stage[Any]) -> Results:
        size = block_size(stage, 0) if self.client else max(stage.jobs, 1)
        spans = [range(at, min(at + size, stage.jobs)) for at in range(0, stage.jobs, size)]
        if self.client:
            [sent] = self.client.scatter([stage], hash=False)
            futures = [self.client.submit(_compute, sent, self.seed, s, pure=False) for s in spans]
            blocks = self.client.gather(futures)
        else:
            blocks = [_compute(stage, self.seed, span) for span in spans]
        failures = {job: text for block in blocks for job, text in block.failures.items()}
        check_failures(stage, failures, MAX_FAILED)
        kept = [successful(block.arrays, span) for block, span in zip(blocks, spans, strict=True)]
        return Results(stage.outputs, partial(_read, kept))


def _compute(stage: Stage[Any], seed: int, jobs: range) -> Block:
    return gathered(stage, jobs, attempts(stage, seed, jobs))


def _read(blocks: list[Arrays], names: Sequence[str]) -> Iterator[Arrays]:
    return ({name: block[name] for name in (*names, "job")} for block in blocks)

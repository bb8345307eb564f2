"""The stage that fuses every pair of a table's columns, in every analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from fanfold.jobs.dirac.analyses import SMALLEST_CLASS, FusionAnalysis, ScoreColumns
from fanfold.jobs.dirac.settings import AMENDABLE
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.score_fusion.pair_fusion import CONDITIONS, MEASURES, TIES, fuse_incomplete
from fanfold.pipeline.stage import Output, Stage

MOST_IN_A_JOB = 5000
VALUES_IN_A_JOB = 50_000_000


@dataclass(frozen=True)
class PairInputs:
    scores: ScoreColumns
    analyses: Sequence[FusionAnalysis]
    """Each has the same number of systems."""

    @property
    def pairs(self) -> int:
        return comb(len(self.analyses[0].systems), 2)

    @property
    def jobs_each(self) -> int:
        rows = max(len(analysis.rows) for analysis in self.analyses)
        return -(-self.pairs // min(max(VALUES_IN_A_JOB // rows, 1), MOST_IN_A_JOB))

    @property
    def batch(self) -> int:
        return -(-self.pairs // self.jobs_each)


def numbered_pairs(numbers: Ints, systems: int) -> Ints:
    """Pairs by their place in the order (0, 1), (0, 2) … (1, 2) …, without listing them all."""
    starts = np.concatenate([[0], np.arange(systems - 1, 0, -1).cumsum()])
    first = np.searchsorted(starts, numbers, "right") - 1
    return np.column_stack([first, numbers - starts[first] + first + 1])


def pairs_stage(pairing: PairInputs) -> Stage[PairInputs]:
    return Stage(
        name="pairs",
        jobs=len(pairing.analyses) * pairing.jobs_each,
        job=fuse_batch,
        inputs=pairing,
        outputs={
            **{name: Output("float64", {"pair": pairing.batch}) for name in (*MEASURES, *TIES)},
            **{name: Output("float32", {"pair": pairing.batch}) for name in CONDITIONS},
        },
        seconds=_job_seconds(pairing),
        unaffected_by=AMENDABLE,
    )


def fuse_batch(pairing: PairInputs, job: int, generator: np.random.Generator) -> dict[str, Floats]:
    number, part = divmod(job, pairing.jobs_each)
    analysis = pairing.analyses[number]
    # An analysis's last job repeats its last pair to fill the batch.
    numbers = np.minimum(part * pairing.batch + np.arange(pairing.batch), pairing.pairs - 1)
    used, pairs = np.unique(numbered_pairs(numbers, len(analysis.systems)), return_inverse=True)
    values = pairing.scores.values(analysis.systems[used], analysis.rows)
    return fuse_incomplete(values, analysis.size.controls, pairs, SMALLEST_CLASS)


def _job_seconds(pairing: PairInputs) -> float:
    """Columns that lack different rows must be ranked anew for each pair, which takes longest."""
    first = pairing.analyses[0]
    sample = first.systems[:: 1 + len(first.systems) // 50]
    patterns = {row.tobytes() for row in np.isnan(pairing.scores.values(sample, first.rows))}
    ranked_anew = ((len(patterns) - 1) / (len(sample) - 1)) ** 2
    rows = float(np.mean([len(analysis.rows) for analysis in pairing.analyses]))
    ranking = min(len(first.systems), pairing.batch) * rows * 1e-7
    return ranking + pairing.batch * (rows * 18e-9 + ranked_anew * (3e-4 + rows * 1.5e-7))

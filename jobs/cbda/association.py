"""The stage that tests each feature on its own against permuted outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.selection.association import association_p_values, excess_association
from fanfold.methods.selection.null_model import null_model
from fanfold.methods.selection.sequencing import null_without_depth, with_size_factors
from fanfold.pipeline.stage import Arrays, Output, Stage

MOST_IN_A_PIECE = 2000
FOLDS = 5


@dataclass(frozen=True)
class Association:
    """Features are dealt like cards into `pieces` jobs, each with room for `places` of them."""

    rows: Rows
    pieces: int
    places: int
    folds: Ints | None = None
    """Of the rows. Each feature's strength is then also measured without each fold."""

    @cached_property
    def tested(self) -> Rows:
        return with_size_factors(self.rows)

    def stage(self, seconds: float, unaffected_by: Sequence[str]) -> Stage["Association"]:
        place = {"place": self.places}
        outputs = {"p_value": Output("float64", place)}
        if self.folds is not None:
            outputs["strength_without_fold"] = Output("float64", {"fold": FOLDS, **place})
        return Stage(
            "association", self.pieces, _test, self, outputs, seconds, unaffected_by=unaffected_by
        )


def by_feature(output: Floats, width: int) -> Floats:
    """An output of the stage, with its pieces put back together along the last axis."""
    return np.moveaxis(output, 0, -1).reshape(*output.shape[1:-1], -1)[..., :width]


def benjamini_hochberg(p_values: Floats) -> Floats:
    # scipy.stats has this too, but takes longer to import than a small campaign takes to select.
    order = np.argsort(-p_values, kind="stable")
    rates = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(np.minimum(rates, 1))[np.argsort(order)]


def _test(inputs: Association, piece: int, generator: np.random.Generator) -> Arrays:
    rows = inputs.rows
    features = np.arange(piece, rows.width, inputs.pieces)
    found = np.full((1 + FOLDS, inputs.places), np.nan)
    filled = found[:, : len(features)]
    tested = inputs.tested
    filled[0] = association_p_values(null_model(tested), features, generator)
    if unadjusted := null_without_depth(rows):
        filled[0] = np.maximum(filled[0], association_p_values(unadjusted, features, generator))
    for fold in range(FOLDS) if inputs.folds is not None else ():
        filled[1 + fold] = excess_association(
            null_model(rows[np.asarray(inputs.folds) != fold]), features
        )
    return {"p_value": found[0], "strength_without_fold": found[1:]}

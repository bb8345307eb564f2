"""The keys of `[cbda]` that only the adaptive protocol reads."""

from typing import Annotated, Literal

from pydantic import Field

from fanfold.pipeline.settings import Table


class AdaptiveSettings(Table):
    error_control: Literal["posterior", "knockoffs"] = "posterior"
    """Where q-values come from. `posterior` estimates the false discovery rate from a joint model,
    checked by permutation, and can find a single feature. `knockoffs` finds at least 1 / `fdr`
    features or none; its guarantee is exact for a linear model with many rows, and otherwise rests
    on estimated correlations. Adaptive protocol."""
    finalists: Annotated[int, Field(ge=10, le=2000)] = 250
    """How many features go on from the subsample rounds to the joint model. No more than this
    can be discovered. Adaptive protocol."""
    copy_correlation: Annotated[float, Field(ge=0.5, le=1)] = 0.95
    """Features whose normal scores correlate at least this strongly are near-copies, and are
    `selected` together unless the data tell them apart. Adaptive protocol."""
    permutations: Annotated[int, Field(ge=20)] = 100
    """Permutations of the outcome that check the q-values. A lone discovery's q-value cannot be
    under 1 / (`permutations` + 1). Adaptive protocol."""
    validation_folds: Annotated[int, Field(ge=2, le=100)] = 5
    """Folds of the cross-validation, each of which repeats the whole procedure. Adaptive
    protocol."""

    validation_repeats: Annotated[int | None, Field(ge=1, le=100)] = None
    """How many times the rows are dealt into those folds afresh. By default once from about 130
    subjects up, rising to five times for 40 or fewer. Adaptive protocol."""

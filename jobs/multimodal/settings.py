"""The `[multimodal]` table."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from fanfold.jobs.comparison.settings import ComparisonSettings
from fanfold.methods.fusion.strategy import (
    DIMENSIONS,
    NEIGHBOURS,
    Fusion,
    Representation,
    Resampling,
    Strategy,
    Weighting,
)
from fanfold.methods.learners.options import Imputation
from fanfold.pipeline.settings import Amendable, Table


class ModalitySettings(Table):
    """`[multimodal.modalities.NAME]`"""

    imputation: Imputation | None = None
    """In place of `multimodal.imputation`: `"minimum"` suits values below a limit of detection."""
    dimensions: int | None = Field(default=None, ge=1)
    """The most dimensions of its own embeddings, in place of `multimodal.dimensions`."""
    neighbours: int = Field(default=NEIGHBOURS, ge=2, le=100)
    """Of each row, in its locally linear embedding."""
    bandwidth: float = Field(default=1.0, gt=0)
    """Of its Gaussian kernel, as a multiple of the root mean squared distance between rows."""


class StrategySettings(Table):
    """`[multimodal.strategies.NAME]`"""

    representation: Representation
    """What each modality becomes: a forest's `"decision"`, a Gaussian `"kernel"`, or an embedding
    by `"pca"` or `"lle"`."""
    fusion: Fusion
    """`"direct"` combines the representations themselves, `"coassociation"` the similarities of
    rows within them, and `"structural"` their coordinates once aligned."""
    resampling: Resampling = "none"
    """Make 20 representations of each modality, by perturbing its `"features"`, its `"samples"` or
    the representation's `"parameters"`."""
    weighting: Weighting = "unweighted"
    """`"weighted"` learns each modality's weight from the training rows' classes."""

    def strategy(self) -> Strategy:
        return Strategy(self.representation, self.fusion, self.resampling, self.weighting)

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        self.strategy()
        return self


class Settings(ComparisonSettings):
    folds: int = Field(default=3, ge=2)
    """Folds of the cross-validation. Each class needs this many subjects with every modality."""
    repeats: Annotated[int, Amendable.UPWARDS] = Field(default=25, ge=1)
    """How many times the subjects are dealt into folds afresh."""
    dimensions: int = Field(default=DIMENSIONS, ge=1)
    """The most dimensions of an embedding."""
    modalities: dict[str, ModalitySettings] = Field(default_factory=dict)
    """Settings of single modalities, by their names in `[data.tables]`. The features of the main
    table, if it has any, are the modality `main`."""
    strategies: dict[str, StrategySettings] = Field(default_factory=dict)
    """More strategies to compare, each under a name of your choice."""

"""The settings that every kind that predicts an outcome has. None of them changes a search."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from fanfold.pipeline.settings import Amendable, KindSettings

Share = Annotated[float, Field(gt=0, lt=1)]
Shares = Annotated[
    tuple[Share, ...], BeforeValidator(lambda given: [given] if isinstance(given, float) else given)
]


class ThresholdSettings(KindSettings):
    threshold: Annotated[Shares, Amendable.FREELY] = ()
    """A risk, or a list of them, at or above which a subject is called positive."""
    sensitivity: Annotated[Shares, Amendable.FREELY] = (0.9,)
    """A target sensitivity, or a list of them. Its threshold is chosen on training rows."""
    prevalence: Annotated[Share | None, Amendable.FREELY] = None
    """Predictive values are also given for a population with this share of cases."""


class ModelSettings(ThresholdSettings):
    panel: Annotated[int | tuple[str, ...] | None, Amendable.FREELY] = None
    """The features of the final model and of its equation: how many of the best to take, or a
    list of their names."""

    @field_validator("panel", mode="before")
    @classmethod
    def _is_a_size_or_names(cls, given: Any) -> Any:
        given = [given] if isinstance(given, str) else given
        named = isinstance(given, list | tuple) and given and all(isinstance(n, str) for n in given)
        if not (given is None or named or (type(given) is int and given > 0)):
            raise ValueError("give a number of features, from 1, or a list of their names")
        return given


AT_THRESHOLDS = tuple(ThresholdSettings.model_fields)
"""They change no job."""
AFTER_SEARCH = tuple(ModelSettings.model_fields)

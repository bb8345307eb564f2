"""The `[dirac]` table."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, ValidationInfo, field_validator

from fanfold.pipeline.settings import Amendable, KindSettings, Needs

ClassSize: TypeAlias = Annotated[int, Field(ge=2, le=1_000_000)]
AMENDABLE = ("fusions", "apply", "apply_to")
"""No job's result depends on these."""


class Settings(KindSettings):
    fusions: Annotated[int, Amendable.UPWARDS, Field(ge=1)] = 100_000
    """Simulated fusions for each family and size, rounded up to a whole thousand. Raising it
    extends a finished campaign."""
    families: tuple[Literal["gaussian", "emg"], ...] | None = None
    """The distributions of simulated scores: Gaussian, and exponentially modified Gaussian. The
    first one's models make the predictions. Default: both, or `"gaussian"` alone with `[data]`."""
    cases_per_class: tuple[ClassSize | tuple[ClassSize, ClassSize], ...] | None = None
    """The sizes to simulate: a number for two equal classes, or `[controls, cases]`. Default: the
    paper's 10, 20, 50, 100, 300 and 600, or with `[data]`, sizes like those of the data."""
    targets: tuple[str, ...] = ()
    """Continuous columns to cut into a top and a bottom class, in place of `data.outcome`."""
    quantiles: tuple[Annotated[int, Field(ge=2)], ...] = (3, 4, 5)
    """The cuts of each target: 3 sets its top third against its bottom third."""
    targets_as_scores: bool = True
    """Whether each target is also a score for the other targets. Turn it off where the targets are
    the costly measurements that the scores are to replace."""
    strongest: Annotated[int, Field(ge=2)] | None = None
    """For very wide tables: `pairs.csv` pairs only this many columns, those with the highest AUROC.
    The advice is not affected. Default: every column."""
    apply: Annotated[Literal["single", "pair", "stepwise"] | None, Amendable.FREELY] = None
    """Which choice `predict` and `evaluate` apply to new subjects. Default: the simplest fusion
    that was shown to help, or else the best single score."""
    apply_to: Annotated[str | None, Amendable.FREELY] = None
    """The one of `targets` whose fusion they apply. Default: that with the clearest gain."""

    @field_validator("families", "cases_per_class", "targets", "quantiles")
    @classmethod
    def _each_once(cls, entries: tuple | None, info: ValidationInfo) -> tuple | None:
        if entries == () and info.field_name != "targets":
            raise ValueError("is empty. Give an entry, or remove the key to take the default.")
        seen = set()
        for entry in entries or ():
            is_balanced = info.field_name == "cases_per_class" and isinstance(entry, int)
            if (key := (entry, entry) if is_balanced else entry) in seen:
                raise ValueError(f"lists {entry!r} twice. Remove one.")
            seen.add(key)
        return entries

    def needs(self) -> Needs:
        if self.targets:
            return Needs(outcome="none", numbers={"dirac.targets": self.targets})
        return Needs(data="optional")

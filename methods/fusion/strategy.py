"""A fusion strategy is a choice of four parts (Viswanath et al. 2017, Figure 2 and Table 3)."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args, get_type_hints

Representation: TypeAlias = Literal["decision", "kernel", "pca", "lle"]
Fusion: TypeAlias = Literal["direct", "coassociation", "structural"]
Resampling: TypeAlias = Literal["none", "features", "samples", "parameters"]
Weighting: TypeAlias = Literal["unweighted", "weighted"]

DIMENSIONS = 10
NEIGHBOURS = 15

_POINTLESS = {
    ("kernel", "samples"): "the kernel between two rows does not depend on the other rows",
    ("decision", "parameters"): "the forest has no parameter to vary",
}


@dataclass(frozen=True)
class Strategy:
    representation: Representation
    fusion: Fusion
    resampling: Resampling = "none"
    weighting: Weighting = "unweighted"

    def __post_init__(self) -> None:
        for part, choices in get_type_hints(Strategy).items():
            given, allowed = getattr(self, part), get_args(choices)
            if given not in allowed:
                raise ValueError(f"{part} is {given!r}. Choose from {', '.join(allowed)}.")
        if reason := _POINTLESS.get((self.representation, self.resampling)):
            raise ValueError(
                f'representation = "{self.representation}" cannot take resampling = '
                f'"{self.resampling}": {reason}. Use "features" or "none".'
            )

    @property
    def pools_decisions(self) -> bool:
        """Whether the fused result is already a prediction, with no forest on top of it."""
        return self.representation == "decision" and self.fusion == "direct"


STRATEGIES = {
    "dd": Strategy("decision", "direct"),
    "ec": Strategy("pca", "coassociation", resampling="features"),
    "kc": Strategy("kernel", "coassociation", weighting="weighted"),
    "es": Strategy("lle", "structural"),
    "stacking": Strategy("decision", "direct", weighting="weighted"),
}

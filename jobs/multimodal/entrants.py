"""Each modality alone, their concatenation, and the strategies that fuse them."""

from collections.abc import Mapping
from dataclasses import dataclass

from fanfold.jobs.comparison.contest import AUTO
from fanfold.methods.arrays import Floats
from fanfold.methods.fusion.auto import auto_alone, fit_auto, modality_weights
from fanfold.methods.fusion.decisions import plain_member
from fanfold.methods.fusion.fitting import fit_strategy
from fanfold.methods.fusion.strategy import Strategy
from fanfold.methods.fusion.training import Training
from fanfold.pipeline.stage import Output

CONCATENATION = "concatenation"


def alone(modality: str) -> str:
    return f"{AUTO}_{modality}"


@dataclass(frozen=True)
class FusionEntrants:
    modalities: tuple[str, ...]
    strategies: Mapping[str, Strategy]
    dimensions: int

    @property
    def names(self) -> tuple[str, ...]:
        return (
            AUTO,
            *self.modalities,
            *map(alone, self.modalities),
            CONCATENATION,
            *self.strategies,
        )

    @property
    def weighted(self) -> tuple[str, ...]:
        """The methods that learn a weight for each modality."""
        strategies = self.strategies.items()
        return (AUTO, *(name for name, each in strategies if each.weighting == "weighted"))

    @property
    def details(self) -> Mapping[str, Output]:
        shape = {"weighted_method": self.weighted, "modality": self.modalities}
        return {"weights": Output("float64", shape)}

    def compete(
        self, training: Training, held_out: Floats
    ) -> tuple[Mapping[str, Floats], Mapping[str, list[Floats]]]:
        auto = fit_auto(training)
        predictions = {AUTO: auto.predict(held_out)}
        weights = {AUTO: modality_weights(auto, self.modalities)}
        plain = zip(
            (*self.modalities, CONCATENATION), (*training.sources, training.joined), strict=True
        )
        for name, source in plain:
            predictions[name] = plain_member(source).predict(held_out)
        for name, source in zip(self.modalities, training.sources, strict=True):
            predictions[alone(name)] = auto_alone(auto, source).predict(held_out)
        for name, strategy in self.strategies.items():
            model, weights[name] = fit_strategy(training, strategy, self.dimensions)
            predictions[name] = model.predict(held_out)
        return predictions, {"weights": [weights[name] for name in self.weighted]}

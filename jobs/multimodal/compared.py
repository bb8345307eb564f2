"""Each modality alone, their concatenation, and the strategies that fuse them."""

from collections.abc import Mapping
from dataclasses import dataclass

from fanfold.jobs.comparison.design import AUTO, Methods
from fanfold.methods.common.arrays import Floats
from fanfold.methods.fusion.fitting import fit_strategy
from fanfold.methods.fusion.strategy import Strategy
from fanfold.methods.learners.auto import auto_alone, modality_weights
from fanfold.methods.learners.modalities import Modalities
from fanfold.methods.learners.stack import Stack
from fanfold.pipeline.stage import Output

CONCATENATION = "concatenation"


def alone(modality: str) -> str:
    return f"{AUTO}_{modality}"


@dataclass(frozen=True)
class FusionMethods(Methods):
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
        shape = {"weighted_method": self.weighted, "modality": list(self.modalities)}
        return {"weights": Output("float64", shape)}

    def predictions(
        self, training: Modalities, auto: Stack, held_out: Floats
    ) -> tuple[Mapping[str, Floats], Mapping[str, list[Floats]]]:
        predictions = {}
        weights = {AUTO: modality_weights(auto, list(self.modalities))}
        plain = zip(
            (*self.modalities, CONCATENATION), (*training.each, training.joined), strict=True
        )
        for name, table in plain:
            predictions[name] = table.member().predict(held_out)
        for name, table in zip(self.modalities, training.each, strict=True):
            predictions[alone(name)] = auto_alone(auto, table, training.rows).predict(held_out)
        for name, strategy in self.strategies.items():
            model, weights[name] = fit_strategy(training, strategy, self.dimensions)
            predictions[name] = model.predict(held_out)
        return predictions, {"weights": [weights[name] for name in self.weighted]}

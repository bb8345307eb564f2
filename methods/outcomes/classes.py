"""An outcome that is one of some classes. `values` holds their codes, from 0."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.evaluation.concordance import Concordance, cases_against_controls
from fanfold.methods.evaluation.measures import MeanScore, Measure
from fanfold.methods.outcomes.losses import Response, logistic_loss
from fanfold.methods.outcomes.outcome import Contrast, Latent, Link, Outcome, Risk
from fanfold.methods.outcomes.regressions import Cox, GeneralisedLinear, Regression

# Groups are matched sets if this share of them hold one case and its controls.
_MATCHED = 0.8


def as_probabilities(expected: Floats) -> Floats:
    """The chance of each response, as a column for each class that sum to one."""
    if expected.shape[1] == 1:
        positive = np.clip(expected, 0, 1)
        return np.hstack([1 - positive, positive])
    shares = np.maximum(expected, 1e-12)
    return shares / shares.sum(axis=1, keepdims=True)


def expected_targets(probabilities: Floats) -> Floats:
    """The inverse of `as_probabilities`."""
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


@dataclass(frozen=True)
class Logistic:
    def __call__(self, scores: Floats) -> Floats:
        return as_probabilities(expit(scores))


@dataclass(frozen=True)
class SeenClasses:
    """A class that the training rows lacked has probability 0."""

    count: int
    seen: Ints

    def __call__(self, expected: Floats) -> Floats:
        predictions = np.zeros((len(expected), self.count))
        predictions[:, self.seen] = as_probabilities(expected) if len(self.seen) > 1 else 1
        return predictions


@dataclass(frozen=True, eq=False)
class _Classes(Outcome):
    labels: tuple[str, ...]

    headline = "auroc"
    equation = "logistic"
    score_phrase = "log odds"

    @property
    @abstractmethod
    def _modelled(self) -> Sequence[int]:
        """The classes that are each set against the rest."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels

    @property
    def strata(self) -> Ints:
        return self.values.astype(np.intp, copy=False)

    def responses(self, batch: Ints | None = None) -> list[Response]:
        targets = ((self.values == code).astype(float) for code in self._modelled)
        return [Response(target, logistic_loss) for target in targets]

    @property
    def response_labels(self) -> tuple[str, ...]:
        return tuple(self.labels[code] for code in self._modelled)

    def link(self, scores: Floats) -> Link:
        return Logistic()

    def latent(self, scores: Floats, batch: Ints | None) -> Latent:
        seen, labels = np.unique(self.strata, return_inverse=True)
        codes = np.array([1]) if len(seen) <= 2 else np.arange(len(seen))
        return Latent(np.where(labels == codes[:, None], 1.0, -1.0), labels, classes=True)

    def contrasts(self, groups: Ints, batch: Ints | None) -> list[Contrast]:
        """Each class against the rest. Matched sets with one case each are compared within."""
        contrasts = []
        for code in self._modelled:
            cases = self.values == code
            regression: Regression = GeneralisedLinear(cases.astype(float), is_linear=False)
            counts = np.bincount(groups, cases)
            if counts.max() == 1 and np.mean((counts == 1) & (np.bincount(groups) > 1)) > _MATCHED:
                regression = Cox(np.zeros(len(self)), cases, groups)
            label = f"{self.labels[code]} against the rest" * (len(self._modelled) > 1)
            contrasts.append(Contrast("odds ratio", label, regression, cases))
        return contrasts

    def alike(self, others: Numbers) -> Mask:
        return self.values[:, None] == self.values[others]

    def direct(self) -> tuple[Outcome, Link]:
        seen, codes = np.unique(self.strata, return_inverse=True)
        return class_outcome(codes, max(len(seen), 2)), SeenClasses(len(self.labels), seen)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.labels

    @property
    def ideal(self) -> Floats:
        return np.eye(len(self.labels))[self.strata]

    def completed(self, predictions: Floats) -> Floats:
        return as_probabilities(predictions[:, self._modelled])

    def squared_errors(self, predictions: Floats) -> Floats:
        """From 0 to 1 for two classes; for more, the sum over the classes, from 0 to 2."""
        return ((predictions - self.ideal)[:, self._modelled] ** 2).sum(axis=1)

    def measures(self) -> dict[str, Measure]:
        constant = np.tile(self.average, (len(self), 1))
        pairs = [cases_against_controls(r.column, r.cases, r.weights) for r in self.risks()]
        return {
            "auroc": Concordance("AUROC", pairs),
            "accuracy": MeanScore("Accuracy", self._right, 1.0, float(self.average.max())),
            "brier": MeanScore(
                "Brier score",
                self.squared_errors,
                min(len(self._modelled), 2),
                float(self.squared_errors(constant).mean()),
            ),
        }

    def _right(self, predictions: Floats) -> Floats:
        return (predictions.argmax(axis=1) == self.values).astype(float)

    def risks(self) -> list[Risk]:
        known = np.ones(len(self))
        return [
            Risk(label, f"{self.name} = {label}", code, self.values == code, known)
            for code, label in enumerate(self.labels)
            if code in self._modelled
        ]

    @property
    def average_phrase(self) -> str:
        return "the prevalence"

    def observed_columns(self) -> Mapping[str, Numbers]:
        return {"observed": np.array(self.labels, dtype=object)[self.strata]}

    def _called(self, predictions: Floats) -> Numbers:
        """The most probable class. A row that could not be predicted is left empty."""
        called = np.array(self.labels, dtype=object)[predictions.argmax(axis=1)]
        return np.where(np.isnan(predictions[:, 0]), np.nan, called)


@dataclass(frozen=True, eq=False)
class Binary(_Classes):
    """1 is the positive class."""

    labels: tuple[str, ...] = ("0", "1")

    @property
    def _modelled(self) -> Sequence[int]:
        return [1]

    @property
    def phrase(self) -> str:
        return f"{self.name} ({self.labels[1]} against {self.labels[0]})"

    def prediction_columns(self, predictions: Floats) -> Mapping[str, Numbers]:
        return {"prediction": self._called(predictions), "probability": predictions[:, 1]}

    def link_steps(self, link: Link) -> Sequence[str]:
        return [f"The probability of {self.name} = {self.labels[1]} is 1 / (1 + exp(−score))."]


@dataclass(frozen=True, eq=False)
class Multiclass(_Classes):
    @property
    def _modelled(self) -> Sequence[int]:
        return list(range(len(self.labels)))

    @property
    def phrase(self) -> str:
        return f"{self.name} ({len(self.labels)} classes)"

    def prediction_columns(self, predictions: Floats) -> Mapping[str, Numbers]:
        names = [f"probability_{label}" for label in self.labels]
        chances = dict(zip(names, predictions.T, strict=True))
        return {"prediction": self._called(predictions), **chances}

    def link_steps(self, link: Link) -> Sequence[str]:
        return [
            "Each class has its own score. Take 1 / (1 + exp(−score)) for each, and divide by "
            "their sum to get the probabilities."
        ]


def class_outcome(codes: Numbers, labels: Sequence[str] | int, name: str = "outcome") -> Outcome:
    """`labels` names the classes, or counts them."""
    names = tuple(map(str, range(labels) if isinstance(labels, int) else labels))
    return (Binary if len(names) == 2 else Multiclass)(codes, names, name=name)

"""What every type of outcome offers. A new type is one subclass, in a file of its own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask, Numbers
from fanfold.methods.evaluation.measures import Measure
from fanfold.methods.outcomes.cox import StepCurve
from fanfold.methods.outcomes.losses import Response
from fanfold.methods.outcomes.regressions import Regression


class Link(Protocol):
    def __call__(self, scores: Floats, /) -> Floats:
        """From rows × responses to predictions."""


class Risk(NamedTuple):
    """A column of the predictions that is the chance of something, and what then happened."""

    label: str
    """The class or the horizon."""
    phrase: str
    """What it is the chance of."""
    column: int
    cases: Mask
    weights: Floats
    """The inverse of the chance that a row's fate is known, or 0 where it is not known."""


class FollowUp(NamedTuple):
    name: str
    time: Floats
    incidence: StepCurve
    competes: bool
    """Whether other events can prevent this one."""


class Latent(NamedTuple):
    """An outcome as normal scores that are seen only in part, as selection's sampler takes it."""

    scores: Floats
    """Outputs × rows: where the scores start."""
    labels: Ints
    """With several outputs, the highest one. With one, whether it is above its bound (1), below
    it (0) or seen exactly (−1). Empty if all are seen exactly."""
    classes: bool = False
    """If so the bound is 0, and otherwise it is the starting score."""

    def of_rows(self, rows: Ints) -> "Latent":
        return Latent(self.scores[:, rows], self.labels[rows], self.classes)


class Contrast(NamedTuple):
    """A comparison for which each feature has an effect size."""

    measure: str
    """Such as an odds ratio."""
    label: str
    """What is compared, if the outcome has several contrasts."""
    regression: Regression
    cases: Mask | None = None
    """If it sets some rows against the others."""


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The outcome of some rows. Predictions of it are arrays of rows × `columns`."""

    values: Numbers
    """Its first axis is the rows."""
    name: str = field(default="outcome", kw_only=True)

    headline: ClassVar[str]
    """The measure that a report leads with. Higher is better."""
    equation: ClassVar[str]
    """The name of the regression that `responses` stands for."""
    score_phrase: ClassVar[str]
    """What that regression's linear predictor is."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Numbers | slice) -> Self:
        """Some of the rows, or all of them in another order."""
        return replace(self, values=self.values[rows])

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels among which a prediction chooses. Empty if it is no choice of a class."""
        return ()

    @property
    def statuses(self) -> tuple[str, ...]:
        """A label for each code of `strata`, if they have a meaning."""
        return self.classes

    @property
    def strata(self) -> Ints:
        """A code for each row. Every split keeps the codes in proportion."""
        return np.zeros(len(self), dtype=np.intp)

    def needed(self) -> dict[str, Mask]:
        """The rows of each class, or with the event: every split must have some of each."""
        return {label: self.strata == code for code, label in enumerate(self.classes)}

    @property
    def ordering(self) -> Floats | None:
        """Numbers whose whole range every split should cover, in place of `strata`."""
        return None

    @abstractmethod
    def responses(self, batch: Ints | None = None) -> list[Response]:
        """The regressions that together predict it. Risk sets stay within a `batch`."""

    @property
    def response_labels(self) -> tuple[str, ...]:
        """What each of `responses` is a regression of."""
        return (self.name,)

    @abstractmethod
    def link(self, scores: Floats) -> Link:
        """The map from scores to predictions, given the scores of these rows."""

    @property
    def working(self) -> Floats:
        """Responses × rows, centred: the residuals of a model with no features."""
        residuals = np.array([each.loss(np.zeros(len(self)))[1] for each in self.responses()])
        return residuals - residuals.mean(axis=1, keepdims=True)

    def latent(self, scores: Floats, batch: Ints | None) -> Latent | None:
        """None if `working` will do. `scores` are the first response's, from the nuisances."""
        return None

    def contrasts(self, groups: Ints, batch: Ints | None) -> list[Contrast]:
        """What effect sizes are given for."""
        return []

    def alike(self, others: Numbers) -> Mask:
        """Rows × `others`: whether two rows have a similar outcome."""
        return self.working.T @ self.working[:, others] > 0

    def direct(self) -> tuple["Outcome", Link] | None:
        """The outcome as any learner can fit it, and the map back from the learner's output.

        None if there is no such form: learners then add to the scores of a baseline regression.
        """
        return None

    @property
    def targets(self) -> Floats:
        """Rows × responses: what a learner fits directly."""
        return np.column_stack([response.target for response in self.responses()])

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """A label for each column of a prediction."""

    @property
    @abstractmethod
    def ideal(self) -> Floats:
        """The predictions of someone who knew what would happen."""

    @property
    def weights(self) -> Floats:
        """Of each cell of `ideal`, in the squared error."""
        return np.ones((len(self), len(self.columns)))

    @property
    def average(self) -> Floats:
        """The one row that is predicted when nothing is known of a subject."""
        return (self.weights * self.ideal).mean(axis=0)

    def completed(self, predictions: Floats) -> Floats:
        """Valid predictions, from ones in which only the columns of `risks` are right."""
        return predictions

    def squared_errors(self, predictions: Floats) -> Floats:
        """By row. Its mean is a proper score: the mean squared error, or the Brier score."""
        return (self.weights * (predictions - self.ideal) ** 2).mean(axis=1)

    @abstractmethod
    def measures(self) -> dict[str, Measure]:
        """The measures of performance, by their names in `summary.json`."""

    def risks(self) -> list[Risk]:
        """The predicted chances that can be checked for calibration and acted on."""
        return []

    def within_follow_up(self) -> Self:
        """Without the risks that these rows were not followed long enough to check."""
        return self

    def follow_up(self) -> FollowUp | None:
        """How the outcome unfolded, if it has a time."""
        return None

    @property
    def phrase(self) -> str:
        """What is predicted, as a sentence names it."""
        return self.name

    @property
    def average_phrase(self) -> str:
        """What `average` is."""
        return "the mean"

    @abstractmethod
    def observed_columns(self) -> Mapping[str, Numbers]:
        """The outcome as a table shows it. The first column is named `observed`."""

    @abstractmethod
    def prediction_columns(self, predictions: Floats) -> Mapping[str, Numbers]:
        """The columns that `predict` adds."""

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` says of it."""
        positive = self.classes[1] if len(self.classes) == 2 else None
        return {"classes": list(self.classes), "positive": positive}

    def link_steps(self, link: Link) -> Sequence[str]:
        """Sentences that say how to get from an equation's score to its prediction."""
        return ["The prediction is the score."]

    def link_tables(self, link: Link) -> Mapping[str, Mapping[str, Numbers]]:
        """The tables that `link_steps` refers to, for a link that was made from these rows."""
        return {}

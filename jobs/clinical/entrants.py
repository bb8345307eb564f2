"""The pipeline of Hu et al. (2016), and today's usual models beside it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.comparison.contest import AUTO
from fanfold.methods.arrays import Floats, Ints
from fanfold.methods.fusion.auto import fit_auto
from fanfold.methods.fusion.decisions import blend, plain_member
from fanfold.methods.fusion.training import FOREST, Source, Training, seeded
from fanfold.methods.learners.naive_bayes import fit_naive_bayes
from fanfold.methods.learners.perceptron import fit_perceptron
from fanfold.methods.learners.task import Model
from fanfold.methods.selection.fisher import best_first, fisher_scores
from fanfold.pipeline.stage import Output

PAPER_LEARNERS = ("naive_bayes", "mlp", "random_forest")
SINGLE_LEARNERS = ("logistic", "xgboost")
SUPER_LEARNER = "super_learner"


def selecting(learner: str, k: int) -> str:
    return f"{learner}_top{k}"


@dataclass(frozen=True)
class ClinicalEntrants:
    top: tuple[int, ...]
    features: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        selective = [selecting(learner, k) for learner in PAPER_LEARNERS for k in self.top]
        return (AUTO, *SINGLE_LEARNERS, SUPER_LEARNER, *PAPER_LEARNERS, *selective)

    @property
    def details(self) -> Mapping[str, Output]:
        return {"fisher_rank": Output("int32", {"feature": self.features})}

    def compete(
        self, training: Training, held_out: Floats
    ) -> tuple[Mapping[str, Floats], Mapping[str, Ints]]:
        [source] = training.sources
        design = source.reading(held_out)
        predictions = {
            AUTO: fit_auto(training).predict(held_out),
            SUPER_LEARNER: _super_learner(source).predict(held_out),
        }
        for name in SINGLE_LEARNERS:
            predictions[name] = source.learner(name).predict(design)
        for name, model in _paper_models(source):
            predictions[name] = model.predict(design)
        order = best_first(fisher_scores(source.design, source.outcome))
        for k in self.top:
            chosen = order[:k]
            for name, model in _paper_models(replace(source, design=source.design[:, chosen])):
                predictions[selecting(name, k)] = model.predict(design[:, chosen])
        # A feature's rank is that of its best column.
        features = source.reading.preparations[0].source[order]
        return predictions, {"fisher_rank": np.unique(features, return_index=True)[1] + 1}


def _paper_models(source: Source) -> Iterator[tuple[str, Model]]:
    data = source.design, source.outcome, source.classes
    yield "naive_bayes", fit_naive_bayes(*data)
    yield "mlp", fit_perceptron(*data, seeded(source.seed, "mlp"))
    yield FOREST, source.learner(FOREST)


def _super_learner(source: Source) -> Model:
    """The default library and weights of the super learner, on the fits that others also use."""
    library = source.options.library
    return blend(
        [(plain_member(source, each), source.held_out(each)) for each in library], source.outcome
    )

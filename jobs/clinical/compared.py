"""The pipeline of Hu et al. (2016), and today's usual models beside it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fanfold.jobs.comparison.design import AUTO, Methods
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.learners.adjusted import context_effects
from fanfold.methods.learners.baseline import outcome_residuals
from fanfold.methods.learners.modalities import FOREST, Modalities, Prepared, seeded
from fanfold.methods.learners.naive_bayes import fit_naive_bayes
from fanfold.methods.learners.perceptron import fit_perceptron
from fanfold.methods.learners.stack import Stack, stacked
from fanfold.methods.outcomes import Outcome
from fanfold.methods.selection.fisher import association_scores, best_first
from fanfold.pipeline.stage import Output

SUPER_LEARNER = "super_learner"


def selecting(learner: str, k: int) -> str:
    return f"{learner}_top{k}"


@dataclass(frozen=True)
class ClinicalMethods(Methods):
    outcome: Outcome
    top: tuple[int, ...]
    features: tuple[str, ...]

    @property
    def regression(self) -> str:
        """The name of the ridge regression: `logistic` or `cox`."""
        return self.outcome.equation.lower()

    @property
    def selective(self) -> tuple[str, ...]:
        """The learners that are also tried on the top k. The paper's need classes."""
        return ("naive_bayes", "mlp", FOREST) if self.outcome.classes else (FOREST,)

    @property
    def unselective(self) -> tuple[str, ...]:
        return (AUTO, self.regression, "xgboost", SUPER_LEARNER, *self.selective)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.unselective, *(selecting(n, k) for n in self.selective for k in self.top))

    @property
    def details(self) -> Mapping[str, Output]:
        return {"fisher_rank": Output("int32", {"feature": self.features})}

    def predictions(
        self, training: Modalities, auto: Stack, held_out: Floats
    ) -> tuple[Mapping[str, Floats], Mapping[str, Ints]]:
        [table] = training.each
        design, context = table.encoding(held_out), table.encoding.context_of(held_out)
        # The super learner's default library and weights, on the fits that others also use.
        library = [(table.member(each), table.held_out(each)) for each in table.options.library]
        predictions = {
            SUPER_LEARNER: stacked(library, table.rows.outcome).predict(held_out),
            self.regression: table.learner("logistic").predict(design, context),
            "xgboost": table.learner("xgboost").predict(design, context),
            **dict(self._selective(table, held_out, design)),
        }
        order = best_first(association_scores(table.design, outcome_residuals(table.rows)))
        for k in self.top:
            chosen = replace(table, rows=table.rows.only(order[:k]))
            for name, predicted in self._selective(chosen, held_out, design[:, order[:k]]):
                predictions[selecting(name, k)] = predicted
        # A feature's rank is that of its best column.
        features = table.encoding.preparations[0].source[order]
        return predictions, {"fisher_rank": np.unique(features, return_index=True)[1] + 1}

    def _selective(
        self, table: Prepared, held_out: Floats, design: Floats
    ) -> Iterator[tuple[str, Floats]]:
        context, rows = table.encoding.context, table.rows
        yield FOREST, table.learner(FOREST).predict(design, table.encoding.context_of(held_out))
        if not self.outcome.classes:
            return
        fitted = table.design
        if context and (rows.batch is not None or rows.depth.size):
            known, effects = context_effects(rows)
            fitted, design = fitted - known @ effects, design - context.of_new(held_out) @ effects
        if context:  # These learners cannot add to a baseline, so covariates join their columns.
            fitted = np.hstack(
                [fitted, context.covariate_lines(np.hstack([rows.covariates, rows.depth]))]
            )
            design = np.hstack([design, context.covariate_lines(held_out)])
        data = fitted, rows.outcome.strata, len(self.outcome.classes)
        yield "naive_bayes", fit_naive_bayes(*data).predict(design)
        yield "mlp", fit_perceptron(*data, seeded(table.seed, "mlp")).predict(design)

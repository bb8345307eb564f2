"""The equation as a table, and in the report with a worked example."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.model import SavedModel
from fanfold.methods.common.arrays import Floats
from fanfold.methods.equations.equation import BLANK, LOGARITHM, NUMBER, Equation
from fanfold.methods.outcomes import Outcome
from fanfold.phrases import joined
from fanfold.pipeline.findings import Listing
from fanfold.tables.study import Feature

INTERCEPT = "(intercept)"
_TRANSFORMS = {NUMBER: "none", LOGARITHM: "log", BLANK: "blank"}
_PER_MILLION = "counts per million"


@dataclass(frozen=True)
class PrintedEquation:
    model: SavedModel
    outcome: Outcome
    """Of the rows that it was fitted to."""
    inputs: Floats
    """Those rows × the model's inputs, in the equation's units."""

    @property
    def _equation(self) -> Equation:
        assert self.model.equation
        return self.model.equation

    @cached_property
    def _features(self) -> list[Feature]:
        """Of each term."""
        return [self.model.columns[column] for column in self._equation.source]

    def tables(self) -> dict[str, pd.DataFrame]:
        equation, pairs = (
            self._equation,
            list(zip(self._features, self._equation.form, strict=True)),
        )
        parts = [
            pd.DataFrame(
                {
                    "feature": [INTERCEPT, *(feature.name for feature, _ in pairs)],
                    "transform": ["intercept", *(_TRANSFORMS.get(f, "category") for _, f in pairs)],
                    "low": np.append(np.nan, equation.low),
                    "high": np.append(np.nan, equation.high),
                    "coefficient": np.append(intercept, coefficients),
                    "level": ["", *(f.levels[form] if form >= 0 else "" for f, form in pairs)],
                    "response": response,
                    "unit": ["", *(_PER_MILLION * feature.counts for feature, _ in pairs)],
                }
            )
            for response, intercept, coefficients in zip(
                self.outcome.response_labels,
                equation.intercepts,
                equation.coefficients.T,
                strict=True,
            )
        ]
        of_link = self.outcome.link_tables(equation.link)
        return {"equation": pd.concat(parts, ignore_index=True)} | {
            name: pd.DataFrame(columns) for name, columns in of_link.items()
        }

    def parts(self) -> list[str | Listing]:
        equation, labels = self._equation, self.outcome.response_labels
        example = self._example()
        terms, scores = equation.terms(example)[0], equation.scores(example)[0]
        shown = np.flatnonzero(equation.form != BLANK).tolist()
        table = {
            "Term": ["Intercept", *map(self._term, shown)],
            "Clipped to": ["", *map(self._range, shown)],
        }
        for label, intercept, own in zip(
            labels, equation.intercepts, equation.coefficients.T, strict=True
        ):
            heading = f"Coefficient for {label}" if len(labels) > 1 else "Coefficient"
            table[heading] = [f"{value:z.12g}" for value in (intercept, *own[shown])]
        if len(labels) == 1:
            blanks = dict(zip(equation.source, equation.coefficients[:, 0], strict=True))
            firsts = np.diff(equation.source, prepend=-1) != 0
            table["If blank, add"] = [
                "",
                *(f"{blanks[equation.source[t]]:z.12g}" * int(firsts[t]) for t in shown),
            ]
        table["Example"] = ["", *(self._value(t, example[0]) for t in shown)]
        added = np.append(equation.intercepts[0], (terms * equation.coefficients[:, 0])[shown])
        table["It adds" + f" to {labels[0]}" * (len(labels) > 1)] = [f"{v:z.4f}" for v in added]
        caption = (
            f"The score ({self.outcome.score_phrase}) is the sum of each coefficient times its "
            "term. A number is clipped to its range first, log is the natural logarithm, and a "
            "category's term is 1 or 0. tables/equation.csv holds the same, with what a blank adds."
        )
        steps = " ".join(self.outcome.link_steps(equation.link))
        return [Listing(caption, pd.DataFrame(table)), f"{steps} {self._worked(example, scores)}"]

    def _worked(self, example: Floats, scores: Floats) -> str:
        columns = self.outcome.prediction_columns(self._equation.predict(example))
        given = [
            f"{name} = {column[0] if column.dtype == object else format(column[0], '.4g')}"
            for name, column in columns.items()
        ]
        total = joined([f"{score:z.4f}" for score in scores])
        verb = "scores are" if len(scores) > 1 else "score is"
        return (
            f"The example is a made-up subject at the upper quartiles. Its "
            f"{verb} {total}, which gives {joined(given)}."
        )

    def _example(self) -> Floats:
        """Upper quartiles to three digits, so that it is nobody's data."""
        example = np.nan_to_num(pd.DataFrame(self.inputs).quantile(0.75).to_numpy())
        for column, feature in enumerate(self.model.columns[: self.model.inputs]):
            value = example[column]
            example[column] = np.ceil(value) if feature.levels else float(f"{value:.3g}")
        return example[None]

    def _term(self, term: int) -> str:
        feature, form = self._features[term], self._equation.form[term]
        name = f"{feature.name}, in {_PER_MILLION}" if feature.counts else feature.name
        if form >= 0:
            return f"{name} = {feature.levels[form]}"
        return f"log({name})" if form == LOGARITHM else name

    def _range(self, term: int) -> str:
        low, high = self._equation.low[term], self._equation.high[term]
        return "" if np.isnan(low) else f"{low:z.12g} to {high:z.12g}"

    def _value(self, term: int, example: Floats) -> str:
        value, form = example[self._equation.source[term]], self._equation.form[term]
        return f"{value:z.12g}" if form < 0 else "yes" if value == form else "no"

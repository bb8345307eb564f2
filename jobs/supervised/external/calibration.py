"""Whether a cohort's outcomes bear out the predictions, and what recalibration would change."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.performance import interval_text
from fanfold.jobs.supervised.plots import calibration_bins
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.evaluation.calibration import Calibration
from fanfold.methods.evaluation.clinical_value import observed_risk
from fanfold.methods.evaluation.intervals import Interval, interval
from fanfold.methods.evaluation.resampling import assign_folds
from fanfold.phrases import number_text
from fanfold.pipeline.findings import Listing, Section

_TITLES = {
    "observed": "Observed",
    "observed_to_expected": "Observed ÷ predicted",
    "in_the_large": "In the large (ideally 0)",
    "slope": "Slope (ideally 1)",
}


def calibrations(scores: Scores) -> dict[str, Calibration]:
    """By class or horizon, or by the name of a continuous outcome."""
    outcome, groups = scores.outcome.within_follow_up(), scores.held_out.groups
    predictions = scores.pooled(scores.recommended)
    if not outcome.statuses:
        return {outcome.name: Calibration(predictions[:, 0], outcome.ideal[:, 0], None, groups)}
    return {risk.label: Calibration.of_risk(risk, predictions, groups) for risk in outcome.risks()}


def calibration_measures(calibration: Calibration) -> dict[str, Interval]:
    found = {}
    if calibration.weights is not None and calibration.weights.any():
        seen = observed_risk(calibration.observed > 0, calibration.weights, calibration.groups)
        ratio = np.array([seen["estimate"], seen["low"], seen["high"]]) / max(
            calibration.predicted.mean(), 1e-12
        )
        found = {"observed": seen, "observed_to_expected": interval(*ratio)}
    return found | {"in_the_large": calibration.in_the_large(), "slope": calibration.slope()}


@dataclass(frozen=True)
class CalibrationFindings:
    scores: Scores

    @cached_property
    def each(self) -> dict[str, Calibration]:
        return calibrations(self.scores)

    @cached_property
    def measures(self) -> dict[str, dict[str, Interval]]:
        return {label: calibration_measures(each) for label, each in self.each.items()}

    @cached_property
    def recalibration(self) -> pd.DataFrame:
        """The line is fitted to the whole cohort, and scored by ten folds of it."""
        outcome, groups = self.scores.outcome, self.scores.held_out.groups
        folds = assign_folds(outcome, groups, 10, np.random.default_rng(0))
        lines = [
            (
                label,
                *each.line(),
                *map(each.squared_error, (each.predicted, each.recalibrated(folds))),
            )
            for label, each in self.each.items()
        ]
        errors = ["squared_error_before", "squared_error_after"]
        return pd.DataFrame(lines, columns=["class", "intercept", "slope", *errors])

    def sentence(self) -> str:
        """Of the positive class, the last horizon or the value. Several classes get none."""
        if not self.each or len(self.scores.outcome.classes) > 2:
            return ""
        label, found = list(self.measures.items())[-1]
        slope = f"the calibration slope is {interval_text(found['slope'])}"
        if "observed" not in found:
            shift = interval_text(found["in_the_large"])
            return f"Observed less predicted is {shift} on average, and {slope}."
        predicted, phrase = (
            self.each[label].predicted.mean(),
            self.scores.outcome.risks()[-1].phrase,
        )
        return (
            f"The mean predicted risk of {phrase} is {predicted:.1%}, against "
            f"{found['observed']['estimate']:.1%} observed, and {slope}."
        )

    def summary(self) -> dict[str, Any]:
        lines = self.recalibration.set_index("class").to_dict("index")
        return {"calibration": self.measures, "recalibration": lines}

    def tables(self) -> dict[str, pd.DataFrame]:
        lines = [
            {"class": label, "measure": name, **score}
            for label, found in self.measures.items()
            for name, score in found.items()
        ]
        predictions, groups = (
            self.scores.pooled(self.scores.recommended),
            self.scores.held_out.groups,
        )
        curve = [
            {"class": risk.label, "rows": rows, "predicted": predicted, **share}
            for risk in self.scores.outcome.risks()
            for rows, predicted, share in calibration_bins(risk, predictions, groups)
        ]
        tables = {
            "calibration": pd.DataFrame(lines),
            "calibration_curve": pd.DataFrame(curve).rename(columns={"estimate": "observed"}),
            "recalibration": self.recalibration,
        }
        return {name: table for name, table in tables.items() if len(table)}

    def sections(self) -> list[Section]:
        if not self.each:
            return []
        phrases = {risk.label: risk.phrase for risk in self.scores.outcome.risks()}
        names = [phrases.get(label, label) for label in self.each]
        columns = [
            {"Mean predicted": number_text(self.each[label].predicted.mean())}
            | {_TITLES[name]: interval_text(score) for name, score in found.items()}
            for label, found in self.measures.items()
        ]
        table = pd.DataFrame(columns, names).T.reset_index(names="Measure")
        scale, error = ("log odds", "Brier score") if phrases else ("value", "Mean squared error")
        caption = (
            f"With 95% intervals. In the large is what each predicted {scale} lacks on average. A "
            "slope under 1 means that the predictions are too extreme."
        )
        lines = self.recalibration.assign(**{"class": names})
        headings = ["Of", "Intercept", "Slope", f"{error} before", "After"]
        rescaled = ", and rescale the classes to sum to 1" * (len(self.scores.outcome.classes) > 2)
        offer = (
            f"To suit this setting, replace each predicted {scale} by intercept + slope × that "
            f"{scale}{rescaled}. "
            "The score after is cross-validated within this cohort. It is that of an updated "
            "model, and no external validation: nothing else on this page uses it, and the saved "
            "model is unchanged."
        )
        return [
            Section("Calibration", [Listing(caption, table)]),
            Section("Recalibration", [Listing(offer, lines.set_axis(headings, axis=1))]),
        ]

"""What `fanfold evaluate` calls, for `cbda`, `clinical` and `multimodal` alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import field_validator

from fanfold.errors import InputError
from fanfold.jobs.supervised.cross_validation import COVARIATES_ALONE
from fanfold.jobs.supervised.decision_curves import decision_curves, decision_plot
from fanfold.jobs.supervised.external import differences, discoveries, subgroups
from fanfold.jobs.supervised.external.calibration import CalibrationFindings
from fanfold.jobs.supervised.external.lacking import Lacking
from fanfold.jobs.supervised.external.overlap import SharedIds
from fanfold.jobs.supervised.external.validation import Validation, outcome_column, validate
from fanfold.jobs.supervised.model import prediction_table
from fanfold.jobs.supervised.panels import BLEND, EQUATION
from fanfold.jobs.supervised.performance import difference_phrase, interval_text, performance_phrase
from fanfold.jobs.supervised.plots import prediction_plot
from fanfold.jobs.supervised.risk_groups import risk_group_plot, risk_group_table
from fanfold.jobs.supervised.scores import Scores
from fanfold.jobs.supervised.settings import AT_THRESHOLDS, ThresholdSettings
from fanfold.jobs.supervised.thresholds import Thresholds, threshold_section, threshold_table
from fanfold.methods.evaluation.intervals import Interval, interval
from fanfold.phrases import counted
from fanfold.pipeline.evaluation import Evaluation
from fanfold.pipeline.findings import Findings, Listing, Plot, Section
from fanfold.pipeline.validation import validated
from fanfold.tables.study import Caution

_TITLES = {BLEND: "The blend", EQUATION: "The equation", COVARIATES_ALONE: "Covariates alone"}
_UNDEFINED = interval(np.nan, np.nan, np.nan)


class Options(ThresholdSettings):
    """Thresholds are by default the campaign's."""

    by: tuple[str, ...] = ()
    equation: bool = False
    lacking: Lacking | None = None
    shared_ids: SharedIds | None = None

    @field_validator("by", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given


OPTIONS = tuple(Options.model_fields)


@dataclass
class _Found:
    sentences: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    cautions: list[Caution] = field(default_factory=list)


def evaluate(source: Evaluation, **given: Any) -> Findings:
    stored = {key: source.settings[key] for key in AT_THRESHOLDS if key in source.settings}
    options = validated(Options, stored | given, "evaluate", Path())
    validation = validate(source, options.equation, options.lacking, options.shared_ids)
    if not validation.rows.outcome.statuses and given.keys() & set(AT_THRESHOLDS):
        raise InputError("A continuous outcome has no threshold, sensitivity or prevalence.")
    found = _Found(cautions=list(validation.cautions))
    for add in (_discrimination, _calibration, _thresholds, _subgroups, _against_training):
        add(found, source, validation, options)
    flow = Listing("From the table to the scores.", validation.flow.rename(columns=str.capitalize))
    return Findings(
        answer=" ".join(filter(None, found.sentences)),
        sections=[*found.sections, Section("The rows", [flow])],
        methods=_methods(validation),
        tables={**found.tables, "flow": validation.flow},
        summary=found.summary,
        cautions=found.cautions,
    )


def _discrimination(
    found: _Found, source: Evaluation, validation: Validation, options: Options
) -> None:
    scores, rows = validation.scores, f"the cohort's {counted(len(validation.rows), 'row')}"
    internal = (source.summary["equation"] if options.equation else source.summary)["performance"]
    # A measure at a horizon that nobody reached keeps its key.
    unreached = dict.fromkeys(internal.keys() - {"gain"}, _UNDEFINED)
    performance = scores.performance | {
        n: v for n, v in unreached.items() if n not in scores.performance
    }
    batches = validation.rows.batch is not None and np.ptp(validation.rows.batch) > 0
    within = f", within each {source.data.column('batch')}," * bool(batches)
    model = "refitted " * validation.refitted + ("equation" if options.equation else "model")
    found.sentences.append(
        f"In predicting {scores.outcome.phrase} in {counted(len(validation.rows), 'new row')}, the "
        f"{model} has{within} {performance_phrase(scores)}. The campaign's own estimate was "
        f"{interval_text(_stored(internal, scores.outcome.headline))}."
    )
    found.summary |= {
        "model": scores.recommended,
        "refitted": validation.refitted,
        "rows": len(validation.rows),
        "subjects": validation.rows.subjects,
        "rows_in_training": validation.in_training,
        **scores.outcome.summary,
        "performance": performance,
        "internal": internal,
    }
    if gain := scores.gain:
        performance["gain"] = interval(gain.estimate, gain.low, gain.high)
        alone = scores.score(COVARIATES_ALONE)
        found.summary |= {"gain_p_value": gain.p_value, COVARIATES_ALONE: alone}
        verdict = difference_phrase(scores.headline_title, gain)
        found.sentences.append(f"Against the covariates alone it shows {verdict}.")
    if EQUATION in scores.predictions:
        own = {name: scores.score(EQUATION, name) for name in scores.held_out.measures}
        found.summary["equation"] = {"performance": own}

    predictions, cohort = scores.pooled(scores.recommended), validation.cohort
    ids = {} if cohort.ids is None else {"id": cohort.ids[validation.kept]}
    found.tables["performance"] = _performance_table(scores, internal)
    found.tables["predictions"] = prediction_table(scores.outcome, predictions, **ids)
    parts: list[str | Plot | Listing] = [_performance_listing(scores, internal, rows)]
    if scores.outcome.risks() or not scores.outcome.statuses:
        parts.append(prediction_plot(*scores.stacked(scores.recommended), rows))
    if (groups := risk_group_table(scores)) is not None:
        found.tables["risk_groups"] = groups
        parts.append(risk_group_plot(scores, groups))
    if scores.outcome.risks():
        titles = {name: _TITLES[name] for name in scores.predictions}
        found.tables["decision_curves"] = curves = decision_curves(scores, list(titles))
        parts.append(decision_plot(scores, curves, titles))
    found.sections.append(Section("Performance in this cohort", parts))


def _stored(performance: Mapping[str, Any], name: str) -> Interval:
    """JSON has null for what was undefined."""
    parts = (performance.get(name, {}).get(part) for part in ("estimate", "low", "high"))
    return interval(*(np.nan if value is None else value for value in parts))


def _performance_table(scores: Scores, internal: Mapping[str, Any]) -> pd.DataFrame:
    lines = []
    for measure in scores.held_out.measures:
        lines += [
            {"model": name, "cohort": "external", "measure": measure, **scores.score(name, measure)}
            for name in scores.predictions
        ]
        own = {"model": scores.recommended, "cohort": "internal", "measure": measure}
        lines.append({**own, **_stored(internal, measure)})
    return pd.DataFrame(lines)


def _performance_listing(scores: Scores, internal: Mapping[str, Any], rows: str) -> Listing:
    lines = [
        {
            "Measure": measure.title,
            _TITLES[scores.recommended]: interval_text(scores.score(scores.recommended, name)),
            "Internal estimate": interval_text(_stored(internal, name)),
            **{
                _TITLES[m]: interval_text(scores.score(m, name))
                for m in list(scores.predictions)[1:]
            },
        }
        for name, measure in scores.held_out.measures.items()
    ]
    caption = (
        f"Performance on {rows}, with 95% intervals, beside the campaign's estimate from its own "
        "held-out rows. Scores also depend on how varied a cohort is, and how common its cases are."
    )
    return Listing(caption, pd.DataFrame(lines))


def _calibration(found: _Found, _: Evaluation, validation: Validation, __: Options) -> None:
    calibration = CalibrationFindings(validation.scores)
    found.sentences.append(calibration.sentence())
    found.sections += calibration.sections()
    found.tables |= calibration.tables()
    found.summary |= calibration.summary()


def _thresholds(found: _Found, _: Evaluation, validation: Validation, options: Options) -> None:
    scores, saved = validation.scores, validation.model.thresholds
    if saved is None and "sensitivity" in options.model_fields_set and scores.outcome.risks():
        raise InputError(
            "This campaign was written before fanfold kept thresholds for a target sensitivity. "
            "Name a risk with --threshold, or analyse its data again with `fanfold redo`."
        )
    models = {
        name: Thresholds(
            name, None if saved is None else saved[number, : len(scores.outcome.risks())]
        )
        for number, name in enumerate((BLEND, EQUATION))
        if name in scores.predictions
    }
    if len(table := threshold_table(scores, models, options)):
        found.tables["thresholds"] = table
        found.sections.append(threshold_section(scores, table, "this cohort"))


def _subgroups(found: _Found, source: Evaluation, validation: Validation, options: Options) -> None:
    columns, cohort = {}, validation.cohort
    if cohort.batches is not None and 1 < len(set(cohort.batches)) <= subgroups.MOST_SUBGROUPS:
        columns[source.data.column("batch")] = cohort.batches[validation.kept]
    for name in options.by:
        outcome = outcome_column(source, validation.model)
        labels = source.read(validation.features, outcome, name, may_lack=True).subgroups
        assert labels is not None
        columns[name] = labels[validation.kept]
    if columns:
        found.tables["subgroups"] = table = subgroups.subgroup_table(validation.scores, columns)
        found.sections.append(subgroups.subgroup_section(validation.scores, table))


def _against_training(
    found: _Found, source: Evaluation, validation: Validation, _: Options
) -> None:
    if not (study := source.study):
        return
    discovered = "selected" in source.summary
    if validation.discoveries and len(
        table := discoveries.replication_table(study, validation, discovered)
    ):
        noun = "campaign's discoveries" if discovered else "equation's stronger features"
        found.tables["replication"] = table
        found.sentences.append(discoveries.replication_sentence(table, noun))
        found.sections.append(discoveries.replication_section(table, noun))
        found.summary["replicated"] = table["feature"][table["replicated"]].tolist()
    table = differences.difference_table(study, validation)
    outcomes = differences.outcome_table(study, validation)
    found.tables |= {"differences": table, "outcomes": outcomes}
    found.sections.append(differences.difference_section(outcomes, table))
    found.cautions += differences.difference_cautions(table)


def _methods(validation: Validation) -> str:
    rows, scores = validation.rows, validation.scores
    model = "The saved model was applied unchanged"
    if validation.refitted:
        model = "A model was fitted to the training rows' columns that the cohort has, and applied"
    sentences: Sequence[str] = [
        f"{model} to {counted(len(rows), 'row')} of an external cohort.",
        f"{counted(validation.in_training, 'row')} of subjects in the training data had been left "
        "out." * bool(validation.in_training),
        f"{scores.headline_title} compared rows of one batch, and of similar sequencing depth "
        "where there were counts." * bool(scores.held_out.batch.any()),
        "Calibration was measured by regressing the outcome on the predictions"
        + "' log odds" * bool(rows.outcome.statuses)
        + ".",
        "Measures at a horizon were weighted by the inverse probability of censoring in this "
        "cohort." * bool(rows.outcome.follow_up()),
        "The 95% intervals counted subjects.",
    ]
    return " ".join(filter(None, sentences))

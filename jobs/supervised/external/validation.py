"""A cohort as it is scored: read, cleared of training subjects, and predicted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.supervised.cohort import count_tables, outcome_of
from fanfold.jobs.supervised.cross_validation import COVARIATES_ALONE
from fanfold.jobs.supervised.external.lacking import Lacking, lacking_caution, refitted
from fanfold.jobs.supervised.external.overlap import SharedIds, cohort_groups, unseen_rows
from fanfold.jobs.supervised.model import SavedModel
from fanfold.jobs.supervised.panels import BLEND, EQUATION
from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.preparation.counts import normalised
from fanfold.phrases import counted, joined
from fanfold.pipeline.evaluation import Evaluation
from fanfold.tables.names import listed, quoted
from fanfold.tables.new_cohort import Cohort
from fanfold.tables.study import Caution, Feature, OutcomeColumn

_MOST_DISCOVERIES = 1000
_FEW = 10
_IDENTIFYING = 20


@dataclass(frozen=True)
class Validation:
    model: SavedModel
    """The one that was scored."""
    features: Sequence[Feature]
    """The columns that the cohort has of the model's, and of the discoveries."""
    values: Floats
    """Scored rows × those, as they were read."""
    discoveries: Sequence[str]
    rows: Rows
    """Holding `features`, with counts normalised."""
    kept: Ints
    """The scored rows' places in `cohort`."""
    cohort: Cohort
    scores: Scores
    flow: pd.DataFrame
    in_training: int
    """The rows that were left out as those of training's subjects."""
    refitted: bool
    cautions: Sequence[Caution]


def outcome_column(source: Evaluation, model: SavedModel) -> OutcomeColumn:
    outcome = model.outcome
    horizons = tuple(outcome.summary.get("horizons", ()))
    name, time = (source.data.column(key) for key in ("outcome", "time"))
    return OutcomeColumn(name, np.zeros(0), outcome.statuses, None, time, horizons)


def validate(
    source: Evaluation, by_equation: bool, lacking: Lacking | None, shared_ids: SharedIds | None
) -> Validation:
    model, study = SavedModel.read(source.model), source.study
    needed = model.required(by_equation)
    mined = {feature.name: feature for feature in study.features} if study else {}
    claimed = source.summary.get("selected", source.summary.get("equation", {}).get("features", ()))
    discoveries = [name for name in claimed if name in mined][:_MOST_DISCOVERIES]
    wanted = {f.name: f for f in (*needed, *(mined[name] for name in discoveries))}
    wanted |= {feature.name: feature for feature in needed}
    features = list(wanted.values())
    cohort = source.read(features, outcome_column(source, model), may_lack=True)
    cautions = list(cohort.cautions)
    if absent := _absent(needed, set(cohort.lacking)):
        cautions.insert(0, lacking_caution(absent, lacking))
        if lacking == "refit":
            read = {feature.name for feature in needed}.difference(cohort.lacking)
            model = refitted(study, model, read)
    unseen, overlap = unseen_rows(study, *_identifying(source, model, features, cohort), shared_ids)
    if not unseen.any():
        raise InputError(
            "Every row of the table is of a subject whom the model was trained on, so its score "
            "would be too good. Give a cohort of other subjects. For these, the campaign's own "
            "report has the held-out score."
        )

    places = {feature.name: place for place, feature in enumerate(features)}
    held = [column for column, feature in enumerate(model.columns) if feature.name in places]
    taken = cohort.values[:, [places[model.columns[column].name] for column in held]]
    values = model.spread_out(taken, np.array(held))
    predictions = _predictions(model, values, by_equation)
    kept = np.flatnonzero(unseen & ~np.isnan(next(iter(predictions.values()))[:, 0]))
    if len(kept) < 2:
        raise InputError("Fewer than two rows of the table can be scored. Give a larger cohort.")
    rows = _rows(model, features, cohort)[kept]
    rows = replace(rows, outcome=rows.outcome.within_follow_up())
    scores = Scores(HeldOut.of(rows), {name: p[None, kept] for name, p in predictions.items()})
    if not np.allclose(rows.outcome.weights.mean(axis=0), 1):
        del scores.held_out.measures["brier"]  # It spans times to which nobody was followed.
    steps = {
        "In the table": len(values) + cohort.left_out,
        "Left out: no outcome": cohort.left_out,
        "Left out: subjects of the training rows": int((~unseen).sum()),
        "Left out: none of the model's modalities": int(unseen.sum()) - len(kept),
        "Scored": len(kept),
    }
    for code, label in enumerate(rows.outcome.statuses):
        steps[f"With {rows.outcome.name} = {label}"] = int((rows.outcome.strata == code).sum())
    flow = pd.DataFrame({"step": list(steps), "rows": list(steps.values())})
    cautions += [*overlap, *_cautions(source, model, needed, cohort, rows, absent)]
    return Validation(
        model,
        features,
        cohort.values[kept],
        discoveries,
        rows,
        kept,
        cohort,
        scores,
        flow,
        int((~unseen).sum()),
        bool(absent) and lacking == "refit",
        cautions,
    )


def _identifying(
    source: Evaluation, model: SavedModel, features: Sequence[Feature], cohort: Cohort
) -> tuple[Sequence[Feature], Cohort]:
    """A small panel may not tell subjects apart, so other columns of training are read as well."""
    read = {feature.name for feature in features}
    others = (f for f in (source.study.features if source.study else ()) if f.name not in read)
    if more := list(islice(others, max(_IDENTIFYING - len(features), 0))):
        # The model does not need those columns, so a fault in one must not stop the evaluation.
        with suppress(InputError):
            wider = [*features, *more]
            return wider, source.read(wider, outcome_column(source, model), may_lack=True)
    return features, cohort


def _absent(needed: Sequence[Feature], lacking: set[str]) -> list[str]:
    """A model of several modalities does without a whole one of them by itself."""
    begun = {feature.table for feature in needed if feature.name not in lacking}
    return [
        feature.name
        for feature in needed
        if feature.name in lacking and (not feature.optional or feature.table in begun or not begun)
    ]


def _predictions(model: SavedModel, values: Floats, by_equation: bool) -> dict[str, Floats]:
    predictions = {} if by_equation else {BLEND: model.predict(values)}
    if model.equation:
        predictions[EQUATION] = model.predict_by_equation(values)
    if model.covariates_alone:
        predictions[COVARIATES_ALONE] = model.covariates_alone.predict(model.inputs_of(values))
    return predictions


def _rows(model: SavedModel, features: Sequence[Feature], cohort: Cohort) -> Rows:
    count = model.covariates_alone.covariates if model.covariates_alone else 0
    names = [feature.name for feature in features]
    known = [names.index(f.name) for f in model.columns[model.inputs - count : model.inputs]]
    values, depth = normalised(cohort.values, count_tables(features))
    levels = np.array([len(feature.levels) for feature in features])
    coded = outcome_of(cohort.outcome)
    return Rows.of(
        values,
        replace(model.outcome, values=coded.values, name=coded.name),
        cohort_groups(cohort, features),
        levels=levels,
        covariates=values[:, known],
        covariate_levels=levels[known],
        batch=None if cohort.batches is None else pd.factorize(cohort.batches)[0],
        depth=depth,
    )


def _cautions(
    source: Evaluation,
    model: SavedModel,
    needed: Sequence[Feature],
    cohort: Cohort,
    rows: Rows,
    absent: Sequence[str],
) -> list[Caution]:
    found = []
    empty = np.isnan(rows.values[:, : len(needed)]).sum(axis=0) == len(rows)
    if blank := [
        f.name for f, none in zip(needed, empty, strict=True) if none and f.name not in absent
    ]:
        text = f"No row has a value of {listed(blank)}, which the model had to do without."
        found.append(Caution(text, tuple(blank)))
    unnamed = {"group": cohort.groups, "batch": cohort.batches}
    meaning = {"group": "as independent subjects", "batch": "as one batch"}
    for key, labels in unnamed.items():
        if labels is None and (name := source.data.column(key)):
            text = f"The table has no column {quoted(name)}, so its rows were taken {meaning[key]}."
            found.append(Caution(text, (name,)))
    horizons = [f"{time:.10g}" for time in model.outcome.summary.get("horizons", ())]
    reached = {risk.label for risk in rows.outcome.risks()}
    if late := [label for label in horizons if label not in reached]:
        text = f"Nobody was followed to {joined(late)}, so the risks by then cannot be checked."
        found.append(Caution(text, (source.data.column("time"),)))
    sizes = {name: len(np.unique(rows.groups[own])) for name, own in rows.outcome.needed().items()}
    if sizes and sizes[rarest := min(sizes, key=lambda name: sizes[name])] < _FEW:
        text = (
            f"The cohort has {counted(sizes[rarest], 'subject')} with {rows.outcome.name} = "
            f"{rarest}. With fewer than {_FEW}, quote the intervals and not the estimates."
        )
        found.append(Caution(text, (rows.outcome.name,)))
    return found

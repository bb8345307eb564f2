"""What was read, for `fanfold plan` and the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fanfold.phrases import counted
from fanfold.pipeline.findings import Listing, Section
from fanfold.tables.names import listed, quoted
from fanfold.tables.study import OutcomeColumn, Study

_SHOWN = 40


def column_table(study: Study) -> pd.DataFrame:
    """A row for each input column: its role and type, and why it was set aside."""
    if study.origin is None:
        raise ValueError("Only a study that was read from tables has input columns.")
    return study.origin.columns().astype({"missing": "Int64", "distinct": "Int64"})


def describe(study: Study) -> Section:
    columns = column_table(study)
    parts: list[str | Listing] = [_overview(study, columns)]
    if study.outcome:
        parts += _outcome(study.outcome)
    if study.covariates:
        names = listed([covariate.name for covariate in study.covariates], 20)
        parts.append(f"Covariates, which are in every model: {names}.")
    if batch := study.batch:
        parts.append(f"The batch, {quoted(batch.name)}, has {len(batch.labels):,} levels.")
    parts += study.origin.notes() if study.origin else []
    parts += _suspects(columns[columns["suspected_codes"] != ""])
    parts += _set_aside(columns[columns["role"] == "set aside"])
    parts += _used(columns[columns["role"] != "set aside"])
    return Section("The data, as it was read", parts)


def _overview(study: Study, columns: pd.DataFrame) -> str:
    rows, groups = counted(study.rows, "row"), int(study.groups.max()) + 1
    if groups < study.rows:
        rows += f" in {counted(groups, 'group')}"
    if not study.features:
        return f"{rows}."
    categorical = int(np.count_nonzero(study.levels))
    missing = int(columns.loc[columns["role"] == "feature", "missing"].sum())
    share = missing / (study.rows * len(study.features))
    gaps = f"{missing:,} ({share:.1%})" if missing else "none"
    types = {"numeric": len(study.features) - categorical, "categorical": categorical}
    made_of = " and ".join(f"{count:,} {kind}" for kind, count in types.items() if count)
    return (
        f"{rows} and {counted(len(study.features), 'feature')}: {made_of}. Missing values: {gaps}."
    )


def _outcome(outcome: OutcomeColumn) -> Iterator[str | Listing]:
    opening, values = f"The outcome, {quoted(outcome.name)},", outcome.values
    if outcome.time is not None:
        yield (
            f"{opening} is a time to the event {quoted(outcome.classes[1])}. Follow-up, in "
            f"{quoted(outcome.time_name)}, runs from {outcome.time.min():g} to "
            f"{outcome.time.max():g}."
        )
        statuses = ["censored", "event", "competing event"][: len(outcome.classes)]
        counts = np.bincount(values, minlength=len(statuses))
        table = pd.DataFrame({"Status": statuses, "Written as": outcome.classes, "Rows": counts})
        yield Listing("Rows with each status", table)
        return
    if not outcome.classes:
        yield (
            f"{opening} is continuous, from {values.min():g} to {values.max():g} "
            f"with a median of {np.median(values):g}."
        )
        return
    if len(outcome.classes) == 2:
        yield f"{opening} has two classes. The positive one is {quoted(outcome.classes[1])}."
    else:
        measure = ' If it is a measurement, set data.outcome_type = "continuous".'
        numbered = all(label.lstrip("-").isdigit() for label in outcome.classes)
        yield f"{opening} has {len(outcome.classes)} classes.{measure * numbered}"
    counts = np.bincount(values)
    shares = [f"{count / len(values):.1%}" for count in counts]
    table = pd.DataFrame({"Class": outcome.classes, "Rows": counts, "Share": shares})
    yield Listing("Rows in each class", table)


def _suspects(columns: pd.DataFrame) -> Iterator[str | Listing]:
    if len(columns):
        yield (
            f"Values in {counted(len(columns), 'column')} look like codes for a missing value, "
            "but were read as they stand. If they are such codes, list them in data.missing, or in "
            "data.missing_in for one column."
        )
        table = columns[["column", "suspected_codes"]].set_axis(["column", "values"], axis=1)
        yield _listing("Values that look like missing codes", table)


def _set_aside(columns: pd.DataFrame) -> Iterator[str | Listing]:
    if not len(columns):
        return
    causes = columns["reason"].str.replace(
        r"(?s)^(copy) of .*|^(identifier):.*", r"\1\2", regex=True
    )
    counts = causes.value_counts().sort_index()
    mistaken = counts.index.isin(["identifier", "date or time", "free text"]).any()
    mistaken |= counts.index.str.contains("annotation|bookkeeping").any()
    yield (
        f"Set aside: {counted(len(columns), 'column')} "
        f"({'; '.join(f'{cause}: {count:,}' for cause, count in counts.items())})."
        + " To use one as a predictor, list it in data.numeric or data.categorical."
        * int(mistaken)
    )
    # Rare causes first, so that hundreds of constants cannot hide one identifier.
    order = np.argsort(causes.map(counts).to_numpy(), kind="stable")
    yield _listing("Columns set aside", columns.iloc[order][["column", "reason"]])


def _used(columns: pd.DataFrame) -> Iterator[Listing]:
    ordinary = (columns["role"] == "feature").astype(int) + (columns["categories"] == "")
    ordinary[columns["role"] != "feature"] = 0
    shown = columns.iloc[np.argsort(ordinary.to_numpy(), kind="stable")[:_SHOWN]]
    extent = [
        row.categories if np.isnan(row.minimum) else f"{row.minimum:g} to {row.maximum:g}"
        for row in shown.itertuples()
    ]
    missing = shown["missing"].astype("string").fillna("")
    table = shown[["column", "role", "type"]].assign(missing=missing, values=extent)
    if (shown["label"] != "").any():
        table["label"] = shown["label"]
    if len(table):
        yield _listing("Columns in use", table, len(columns))


def _listing(caption: str, rows: pd.DataFrame, total: int = 0) -> Listing:
    if (total := max(total, len(rows))) > _SHOWN:
        caption += f": {_SHOWN} of {total:,}. tables/columns.csv has them all"
    return Listing(caption, rows.head(_SHOWN).reset_index(drop=True).rename(columns=str.capitalize))

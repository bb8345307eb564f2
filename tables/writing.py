"""Writing an assembled study's files, other than its values."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fanfold.tables import store
from fanfold.tables.assembly import Assembled
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.names import number_label, tidy
from fanfold.tables.questions import Remarks
from fanfold.tables.types.columns import as_labels
from fanfold.tables.types.missing_codes import suspected_codes
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.screening import InputColumn

_BLANK_ROW = (
    dict.fromkeys(("column", "table", "role", "type", "reason"), "")
    | dict.fromkeys(("missing", "distinct", "minimum", "maximum"), np.nan)
    | dict.fromkeys(("categories", "suspected_codes", "label"), "")
)


def write_study(assembled: Assembled, remarks: Remarks, folder: Path) -> None:
    study, main, outcome = assembled.study, assembled.main, assembled.study.outcome
    slots = {entry.name: entry.slot for entry in assembled.entries}
    described: dict[str, Any] = {
        "features": [[f.name, f.levels, f.table, slots[f.name]] for f in study.features],
        "outcome": outcome and {"name": outcome.name, "classes": outcome.classes},
        "tables": list(study.present),
        "set_aside": [astuple(entry) for entry in study.set_aside],
    }
    optional = {
        "covariates": [[f.name, f.levels, f.table, slots[f.name]] for f in study.covariates],
        "counts": [feature.name for feature in study.features if feature.counts],
        "batch": study.batch and {"name": study.batch.name, "labels": study.batch.labels},
        "cautions": list(map(astuple, remarks.cautions)),
    }
    described |= {key: value for key, value in optional.items() if value}
    by_row: dict[str, Any] = {"batch": study.batch.codes} if study.batch else {}
    if outcome and outcome.time is not None:
        described["outcome"] |= {"time": outcome.time_name, "horizons": outcome.horizons}
        by_row["time"] = outcome.time
    labels = {
        "files": [f"{file.title}, {file.row_word}" for file in main.files],
        "notes": remarks.notes,
        "ids": _ids(main),
        "subjects": _labels(main, name) if (name := main.data.column("group")) else None,
        "read": [(file.title, len(file.row_numbers)) for file in main.files],
        "joined": assembled.joined,
    } | ({} if assembled.cut is None else {"cut": assembled.cut})
    (folder / store.STUDY).write_text(json.dumps(described), "utf-8")
    (folder / store.LABELS).write_text(json.dumps(labels), "utf-8")
    np.savez(
        folder / store.ROWS,
        groups=study.groups,
        outcome=outcome.values if outcome else np.empty(0),
        present=np.array(list(study.present.values()), dtype=bool),
        cohort=main.cohorts.astype(np.int32),
        number=np.concatenate([file.row_numbers for file in main.files])[main.rows],
        **by_row,
    )
    _column_table(assembled).to_parquet(folder / store.COLUMNS, index=False)
    if study.named is not None:
        study.named.to_parquet(folder / store.NAMED, index=False)


def _ids(main: AlignedTable) -> list[str]:
    if main.data.id is None:
        return [str(row + 1) for row in main.rows.tolist()]
    return _labels(main, tidy(main.data.id))


def _labels(main: AlignedTable, name: str) -> list[str]:
    return [label or "" for label in as_labels(main.column(name))]


def _column_table(assembled: Assembled) -> pd.DataFrame:
    """Named columns first, then the others by name, so that column order leaves no trace."""
    rows = [_named_row(name, setting, assembled) for name, setting in assembled.roles.items()]
    rows += [_entry_row(entry) for entry in sorted(assembled.entries, key=lambda e: e.name)]
    columns = {
        key: pd.Series(
            [row.get(key, blank) for row in rows], dtype="str" if blank == "" else "float64"
        )
        for key, blank in _BLANK_ROW.items()
    }
    return pd.DataFrame(columns)


def _named_row(name: str, setting: str, assembled: Assembled) -> dict[str, Any]:
    study = assembled.study
    row = {"column": name, "role": setting.removeprefix("data."), "type": "text"}
    row["label"] = _label(assembled.main, name)
    values = None
    if study.outcome and study.outcome.name == name:
        if classes := study.outcome.classes:
            known = {"missing": 0, "distinct": len(classes), "categories": _categories(classes)}
            return row | known | {"type": ColumnType.CATEGORICAL.value}
        values = pd.Series(study.outcome.values)
    elif study.outcome and study.outcome.time_name == name:
        values = pd.Series(study.outcome.time)
    elif study.batch and study.batch.name == name:
        labels = study.batch.labels
        return row | {"distinct": len(labels), "categories": _categories(labels)}
    elif study.named is not None and name in study.named:
        values = study.named[name]
    if values is None:
        return row
    counts = {"missing": values.isna().sum(), "distinct": values.nunique()}
    if values.dtype.kind != "f":
        return row | counts
    suspects = ", ".join(map(number_label, suspected_codes(values.to_numpy())))
    extent = {"minimum": values.min(), "maximum": values.max(), "suspected_codes": suspects}
    return row | counts | extent | {"type": ColumnType.NUMERIC.value}


def _entry_row(entry: InputColumn) -> dict[str, Any]:
    row: dict[str, Any] = {
        "column": entry.name,
        "table": entry.view.key,
        "role": "set aside" if entry.reason else "covariate" if entry.covariate else "feature",
        "type": "counts" if entry.counts else entry.type.value,
        "reason": entry.reason,
        "categories": _categories(entry.levels),
        "suspected_codes": "" if entry.reason else ", ".join(entry.suspects),
        "label": _label(entry.view, entry.column),
    }
    summary = entry.summary
    row |= {"missing": len(entry.view.rows) - summary.observed, "distinct": summary.distinct}
    if entry.type is ColumnType.NUMERIC and entry.slot is not None:
        row |= {"minimum": summary.minimum, "maximum": summary.maximum}
    return row


def _categories(levels: Sequence[str]) -> str:
    return ", ".join(levels[:10]) + (", …" if len(levels) > 10 else "")


def _label(view: AlignedTable, name: str) -> str:
    return view.files[0].source.descriptions.get(name, "")

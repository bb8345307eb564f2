"""Joining a further table to the main one by its ids, and the rows that find no match."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables.checks.association import least_p_value, outcome_scores
from fanfold.tables.joins.aligned import AlignedTable, holder
from fanfold.tables.names import listed, quoted
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.study import OutcomeColumn
from fanfold.tables.types.columns import as_labels

_FEWEST_UNMATCHED = 4


def joined(main: AlignedTable, table: AlignedTable, remarks: Remarks) -> AlignedTable:
    """`table` with a row for each of `main`'s. Its rows are never multiplied."""
    id_name = main.data.column("id")
    ids = _ids(main)
    if id_name not in table.files[0].source.names and ids.isin(list(table.names)).mean() > 0.5:
        raise InputError(
            f"{table.title} has the ids in its header, so its features are in rows. "
            f"Add {quoted(table.key)} to the list data.features_in_rows."
        )
    own = _ids(table)
    if (again := own.duplicated() & own.notna()).any():
        row = int(again.argmax())
        first = table.where(int((own == own[row]).argmax()))
        raise InputError(
            f"{table.place(row, id_name)}: the id {quoted(own[row])} is also at {first} "
            f"({counted(int(again.sum()), 'repeat')} in all), so the join would multiply rows. "
            "Keep one row for each id, or join on a column that names the visit or the sample."
        )
    if renamed := _renamed_by_r(ids, own):
        given, meant = next(iter(renamed.items()))
        remarks.caution(
            f"{counted(len(renamed), 'id')} of {table.title} match but for R's renaming, as "
            f"{quoted(given)} does {quoted(meant)}, and were joined. To keep ids as they are, read "
            "the table into R with check.names = FALSE.",
            [id_name],
        )
        own = pd.Index([renamed.get(name, name) for name in own], dtype="str")
    known = np.flatnonzero(own.notna())
    rows = np.append(known, -1)[own[known].get_indexer(ids)]
    lacking = ids[(rows < 0) & ids.notna()].unique().tolist()
    unused = own[known].difference(ids, sort=False).tolist()
    if (rows < 0).all():
        raise InputError(
            f"data.tables.{table.key}: no id in {table.title} ({listed(unused, 3)}) is in "
            f"{main.title} ({listed(lacking, 3)}). Write {quoted(id_name)} the same way in both; "
            "leading zeros and case count."
        )
    if absent := int((rows < 0).sum()):
        examples = f" ({listed(lacking)})" if lacking else ""
        dropped = main.data.unmatched == "drop"
        remarks.note(
            f"{table.title} has no match for {counted(absent, 'row')} of {main.title}{examples}. "
            + ("They are left out." if dropped else "Its columns are missing there.")
        )
    if unused or len(known) < len(own):
        examples = f" ({listed(unused)})" if unused else ""
        left = counted(len(unused) + len(own) - len(known), "row")
        remarks.note(f"Left out of {table.title}, with no match in {main.title}: {left}{examples}.")
    if len(np.unique(rows[rows >= 0])) < len(rows) - absent:
        remarks.note(f"Rows that share an id got the same row of {table.title}.")
    return replace(table, rows=rows)


def rows_in_all(views: Sequence[AlignedTable]) -> NDArray[np.intp]:
    rows = np.flatnonzero(np.all([view.rows >= 0 for view in views], axis=0))
    if not len(rows):
        raise InputError('data.unmatched = "drop" leaves no row: no id is in every table.')
    return rows


def check_unmatched(
    views: Sequence[AlignedTable], outcome: OutcomeColumn, remarks: Remarks
) -> None:
    """Where a table lacks mostly cases or mostly controls, its blanks alone predict the outcome."""
    for view in views[1:] if views[0].data.unmatched is None else ():
        absent = view.rows < 0
        if absent.sum() < _FEWEST_UNMATCHED:
            continue
        if least_p_value(absent.astype(np.int64), outcome_scores(outcome)) < 0.001:
            shares = (
                f"{absent[outcome.values == code].mean():.0%} of {quoted(label)}"
                for code, label in enumerate(outcome.classes[:5])
                if (outcome.values == code).any()
            )
            examples = listed(_ids(views[0])[absent].dropna().tolist(), 3)
            remarks.question(
                f"{view.title} has no match for {counted(int(absent.sum()), 'row')} ({examples}), "
                f"and which rows those are goes with {quoted(outcome.name)}"
                f"{': ' * bool(outcome.classes)}{', '.join(shares)}. Being absent would predict "
                "the outcome. If the ids are only written differently, correct them.",
                {
                    "To leave those rows out": config_lines(unmatched="drop"),
                    "To keep them, with its columns missing": config_lines(unmatched="keep"),
                },
            )


def _ids(table: AlignedTable) -> pd.Index:
    name = table.data.column("id")
    return pd.Index(as_labels(holder([table], name, "data.id").column(name)), dtype="str")


def _renamed_by_r(ids: pd.Index, own: pd.Index) -> dict[str, str]:
    """Ids of `own` that are `make.names` of just one unmatched id, and that id."""
    lacking = ids.dropna().difference(own)
    made = lacking.str.replace(r"^([^A-Za-z.]|\.\d)", r"X\1", regex=True)
    made = made.str.replace(r"[^\w.]", ".", regex=True)
    usable = made.isin(own.difference(ids)) & ~made.duplicated(keep=False)
    return dict(zip(made[usable], lacking[usable], strict=True))

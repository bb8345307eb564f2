"""A cohort with known outcomes for `evaluate`, coded exactly as the training rows were."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables.formats.spelling import TRUTH, is_placeholder_word
from fanfold.tables.names import folded, listed, quoted, tidy
from fanfold.tables.new_rows import level_codes, new_table
from fanfold.tables.settings import Data
from fanfold.tables.store import training_cut
from fanfold.tables.study import Caution, Feature, OutcomeColumn
from fanfold.tables.types.classes import plain_label
from fanfold.tables.types.columns import Column, as_labels, as_numbers
from fanfold.tables.types.survival import EITHER, follow_up_times


@dataclass(frozen=True)
class Cohort:
    """The rows whose outcome is known."""

    values: NDArray[np.float64]
    """Rows × features."""
    outcome: OutcomeColumn
    ids: NDArray[np.object_] | None
    """Like the next three, text for each row, "" where it is blank. None without that column."""
    groups: NDArray[np.object_] | None
    batches: NDArray[np.object_] | None
    subgroups: NDArray[np.object_] | None
    left_out: int
    """Rows without an outcome, or without a follow-up time."""
    cautions: tuple[Caution, ...]
    """What is unlike the training rows."""
    lacking: tuple[str, ...] = ()
    """The features that the table has no column for, whose values are all missing."""


def read_cohort(
    source: Any,
    features: Sequence[Feature],
    outcome: OutcomeColumn,
    data: Data,
    store: Path | None,
    subgroup: str | None = None,
    may_lack: bool = False,
) -> Cohort:
    """Of training's `outcome`, only the names, classes and horizons are used."""
    known = _known_labels(outcome, data)
    time_name = outcome.time_name or data.column("time")
    outcomes = [Feature(outcome.name, tuple(known)), *([Feature(time_name)] if time_name else [])]
    labels = [*map(data.column, ("id", "group", "batch")), tidy(subgroup or "")]
    table = replace(
        new_table(source, features, data, store),
        outcomes=outcomes,
        labels=labels,
        may_lack=may_lack,
    )
    cut = _cut(data, store)
    blocks, frames = [], []
    for _, values, columns in table.pieces():
        if subgroup and len(outcomes) + 3 not in columns:
            raise InputError(
                f"{table.title} has no column {quoted(subgroup)} to make subgroups by."
            )
        frame: dict[str | int, Any] = {"outcome": _coded(columns[0], outcome, known, cut)}
        frame["time"] = follow_up_times(columns[1]) if time_name else np.zeros(len(values))
        texts = {n - len(outcomes): as_labels(c) for n, c in columns.items() if n >= len(outcomes)}
        blocks.append(values)
        frames.append(pd.DataFrame(frame | texts))
    rows = pd.concat(frames)
    kept = rows[["outcome", "time"]].notna().all(axis=1).to_numpy()
    if not kept.any():
        raise InputError(
            f"{table.title}: no row has {listed([f.name for f in outcomes])}. To score a model the "
            "outcomes must be known; for predictions alone, use `fanfold predict`."
        )
    rows = rows[kept]
    coded = replace(
        outcome,
        values=rows["outcome"].to_numpy(np.int64 if outcome.classes else float),
        time=rows["time"].to_numpy() if time_name else None,
    )
    ids, groups, batches, subgroups = (
        _texts(rows[n], exact=n == 0) if n in rows else None for n in range(len(labels))
    )
    cautions = tuple(table.unfamiliar.cautions())
    values, left_out = np.concatenate(blocks)[kept], int((~kept).sum())
    return Cohort(
        values,
        coded,
        ids,
        groups,
        batches,
        subgroups,
        left_out,
        cautions,
        tuple(table.unfamiliar.lacking),
    )


def _known_labels(outcome: OutcomeColumn, data: Data) -> dict[str, int]:
    """Each label that training's file could have, and the code that it became."""
    if data.quantile is not None:
        return {}
    known = {label: code for code, label in enumerate(outcome.classes)}
    if data.time:
        known = {part: code for label, code in known.items() for part in label.split(EITHER)} | {
            label: code for label, code in known.items() if code == 1
        }
    if known.keys() == {"0", "1"}:
        known |= {word: known[f"{number:.0f}"] for word, number in TRUTH.items()}
    for name, members in data.merge.items():
        for member in map(plain_label, members):
            if folded(member) not in map(folded, known):
                known[member] = known[name]
    return known


def _cut(data: Data, store: Path | None) -> float | None:
    if data.quantile is None:
        return None
    if (cut := training_cut(store) if store else None) is None:
        raise InputError(
            "The campaign's data/ folder is missing, and with it the value at which data.quantile "
            "cut the outcome. Restore the folder, or mend it with `fanfold resume`."
        )
    return cut


def _coded(
    column: Column, outcome: OutcomeColumn, known: dict[str, int], cut: float | None
) -> NDArray[np.float64]:
    if not known:
        numbers = as_numbers(column)
        if cut is None:
            return numbers
        high = outcome.classes.index("high")
        return np.where(np.isnan(numbers), np.nan, np.where(numbers > cut, high, 1 - high))
    places, unseen = level_codes(column, list(known))
    if strange := [label for label in unseen if not is_placeholder_word(label)]:
        raise InputError(
            f"{column.at((as_labels(column) == strange[0]).argmax())}: the outcome "
            f"{quoted(strange[0])} is none of training's, which are {listed(list(known), 10)}. "
            "Code it as training did, or leave it blank to leave the row out."
        )
    return np.array([*known.values(), np.nan])[np.nan_to_num(places, nan=-1).astype(int)]


def _texts(labels: pd.Series, exact: bool) -> NDArray[np.object_]:
    """Unless `exact`, labels that differ only in case or spacing get the first one's spelling."""
    labels = labels.astype("str").fillna("").reset_index(drop=True)
    if not exact:
        labels = labels.groupby(labels.map(folded)).transform("first")
    return labels.to_numpy(object)

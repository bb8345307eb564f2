"""New rows for `predict` and `evaluate`, read by the rules of training and matched by name."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables.checks.unfamiliar import Unfamiliar
from fanfold.tables.checksums import require_file
from fanfold.tables.formats.choice import open_table
from fanfold.tables.formats.opened import OpenTable, Piece, Request
from fanfold.tables.formats.spelling import TRUTH, is_number, is_placeholder_word
from fanfold.tables.joins.long_tables import LongTable, is_long, widened
from fanfold.tables.joins.staged import StagedFile, Wanted, no_rows, stage_file, stage_transposed
from fanfold.tables.names import (
    ROW_NAMES,
    as_written,
    folded,
    listed,
    quoted,
    respellings,
    suggestion,
    tidy,
)
from fanfold.tables.settings import Data
from fanfold.tables.spreadsheet import escaped
from fanfold.tables.store import training_ranges
from fanfold.tables.study import Feature
from fanfold.tables.types.columns import Column, as_labels, as_numbers
from fanfold.tables.types.missing_codes import blank_declared
from fanfold.tables.types.roles import with_exact_codes

NewRows = tuple[pd.DataFrame, NDArray[np.float64]]
Columns = dict[int, Column]
"""By the number of their feature."""


def read_new_rows(
    source: Any, features: Sequence[Feature], data: Data | None, store: Path | None = None
) -> Iterator[NewRows]:
    """Pieces of the table as it was given, each with its rows × `features`.

    A missing value and a category that training never saw are both NaN. What is unlike the training
    rows, which are in the folder `store`, is logged as a warning.
    """
    table = new_table(source, features, data or Data(path=""), store)
    for original, values, _ in table.pieces():
        yield original, values
    for caution in table.unfamiliar.cautions():
        logging.getLogger("fanfold").warning("%s: %s", table.title, caution.text)


def new_table(
    source: Any, features: Sequence[Feature], data: Data, store: Path | None
) -> "NewTable":
    title = "the new table"
    if isinstance(source, str | os.PathLike):
        source = Path(source)
        require_file(source, title)
        title = source.name
    ranges = training_ranges(store) if store else {}
    known = {*ranges, *(f.name for f in features), *map(data.column, ("outcome", "time"))}
    known |= {f"{f.table}:{f.name}" for f in features if f.table}
    known |= {f.name.removeprefix(f"{f.table}:") for f in features}
    return NewTable(
        source, title, features, with_exact_codes(data, known), Unfamiliar(features, ranges)
    )


@dataclass(frozen=True)
class NewTable:
    source: Any
    title: str
    features: Sequence[Feature]
    data: Data
    unfamiliar: Unfamiliar
    outcomes: Sequence[Feature] = ()
    """Further columns that the table must have."""
    labels: Sequence[str] = ()
    """Further columns that it may have, which are kept as text."""
    may_lack: bool = False
    """Whether any features may be absent, as long as some are there."""

    @property
    def _wanted(self) -> list[Feature]:
        return [*self.features, *self.outcomes, *map(Feature, self.labels)]

    def pieces(self) -> Iterator[tuple[pd.DataFrame, NDArray[np.float64], Columns]]:
        """The rows as they were given, their values, and the further columns, numbered from 0."""
        count = len(self.features)
        for original, columns in self._columns():
            values = np.full((count, len(original)), np.nan)
            for number, column in columns.items():
                if number < count and (levels := self.features[number].levels):
                    values[number], unseen = level_codes(column, levels)
                    self.unfamiliar.count_unseen(column.name, unseen)
                elif number < count:
                    values[number] = as_numbers(column)
                    self.unfamiliar.count_words(column, values[number])
            values = np.ascontiguousarray(values.T)
            self.unfamiliar.count(values)
            yield original, values, {n - count: c for n, c in columns.items() if n >= count}

    def _columns(self) -> Iterator[tuple[pd.DataFrame, Columns]]:
        data, source = self.data, self.source
        sought = [f.name for f in self.features if not (f.optional or data.features_in_rows)]
        request = Request(
            self.title, data, sought, transposed=bool(data.features_in_rows), lenient=True
        )
        with open_table(source, request) as opened:
            plain = (
                opened.oriented
                or not data.features_in_rows
                or _matches(self.features, opened.names)
            )
            if not plain or is_long(opened.names, data):
                with tempfile.TemporaryDirectory() as scratch:
                    yield self._reshaped(self._staged(opened, not plain, Path(scratch, "new")))
                return
            if opened.names[0] == ROW_NAMES and data.column("id") in set(self.labels) - {
                *opened.names
            }:
                opened.names[0] = data.column("id")
            found, done = self._found(opened.names), 0
            for piece in filter(None, (make() for make in opened.pieces)):
                rows = range(done, done + len(piece.rows))
                # A DataFrame keeps its index, so that predictions can be assigned back to it.
                if isinstance(source, pd.DataFrame):
                    original = source.iloc[rows]
                else:
                    original = piece.frame(opened.names).set_axis(rows)
                    original = original[_given_back(opened, found)] if opened.oriented else original
                yield original, self._of_piece(piece, opened, found)
                done = rows.stop
            if not done:
                raise no_rows(self.title)

    def _of_piece(self, piece: Piece, opened: OpenTable, found: Mapping[int, str]) -> Columns:
        wanted, positions = self._wanted, {name: n for n, name in enumerate(opened.names)}
        first_label = len(wanted) - len(self.labels)
        columns: Columns = {}
        for as_text in (False, True):
            chosen = {n: name for n, name in found.items() if (n >= first_label) == as_text}
            places = [positions[name] for name in chosen.values()]
            verbatim = {
                positions[name] for name in chosen.values() if name not in opened.value_labels
            }
            cells = piece.cells(places, verbatim if as_text else ())
            own = [wanted[number] for number in chosen]
            blank_declared(cells, [f.name for f in own], [f.table for f in own], self.data)
            place = partial(_place, self.title, piece.rows)
            for at, (number, name) in enumerate(chosen.items()):
                labels, levels = opened.value_labels.get(name, {}), map(folded, own[at].levels)
                if labels and (as_text or not {*levels}.isdisjoint(map(folded, labels.values()))):
                    cells.label(at, labels, partly=True)
                words = cells.words.get(at)
                columns[number] = Column(name, cells.numbers[at], words, place, zero=self.data.zero)
        return columns

    def _staged(self, opened: OpenTable, transposed: bool, scratch: Path) -> StagedFile:
        id_name = self.data.column("id") or None
        wanted = Wanted(id_name, {id_name or "", *map(tidy, self.data.names_from or ())})
        stage = stage_transposed if transposed else stage_file
        file = stage(opened, self.title, wanted, scratch, lambda _: None)
        if transposed:
            return file
        constant = [outcome.name for outcome in self.outcomes]
        return widened(LongTable(file, self.data, ""), constant, both_ways=True)

    def _reshaped(self, file: StagedFile) -> tuple[pd.DataFrame, Columns]:
        """Of a table that was turned or made wide, only the ids and model's columns come back."""
        found = self._found(file.names)
        names = list(dict.fromkeys([self.data.column("id") or file.names[0], *found.values()]))
        cells = file.read(names, self.data)
        columns = {
            name: Column(
                name, cells.numbers[n], cells.words.get(n), file.place, zero=self.data.zero
            )
            for n, name in enumerate(names)
        }
        original = pd.DataFrame({name: as_labels(column) for name, column in columns.items()})
        return original, {number: columns[name] for number, name in found.items()}

    def _found(self, names: Sequence[str]) -> dict[int, str]:
        """An optional feature may be absent, but those of one table are all there or all absent."""
        found, features = _matches(self._wanted, names), self.features
        present = [features[number] for number in found if number < len(features)]
        begun = {feature.table for feature in present} - {""}
        lacking = [
            feature.name
            for number, feature in enumerate([*features, *self.outcomes])
            if number not in found
            and (not feature.optional or feature.table in begun or not present)
            and not (self.may_lack and present and number < len(features))
        ]
        if lacking:
            raise InputError(
                f"{self.title} lacks {listed(lacking, 10)}, which the model needs. Add or rename "
                f"{'it' if len(lacking) == 1 else 'them'}; cells may be blank where a value is "
                f"unknown. {suggestion(lacking[0], names, unlike=set(found.values()))}"
            )
        self.unfamiliar.lacking = [f.name for n, f in enumerate(features) if n not in found]
        held = set(names)
        plain = (as_written(name, held) for name in found.values())
        self.unfamiliar.repeated = sorted({name for name in plain if f"{name} (2)" in held})
        return found


def _given_back(opened: OpenTable, found: Mapping[int, str]) -> list[str]:
    """Of an annotated matrix, the samples' names and annotations and the model's columns."""
    return list(dict.fromkeys([opened.names[0], *opened.annotations, *found.values()]))


def _place(title: str, rows: NDArray[np.int64], row: int, name: str) -> str:
    return f"{title}, row {rows[row]}, column {quoted(name)}"


def level_codes(column: Column, levels: Sequence[str]) -> tuple[NDArray[np.float64], Counter[str]]:
    """Each row's place among training's `levels`, and the rows of each unseen label."""
    exact = {form: code for code, level in enumerate(levels) for form in (escaped(level), level)}
    # Where the case told training's categories apart, as in AA and Aa, it still must.
    cased = len(set(map(folded, levels))) < len(levels)
    loose = {} if cased else {folded(form): code for form, code in exact.items()}
    if all(key in TRUTH for key in loose):
        # What was yes and no in training may now be true and false, or 1 and 0.
        truth = {TRUTH[key]: code for key, code in loose.items()}
        spellings = TRUTH | {"1": 1.0, "0": 0.0}
        loose = {key: truth[meaning] for key, meaning in spellings.items() if meaning in truth}
    which, labels = pd.factorize(as_labels(column))
    codes = [exact.get(label, loose.get(folded(label), np.nan)) for label in labels]
    numbers = ~np.isnan(column.numbers)
    only_numbers = numbers.any() and all(map(is_placeholder_word, column.words.texts))
    if only_numbers and np.isnan(codes).all() and not any(map(is_number, levels)):
        raise InputError(
            f"{column.at(numbers.argmax())} is a number, but the model knows this column by the "
            f"labels {listed(levels)}. Replace the codes with their labels."
        )
    counts = zip(labels, codes, np.bincount(which[which >= 0]).tolist(), strict=True)
    unseen = Counter({label: count for label, code, count in counts if np.isnan(code)})
    return np.array([*codes, np.nan], dtype=float)[which], unseen


def _matches(features: Sequence[Feature], names: Collection[str]) -> dict[int, str]:
    """For each feature that the table has, its name there."""
    forms = [(tidy(feature.name), tidy(escaped(feature.name))) for feature in features]
    spelled = {name: name for name in names}
    spelled |= {
        meant: name for name, meant in respellings(names, [name for name, _ in forms]).items()
    }
    found = (spelled.get(name) or spelled.get(escape) for name, escape in forms)
    return {number: name for number, name in enumerate(found) if name}

"""New rows for `predict`, read by the rules of training and matched to its features by name."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables.checks.unfamiliar import Unfamiliar
from fanfold.tables.checksums import require_file
from fanfold.tables.formats.cells import Cells
from fanfold.tables.formats.choice import open_table
from fanfold.tables.formats.opened import OpenTable, Piece
from fanfold.tables.formats.spelling import TRUTH, is_number
from fanfold.tables.joins.staged import Wanted, no_rows, stage_transposed
from fanfold.tables.names import folded, listed, quoted, respellings, suggestion, tidy
from fanfold.tables.settings import Data
from fanfold.tables.spreadsheet import escaped
from fanfold.tables.store import training_ranges
from fanfold.tables.study import Feature
from fanfold.tables.types.columns import Column, as_labels, as_numbers
from fanfold.tables.types.missing_codes import blank_declared, blank_null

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
    title = "the new table"
    if isinstance(source, str | os.PathLike):
        source = Path(source)
        require_file(source, "predict")
        title = source.name
    cautions = Unfamiliar(features, training_ranges(store) if store else {})
    for original, columns in _pieces(source, title, features, data or Data(path="")):
        values = np.full((len(original), len(features)), np.nan)
        for number, column in columns.items():
            feature = features[number]
            values[:, number] = (
                _codes(column, feature, cautions) if feature.levels else as_numbers(column)
            )
        cautions.count(values)
        yield original, values
    for sentence in cautions.sentences():
        logging.getLogger("fanfold").warning("%s: %s", title, sentence)


def _pieces(
    source: Any, title: str, features: Sequence[Feature], data: Data
) -> Iterator[tuple[pd.DataFrame, Columns]]:
    sought = [
        feature.name for feature in features if not (feature.optional or data.features_in_rows)
    ]
    with open_table(source, title, data.model_copy(update={"sheet": None}), sought) as opened:
        if data.features_in_rows and not _matches(features, opened.names):
            yield _transposed(opened, title, features, data)
            return
        found = _required_matches(features, opened.names, title)
        done = 0
        for piece in filter(None, (make() for make in opened.pieces)):
            rows = range(done, done + len(piece.rows))
            # A DataFrame keeps its index, so that predictions can be assigned back to it.
            as_given = source.iloc[rows] if isinstance(source, pd.DataFrame) else None
            original = piece.frame(opened.names).set_axis(rows) if as_given is None else as_given
            yield original, _of_piece(piece, opened, title, features, found, data)
            done = rows.stop
        if not done:
            raise no_rows(title)


def _of_piece(
    piece: Piece,
    source: OpenTable,
    title: str,
    features: Sequence[Feature],
    found: dict[int, str],
    data: Data,
) -> Columns:
    positions = {name: position for position, name in enumerate(source.names)}
    cells = piece.cells([positions[name] for name in found.values()], ())
    names = [features[feature].name for feature in found]
    blank_declared(cells, names, [features[feature].table for feature in found], data)
    for number, (feature, name) in enumerate(found.items()):
        labels = source.value_labels.get(name, {})
        if any(folded(label) in map(folded, features[feature].levels) for label in labels.values()):
            cells.label(number, labels, partly=True)

    def place(row: int, name: str) -> str:
        return f"{title}, row {piece.rows[row]}, column {quoted(name)}"

    return _columns(cells, features, found, place)


def _transposed(
    source: OpenTable, title: str, features: Sequence[Feature], data: Data
) -> tuple[pd.DataFrame, Columns]:
    """Only the ids and the model's features are turned, and they are what is given back."""
    with tempfile.TemporaryDirectory() as scratch:
        file = stage_transposed(
            source, title, Wanted(data.id), Path(scratch, "new"), lambda _: None
        )
        found = _required_matches(features, file.names, title)
        names = [file.names[0], *found.values()]
        given = file.read(names, data)
        cells = file.read(names[1:], data)
    columns = (
        Column(n, given.numbers[c], given.words.get(c), file.place) for c, n in enumerate(names)
    )
    original = pd.DataFrame({column.name: as_labels(column) for column in columns})
    return original, _columns(cells, features, found, file.place)


def _columns(
    cells: Cells,
    features: Sequence[Feature],
    found: dict[int, str],
    place: Callable[[int, str], str],
) -> Columns:
    levels = [features[feature].levels for feature in found]
    blank_null(cells, lambda number: "null" in map(folded, levels[number]))
    return {
        feature: Column(name, cells.numbers[number], cells.words.get(number), place)
        for number, (feature, name) in enumerate(found.items())
    }


def _codes(column: Column, feature: Feature, cautions: Unfamiliar) -> NDArray[np.float64]:
    levels = feature.levels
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
    coded = len(labels) and column.text is None and np.isnan(codes).all()
    if coded and not any(map(is_number, levels)):
        row = int((which >= 0).argmax())
        raise InputError(
            f"{column.at(row)} is a number, but the model knows this column by the labels "
            f"{listed(levels)}. Replace the codes with their labels."
        )
    for label, code, count in zip(labels, codes, np.bincount(which[which >= 0]), strict=True):
        if np.isnan(code):
            cautions.unseen.setdefault(column.name, Counter())[label] += int(count)
    return np.array([*codes, np.nan], dtype=float)[which]


def _matches(features: Sequence[Feature], names: Collection[str]) -> dict[int, str]:
    """For each feature that the table has, its name there."""
    forms = [(tidy(feature.name), tidy(escaped(feature.name))) for feature in features]
    spelled = {name: name for name in names}
    spelled |= {
        meant: name for name, meant in respellings(names, [name for name, _ in forms]).items()
    }
    found = (spelled.get(name) or spelled.get(escape) for name, escape in forms)
    return {number: name for number, name in enumerate(found) if name}


def _required_matches(
    features: Sequence[Feature], names: Sequence[str], title: str
) -> dict[int, str]:
    """An optional feature may be absent, but those of one table are all there or all absent."""
    found = _matches(features, names)
    begun = {features[number].table for number in found} - {""}
    lacking = [
        feature.name
        for number, feature in enumerate(features)
        if number not in found and (not feature.optional or feature.table in begun or not found)
    ]
    if lacking:
        raise InputError(
            f"{title} lacks {listed(lacking, 10)}, which the model needs. Add or rename "
            f"{'it' if len(lacking) == 1 else 'them'}; cells may be blank where a value is "
            f"unknown. {suggestion(lacking[0], names, unlike=set(found.values()))}"
        )
    return found

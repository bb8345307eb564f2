import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanfold.tables.formats.cells import TEXT, parse
from fanfold.tables.formats.numeric_block import LinesPiece
from fanfold.tables.formats.opened import TextPiece
from fanfold.tables.formats.spelling import Notation, read_cell

CELLS = (
    st.text("0123456789.,-+eE ", max_size=7)
    | st.floats().map(repr)
    | st.sampled_from(["NA", "2020-01-02", "1,234", "1.234", "1.234,5", "−3", "é", "1e999", "007"])
)
NOTATIONS = st.builds(Notation, st.sampled_from([".", ",", ""]), st.booleans())


@settings(max_examples=150)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=8), NOTATIONS)
def test_the_fast_parser_agrees_with_reading_each_cell(rows, notation):
    cells = parse(pa.array([cell for row in rows for cell in row], TEXT), 3, [], notation)
    for column, texts in enumerate(zip(*rows, strict=True)):
        meanings = [read_cell(text, notation) for text in texts]
        numbers = [meaning if isinstance(meaning, float) else np.nan for meaning in meanings]
        words = [meaning if isinstance(meaning, str) else None for meaning in meanings]
        np.testing.assert_array_equal(cells.numbers[column], numbers)
        assert cells.words.get(column, pa.nulls(len(rows))).to_pylist() == words


PLAIN = st.sampled_from(["0", "1", "2", "", "NA", "-1.5", "1e-3", "0.30000000000000004"])
ODD = st.sampled_from(["inf", "NAN", "+1", " 2", "0x1A", "1_0", '"3"', '"a"', "1.", "1d3", "\t"])


@settings(max_examples=200)
@given(
    st.lists(st.tuples(CELLS | ODD, PLAIN, PLAIN, PLAIN | ODD | CELLS), min_size=1, max_size=3),
    st.sampled_from([[0, 1, 2, 3], [3, 1, 2]]),
)
def test_the_short_cut_through_a_block_of_numbers_changes_nothing(rows, columns):
    lines, numbers = [";".join(row) + "\n" for row in rows], np.arange(len(rows))
    text = pa.array([cell.strip('"') for row in rows for cell in row], TEXT)
    general = TextPiece(numbers, text, Notation())
    quick = LinesPiece(numbers, lines, ";", 4, {0}, Notation(), lambda: general)
    found, expected = quick.cells(columns, ()), general.cells(columns, ())
    np.testing.assert_array_equal(found.numbers, expected.numbers)
    assert found.words == expected.words


@pytest.mark.parametrize(
    ("cell", "notation", "meaning"),
    [
        ("1,234.5", Notation("."), 1234.5),
        ("1,234,567", Notation("."), 1234567),
        ("1.234,5", Notation(","), 1234.5),
        ("1\u202f234,5", Notation(","), 1234.5),
        ("−2,5e-1", Notation(","), -0.25),
        ("1,234", Notation("."), "1,234"),
        ("1.234", Notation(","), "1.234"),
        ("1,234", Notation(""), "1,234"),
        ("1,234", Notation(".", declared=True), 1234),
        ("1,234", Notation(","), 1.234),
        ("1_000", Notation("."), "1_000"),
        ("10²", Notation("."), "10²"),
    ],
)
def test_notations(cell, notation, meaning):
    assert read_cell(cell, notation) == meaning

"""Every form of a table reads as the clean file does."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_tables import clean_table, column, content, names, notes, reasons

from fanfold.pipeline.reporting.data_section import column_table
from fanfold.pipeline.settings import Needs
from fanfold.tables.formats import parquet


def text(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n", **options})


def zipped(table):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("study.csv", text(table))
    return buffer.getvalue()


def from_r(table, separator, **options):
    """As `write.table` has it: the header lacks a field for the row names."""
    named = table.set_axis([str(row + 1) for row in range(len(table))])
    lines = text(named, index=True, sep=separator, quoting=csv.QUOTE_NONNUMERIC, **options)
    return lines.removeprefix(f'""{separator}').replace('""', "NA")


def spaced(table):
    padded = table.astype(object).where(table.notna(), "").map(lambda cell: f"  {cell} ")
    return text(padded.rename(columns=lambda name: f" {name}\u00a0"))


def respelled(table):
    labels = table["diagnosis"].copy()
    labels.iloc[-2:] = [labels.iloc[-2].upper(), " " + labels.iloc[-1].title().replace(" ", "  ")]
    return text(table.assign(diagnosis=labels))


FORMS = {
    "tabs.tsv": lambda t: text(t, sep="\t"),
    "pipes.txt": lambda t: text(t, sep="|"),
    "semicolons.csv": lambda t: text(t, sep=";"),
    "decimal commas.csv": lambda t: text(t, sep=";", decimal=","),
    "decimal commas in tabs.txt": lambda t: text(t, sep="\t", decimal=","),
    "decimal commas in quotes.csv": lambda t: text(t, decimal=","),
    "all quoted.csv": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "spaces outside quotes.csv": lambda t: text(t, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "byte-order mark.csv": lambda t: text(t).encode("utf-8-sig"),
    "windows.csv": lambda t: text(t).encode("cp1252"),
    "utf-16.txt": lambda t: text(t, sep="\t").encode("utf-16"),
    "crlf.csv": lambda t: text(t, lineterminator="\r\n"),
    "cr.csv": lambda t: text(t, lineterminator="\r"),
    "no last newline.csv": lambda t: text(t).rstrip("\n"),
    "titles.csv": lambda t: "Study 12; second export\nSaved,2024-05-01\n\n" + text(t),
    "padded titles.csv": lambda t: "Results, final;;;;;\n;;;;;\n" + text(t, sep=";", decimal=","),
    "headings.csv": lambda t: "key,key,clinic,lab,clinic,clinic\n" + text(t),
    "comments.csv": lambda t: "# Export\n# by Ann, Bo, Cy, Di, Ed, Flo, Gus\n" + text(t),
    "separator line.csv": lambda t: "sep=;\n" + text(t, sep=";"),
    "empty rows.csv": lambda t: text(t).replace("\n", "\n\n,,,,,\n", 3) + " \n\n",
    "trailing separators.csv": lambda t: text(t).replace("\n", ",,\n"),
    "trailing in rows only.csv": lambda t: text(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "trailing in header only.csv": lambda t: text(t).replace("\n", ",\n", 1),
    "spaces.csv": spaced,
    "case of labels.csv": respelled,
    "case of names.csv": lambda t: text(t.rename(columns={"id": "ID", "diagnosis": "Diagnosis"})),
    "column order.csv": lambda t: text(t[t.columns[::-1]]),
    "pandas index.csv": lambda t: text(t, index=True),
    "index saved twice.csv": lambda t: text(t.rename_axis("Unnamed: 0").reset_index(), index=True),
    "ids as row names.csv": lambda t: text(t.set_index("id").rename_axis(None), index=True),
    "r spaces.txt": lambda t: from_r(t, " "),
    "r tabs.txt": lambda t: from_r(t, "\t"),
    "r commas.csv": lambda t: from_r(t, ","),
    "r semicolons.csv": lambda t: from_r(t, ";", decimal=","),
    "study.csv.gz": lambda t: gzip.compress(text(t).encode()),
    "study.tsv.bz2": lambda t: bz2.compress(text(t, sep="\t").encode()),
    "study.csv.xz": lambda t: lzma.compress(text(t).encode()),
    "study.csv.zst": lambda t: pa.compress(text(t).encode(), "zstd", asbytes=True),
    "study.ZIP": zipped,
} | {
    f"missing {number}.csv": lambda t, spelling=spelling: text(t, na_rep=spelling)
    for number, spelling in enumerate(["NA", "n/a", "NaN", "NULL", ".", "?", "#N/A", "-", " "])
}

WRITERS = {
    "study.xlsx": lambda t, path: t.to_excel(path, index=False),
    "offset.xlsx": lambda t, path: t.to_excel(path, index=False, startrow=3, startcol=2),
    "study.parquet": lambda t, path: t.to_parquet(path),
    "indexed.parquet": lambda t, path: t.set_index("id").to_parquet(path),
    "study.sav": lambda t, path: pyreadstat.write_sav(t, path),
    "study.zsav": lambda t, path: pyreadstat.write_sav(t, path, compress=True),
    "study.dta": lambda t, path: pyreadstat.write_dta(t, path),
    "study.xpt": lambda t, path: pyreadstat.write_xport(t, path),
}


@pytest.fixture(scope="module")
def clean(read, saved):
    return read(saved(text(clean_table())))


def test_the_clean_file_gives_its_own_values(clean):
    table = clean_table()
    assert names(clean) == ["age", "crp", "site", "weight kg"]
    np.testing.assert_array_equal(column(clean, "crp"), table["crp"])
    assert clean.features[2].levels == ("Malmö", "São Paulo", "York")
    np.testing.assert_array_equal(column(clean, "site"), table["site"].rank(method="dense") - 1)
    assert np.take(clean.outcome.classes, clean.outcome.values).tolist() == list(table["diagnosis"])
    assert clean.ids.tolist() == list(table["id"])
    assert clean.where(0) == "study.csv, row 2"


@pytest.mark.parametrize("form", FORMS)
def test_a_text_form_reads_as_the_clean_file(form, clean, read, saved):
    study = read(saved(FORMS[form](clean_table()), form))
    assert content(study) == content(clean)
    assert study.ids.tolist() == clean.ids.tolist()


@pytest.mark.parametrize("form", WRITERS)
def test_a_binary_format_in_pieces_reads_as_the_clean_file(form, read, saved, small_pieces):
    table, path = clean_table(240).rename(columns={"weight kg": "weight"}), saved("", form)
    WRITERS[form](table, path)
    study = read(path)
    assert content(study) == content(read(saved(text(table))))
    assert study.ids.tolist() == list(table["id"])


@settings(max_examples=4)
@given(
    numbers=st.lists(st.floats(-1e15, 1e15) | st.just(np.nan), min_size=12, max_size=12),
    words=st.lists(st.text("abé,;|' -=", max_size=5), min_size=2, max_size=2, unique_by=len),
)
@pytest.mark.slow
@pytest.mark.parametrize("form", [*FORMS, *WRITERS])
def test_random_tables_come_back_from_every_form(form, numbers, words, read, saved):
    table = clean_table(15).rename(columns={"weight kg": "weight"})
    # Excel keeps 15 digits, and SAS transport files have a narrower range of exponents.
    rounded = [float(f"{number:.12g}") if not abs(number) < 1e-70 else 0.0 for number in numbers]
    table["crp"] = [0.25, 0.5, -1.5, *rounded]
    table["site"] = np.resize([f"w{word}{'z' * len(word)}" for word in words], 15)
    if form == "spaces outside quotes.csv":
        table["site"] = table["site"].str.replace(",", "")
    path = saved(FORMS[form](table) if form in FORMS else "", form)
    if form in WRITERS:
        WRITERS[form](table, path)
    study = read(path)
    np.testing.assert_array_equal(column(study, "crp"), table["crp"])
    assert content(study) == content(read(table))


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.set_index("id"),
        lambda t: t.convert_dtypes(),
        lambda t: t.astype(object),
        lambda t: t.astype({"site": "category", "id": "category", "diagnosis": "category"}),
        lambda t: t.set_axis(np.arange(40)[::-1]),
        lambda t: t.to_records(index=False),
    ],
)
def test_a_frame_reads_as_the_clean_file(change, clean, read):
    assert content(read(change(clean_table()))) == content(clean)


def test_an_array_has_columns_named_by_position(read):
    array = np.random.default_rng(0).normal(size=(20, 3))
    study = read(array, outcome="x2", id=None)
    np.testing.assert_array_equal(study.values(), array[:, :2])
    np.testing.assert_array_equal(study.outcome.values, array[:, 2])


def test_features_in_rows(read, saved, small_pieces):
    table = clean_table(120)
    study = read(saved(table.set_index("id").T.rename_axis("gene").to_csv()), features_in_rows=True)
    assert content(study) == content(read(table))
    assert study.where(0) == "study.csv, column 2"


def test_quoted_line_breaks_may_span_pieces(read, saved, small_pieces):
    table = clean_table(400).assign(remark=[f'seen\non "day" {n}, ok\n' for n in range(400)])
    study = read(saved(text(table)))
    assert content(study) == content(read(clean_table(400)))
    assert study.where(399) == "study.csv, row 401"


def test_blank_and_repeated_names_become_distinct_and_stable(read, saved):
    table = clean_table()[["id", "diagnosis", "crp"]]
    table[list("abcd")] = np.random.default_rng(1).normal(size=(40, 4))
    study = read(saved(text(table, header=["id", "diagnosis", "x", "", "x", "x (2)", " "])))
    assert names(study) == ["unnamed", "unnamed (2)", "x", "x (2)", "x (3)"]
    np.testing.assert_array_equal(column(study, "x (2)"), table["c"])


def test_another_encoding_by_a_setting(read, saved):
    table = clean_table()[["id", "diagnosis", "crp"]].replace("Ménière case", "болен")
    study = read(saved(text(table).encode("cp1251")), encoding="cp1251")
    assert study.outcome.classes == ("control", "болен")


def test_a_single_column_with_decimal_commas_is_not_split(read, saved):
    needs = Needs(outcome="none", features=False, numbers={"value": ["bmi"]})
    study = read(saved("bmi\n21,5\n30,25\n19,75\n"), needs, outcome=None, id=None)
    assert study.named["bmi"].tolist() == [21.5, 30.25, 19.75]


def test_the_sheet_with_the_named_columns_is_read(clean, read, saved):
    path = saved("", "book.xlsx")
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(np.ones((99, 9))).to_excel(book, sheet_name="About")
        clean_table().to_excel(book, sheet_name="Data", index=False, startrow=2)
        clean_table(20).to_excel(book, sheet_name="Pilot", index=False)
    workbook = openpyxl.load_workbook(path)
    workbook["Data"]["A1"] = "Baseline visit"
    workbook.save(path)
    study = read(path)
    assert content(study) == content(clean)
    assert study.where(0) == "book.xlsx, row 4"
    assert 'sheet "Data"' in notes(study)
    assert read(path, sheet="Pilot").rows == 20


@pytest.mark.parametrize(
    ("before", "outcome"),
    [
        ({"Variable": clean_table().columns, "Meaning": "See the protocol"}, "diagnosis"),
        ({"Variable": clean_table().columns, "Meaning": "See the protocol"}, "Diagnosis"),
        ({"Diagnosis": ["case", "control"], "n": [20, 20]}, "diagnosis"),
        (clean_table(60).rename(columns=str.upper), "diagnosis"),
    ],
)
def test_a_codebook_a_summary_or_a_raw_export_is_passed_over(before, outcome, read, saved):
    path = saved("", "book.xlsx")
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(before).to_excel(book, sheet_name="Before", index=False)
        clean_table().to_excel(book, sheet_name="Data", index=False)
    assert 'sheet "Data"' in notes(read(path, id=None, outcome=outcome))


@pytest.mark.parametrize("name", ["study.sav", "study.dta"])
def test_value_labels_and_declared_missing_codes(name, read, saved):
    table = pd.DataFrame(
        {
            "diagnosis": np.resize([1, 1, 2], 30),
            "smoker": np.resize(np.array([0, 1, 0, 0, 9], dtype=object), 30),
            "age": np.resize([61.5, 70, 90, 55], 30),
            "seen": pd.date_range("2020-01-01", periods=30),
        }
    )
    labels = {"diagnosis": {1: "well", 2: "ill"}, "smoker": {0: "no", 1: "yes"}, "age": {90: "90+"}}
    options = {"variable_value_labels": labels, "column_labels": {"age": "Age at entry"}}
    path = saved("", name)
    if name.endswith("sav"):
        table = table.astype({"smoker": int})
        pyreadstat.write_sav(table, path, missing_ranges={"smoker": [9]}, **options)
    else:
        table = table.replace({"smoker": {9: "a"}})
        pyreadstat.write_dta(table, path, missing_user_values={"smoker": ["a"]}, **options)
    study = read(path, id=None)
    assert study.outcome.classes == ("well", "ill")
    assert [feature.levels for feature in study.features] == [(), ("no", "yes")]
    np.testing.assert_array_equal(column(study, "smoker")[:5], [0, 1, 0, 0, np.nan])
    assert column(study, "age")[2] == 90
    assert reasons(study) == {"seen": "date or time"}
    assert column_table(study).set_index("column").loc["age", "label"] == "Age at entry"


def test_a_byte_order_mark_is_dropped_when_utf8_is_named(read, saved):
    text = clean_table().to_csv(index=False, quoting=1)
    assert content(read(saved(f"\ufeff{text}"), encoding="utf-8")) == content(read(saved(text)))


def test_a_wide_parquet_file_is_read_some_columns_at_a_time(clean, read, saved, monkeypatch):
    monkeypatch.setattr(parquet, "_OPEN_COLUMNS", 4)
    path = saved("", "wide.parquet")
    clean_table().set_index("id").to_parquet(path, row_group_size=15)
    assert content(read(path)) == content(clean)

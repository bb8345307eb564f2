"""Bad input gets a message with its place and a remedy."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyreadstat
import pytest
from input_tables import clean_table, column

from fanfold.errors import InputError
from fanfold.pipeline.settings import Needs
from fanfold.tables import limits


def with_cell(cell, name="crp", row=10, rows=40, **options):
    table = clean_table(rows).astype(object)
    table.loc[row, name] = cell
    return table.to_csv(index=False, lineterminator="\n", **options)


@pytest.fixture
def refusal(read, saved):
    def refusal(content, name="study.csv", **settings):
        with pytest.raises(InputError) as caught:
            read(saved(content, name), **settings)
        return str(caught.value)

    return refusal


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("<0.01", ['"<0.01" is not a number', "data.missing"]),
        ("4O", ['"4O" is not a number']),
        ("#DIV/0!", ["is not a number"]),
        ("inf", ["infinite", "data.missing"]),
        ("-Infinity", ["infinite"]),
        ("1e999", ["infinite"]),
        ("1,234", ["two ways", "1.234", "1234", "data.decimal"]),
        ("2,5", ["another decimal mark"]),
    ],
)
@pytest.mark.parametrize("row", [0, 390])
def test_a_bad_cell_is_named(cell, words, row, refusal, small_pieces):
    message = refusal(with_cell(cell, row=row, rows=400))
    assert message.startswith(f'study.csv, row {row + 2}, column "crp"')
    assert all(word in message for word in words)


@pytest.mark.parametrize("cell", ["<0.01", "inf"])
def test_the_remedy_for_a_bad_cell_works(cell, read, saved):
    assert np.isnan(column(read(saved(with_cell(cell)), missing=[cell]), "crp")[10])


def test_a_declared_decimal_mark_settles_two_readings(read, saved):
    assert column(read(saved(with_cell("1,234")), decimal="."), "crp")[10] == 1234


def test_a_decimal_mark_declared_for_another_file_does_no_harm(read, saved):
    assert column(read(saved(with_cell("1.234")), decimal=","), "crp")[10] == 1.234


def test_semicolons_alone_do_not_settle_two_readings(refusal):
    rows = "".join(f"s{n};{n % 2};{n + 1}.{n + 100}\n" for n in range(20))
    assert 'row 2, column "dose": "1.100" could be' in refusal("id;diagnosis;dose\n" + rows)


@pytest.mark.parametrize("filler", ["<0.01", "BLQ"])
def test_a_column_that_is_mostly_stray_text_never_becomes_categories(filler, refusal):
    table = clean_table().astype(object)
    table.loc[6:, "crp"] = filler
    assert 'row 8, column "crp"' in refusal(table.to_csv(index=False))


def test_a_column_of_numbers_with_units_never_becomes_categories(refusal):
    table = clean_table().assign(crp=[f"{n % 15}.5 mg/L" for n in range(40)])
    assert 'row 2, column "crp"' in refusal(table.to_csv(index=False))


def test_an_infinity_in_a_frame(read):
    with pytest.raises(InputError, match=r'row 3, column "age": the value is infinite'):
        read(clean_table().assign(age=np.where(np.arange(40) == 2, np.inf, 1.5)))


@pytest.mark.parametrize("row", [0, 5, 390])
@pytest.mark.parametrize("ending", ["\n", ",\n"])
def test_ragged_rows(row, ending, refusal, small_pieces):
    text = with_cell("MARK", row=row, rows=400).replace("\n", ending)
    long, short = refusal(text.replace("MARK", "1,5")), refusal(text.replace("MARK,", ""))
    assert f"row {row + 2} has 7 values, but the header has 6" in long
    assert f"row {row + 2} has 5 values" in short
    assert '"weight kg"' in long
    assert '"weight kg"' in short


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\n , \n", "is empty"),
        ("id,diagnosis,crp\n", "no rows"),
        (with_cell(1)[:-12], "cut off"),
        (with_cell("MARK", "weight kg").replace("MARK", '"70'), "row 12: a quotation mark"),
        (with_cell(1) + "Total,,2000,1,,3\n", 'row 42, column "id": "Total"'),
        (with_cell(1) + "Mean,0.3,50,1,,3\nSD,0.4,5,1,,1\n", 'row 42, column "id": "Mean"'),
        (b"PK\x03\x04\0\0\n", "not a text table"),
    ],
    ids=lambda value: value if len(value) < 30 else "table",
)
def test_an_empty_or_broken_text_file(content, words, refusal):
    assert words in refusal(content)


@pytest.mark.parametrize("share", [0, 0.5, 0.97])
@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx", "a.parquet", "a.sav", "a.dta", "a.xpt"])
def test_a_cut_off_file(name, share, refusal, tmp_path):
    table, path = clean_table(101).drop(columns="weight kg"), tmp_path / name
    write = getattr(pyreadstat, f"write_{name[2:].replace('xpt', 'xport')}", None)
    if write:
        write(table, path)
    else:
        {".gz": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}[path.suffix](
            path
        )
    whole = path.read_bytes()
    message = refusal(whole[: int(share * len(whole))], name)
    assert message.startswith(name)
    assert ("cut off" if share else "empty") in message


def test_outcomes_that_cannot_be_split(refusal):
    one = clean_table().assign(diagnosis="control").to_csv(index=False)
    assert 'column "diagnosis": every row has the same outcome' in refusal(one)
    message = refusal(with_cell("contorl", "diagnosis"))
    assert 'row 12, column "diagnosis": the class "contorl" has only 1 row' in message
    assert "data.merge" in message
    two_sites = clean_table().assign(site=np.resize(["Malmö", "York"], 40)).to_csv(index=False)
    assert "in 2 groups, too few to split" in refusal(two_sites, group="site")


def test_wrong_names_get_a_suggestion(refusal):
    assert 'Did you mean "diagnosis"?' in refusal(with_cell(1), outcome="diagnose")
    assert "setting v is blank" in refusal(with_cell(1), needs=Needs(numbers={"v": [""]}))
    assert 'data.drop names. Did you mean "crp"?' in refusal(with_cell(1), drop=["cpr"])
    assert "data.outcome is not set" in refusal(with_cell(1), outcome=None)
    assert "data.quantile" in refusal(with_cell(1), outcome="crp", needs=Needs(outcome="classes"))


def test_a_missing_file(read, saved):
    with pytest.raises(
        InputError, match=r'data\.path: there is no file .*Did you mean "study\.csv"'
    ):
        read(saved("a").with_name("stduy.csv"))


def test_terminal_control_codes_never_reach_a_message(refusal):
    assert "\x1b" not in refusal(with_cell("\x1b[2J"))


def too_many_columns(path):
    path.write_bytes(gzip.compress(b"a," * (limits.COLUMNS + 1) + b"\n"))


def endless_line(path):
    path.write_bytes(gzip.compress(b"a,b\n1,") + gzip.compress(b"x" * 10**7) * 400)


def long_cell(path):
    path.write_bytes(gzip.compress(b"a,b\n1," + b"x" * (limits.CELL_CHARACTERS + 1)))


def far_corner(path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(path)


def swollen_workbook(path, blocks=101):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(blocks):
            member.write(b"x" * 10**7)


def long_workbook_cell(path):
    swollen_workbook(path, blocks=2)


CAPPED = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
from fanfold.pipeline.command_line import main
sys.argv[:] = ["fanfold", "init", "cbda", sys.argv[1], "--out", sys.argv[1] + ".toml"]
sys.exit(main())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "name", "limit"),
    [
        (too_many_columns, "a.csv.gz", "1,000,000 columns"),
        (endless_line, "a.csv.gz", "32,000,000 characters"),
        (long_cell, "a.csv.gz", "1,000,000 characters"),
        (far_corner, "a.xlsx", "25,000,000 cells"),
        (swollen_workbook, "a.xlsx", "limit for a workbook is 1 GB"),
        (long_workbook_cell, "a.xlsx", "1,000,000 characters"),
    ],
)
def test_past_a_limit_a_file_is_refused_under_a_memory_cap(write, name, limit, tmp_path):
    write(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, tmp_path / name]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr
    assert limit in done.stderr

import csv
import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from input_tables import clean_table

from fanfold.errors import InputError
from fanfold.tables.new_rows import read_new_rows
from fanfold.tables.settings import Data
from fanfold.tables.spreadsheet import csv_text, read_own_csv
from fanfold.tables.study import Feature

FEATURES = [Feature("age"), Feature("sex", ("female", "male"))]


def values_of(source, features=FEATURES, **settings):
    pieces = read_new_rows(source, features, Data(path="a.csv", **settings))
    return np.concatenate([values for _, values in pieces])


def test_new_rows_are_read_as_training_rows_were(read, saved, small_pieces):
    table = clean_table(400)
    study = read(table)
    path = saved(table[table.columns[::-1]].to_csv(index=False, sep=";", decimal=","))
    pieces = list(read_new_rows(path, study.features, None))
    assert len(pieces) > 3
    np.testing.assert_array_equal(np.concatenate([v for _, v in pieces]), study.values())
    assert pd.concat([rows for rows, _ in pieces])["id"].to_dict() == table["id"].to_dict()


def test_a_frame_comes_back_with_its_index(small_pieces):
    table = clean_table(400).sample(frac=1, random_state=0)
    pieces = read_new_rows(table, FEATURES[:1], None)
    pd.testing.assert_frame_equal(pd.concat([rows for rows, _ in pieces]), table)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("61, MALE ", [61, 1]),
        ("-999,other", [np.nan, np.nan]),
        ("None,female", [np.nan, 0]),
        ("1.5,", [1.5, np.nan]),
        ("NULL,null", [np.nan, np.nan]),
    ],
)
def test_one_row(row, expected, saved):
    np.testing.assert_array_equal(values_of(saved(f"age,sex\n{row}\n"), missing=[-999]), [expected])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ages,sex\n1,male\n", 'lacks "age".*Did you mean "ages"'),
        ("Age,AGE,sex\n1,2,male\n", 'lacks "age"'),
        ("age,sex\n1,male\n4O,male\n", 'row 3, column "age": "4O"'),
        ("age,sex\n61,2\n", 'row 2, column "sex" is a number'),
        ("age,sex\n", "no rows"),
    ],
)
def test_what_is_refused(content, message, saved):
    with pytest.raises(InputError, match=message):
        values_of(saved(content))


def test_value_labels_apply_only_to_categories(saved):
    path, labels = saved("", "new.sav"), {"age": {90: "90+"}, "sex": {1: "Female", 2: "Male"}}
    pyreadstat.write_sav(
        pd.DataFrame({"age": [90], "sex": [2]}), path, variable_value_labels=labels
    )
    assert values_of(path).tolist() == [[90, 1]]


def test_an_optional_table_is_all_there_or_all_absent():
    features = [Feature(name, table=name[0], optional=True) for name in ("a1", "a2", "b1")]
    only_b = values_of(pd.DataFrame({"b1": [2.0]}), features)
    np.testing.assert_array_equal(only_b, [[np.nan, np.nan, 2]])
    with pytest.raises(InputError, match='lacks "a2"'):
        values_of(pd.DataFrame({"a1": [1], "b1": [2]}), features)
    with pytest.raises(InputError, match="lacks"):
        values_of(pd.DataFrame({"c": [1]}), features)


def test_features_in_rows(saved):
    path = saved("gene,s1,s2\nother,1,2\nsex,male,female\nage,61,70.5\n")
    [(rows, values)] = read_new_rows(path, FEATURES, Data(path="a", id="id", features_in_rows=True))
    assert rows["id"].tolist() == ["s1", "s2"]
    assert values.tolist() == [[61, 1], [70.5, 0]]


def test_awkward_names_match_as_typed_and_as_escaped(read, saved):
    awkward = {"age": "=cmd()", "crp": "<script>$x$", "site": "@a,b"}
    table = clean_table().rename(columns=awkward).replace("York", "=1+1")
    study = read(table)
    assert {*awkward.values()} < {feature.name for feature in study.features}
    for text in (table.to_csv(index=False), csv_text(table)):
        np.testing.assert_array_equal(values_of(saved(text), study.features), study.values())


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_formulas_are_disarmed_and_numbers_are_not(dtype):
    texts = ["=cmd()", " @a", "-2+3", "-1.5", "+", "a\r=b"]
    frame = pd.DataFrame({"+x": texts, "n": np.float32(-0.1)}).astype({"+x": dtype})
    header, *rows = csv.reader(io.StringIO(csv_text(frame)))
    assert header == ["'+x", "n"]
    assert [row[0] for row in rows] == ["'=cmd()", "' @a", "'-2+3", "-1.5", "+", "a\n=b"]
    assert {row[1] for row in rows} == {"-0.1"}


@given(
    st.lists(
        st.tuples(st.text('=-@01NA,"\n é', min_size=1), st.floats(allow_infinity=False)), min_size=1
    )
)
def test_our_own_tables_come_back_as_they_were(saved, rows):
    frame = pd.DataFrame(rows, columns=["=name", "value"]).assign(count=1, chosen=True)
    pd.testing.assert_frame_equal(
        read_own_csv(saved(csv_text(frame)), [0]), frame, check_exact=True
    )


def test_names_match_in_another_case(saved):
    assert values_of(saved("SEX,Age\nmale,61\n")).tolist() == [[61, 1]]


def test_genotypes_keep_their_meaning(saved):
    features = [Feature("GSTM1", ("null", "present")), Feature("locus", ("AA", "Aa"))]
    values = values_of(saved("GSTM1,locus\nNULL,aa\nnull,Aa\n"), features)
    np.testing.assert_array_equal(values, [[0, np.nan], [0, 1]])


def test_what_is_unlike_the_training_rows_is_pointed_out(read, caplog, small_pieces):
    study = read(clean_table())

    def cautions(table):
        caplog.clear()
        list(read_new_rows(table, study.features, None, study.origin.folder))
        return "\n".join(caplog.messages)

    new = clean_table(200, seed=1)
    assert not cautions(new)
    assert '"age" is far outside its range in training, 40 to 59, in 200 rows' in cautions(
        new.assign(age=12 * new["age"])
    )
    assert 'missing in 200 rows, since training never saw "Hull"' in cautions(
        new.assign(site="Hull")
    )
    assert "all missing in 2 rows" in cautions(new.reindex(range(202)))


def test_predictions_need_no_stored_data(saved, tmp_path):
    path = saved("age,sex\n61,male\n")
    (tmp_path / "columns.parquet").write_text("damaged")
    for store in (tmp_path, tmp_path / "deleted"):
        [(_, values)] = read_new_rows(path, FEATURES, None, store)
        assert values.tolist() == [[61, 1]]

import numpy as np
import pandas as pd
import pytest
from input_tables import cautions, clean_table, column, content, names, notes, reasons

from fanfold.errors import InputError
from fanfold.tables.new_rows import read_new_rows
from fanfold.tables.settings import Data

TABLE = clean_table()
MAIN, LAB = TABLE[["id", "diagnosis", "site"]], TABLE[["id", "age", "crp", "weight kg"]]


def test_tables_join_on_the_id_and_not_on_position(read, saved):
    lab = saved(LAB.sample(frac=1, random_state=0).to_csv(index=False, sep=";", decimal=","))
    study = read(MAIN, tables={"lab": lab})
    assert content(study)[1:] == content(read(TABLE))[1:]
    assert [feature.table for feature in study.features] == ["lab", "lab", "", "lab"]


def test_unmatched_ids_are_reported_both_ways(read):
    study = read(MAIN, tables={"lab": LAB[2:].replace({"id": {"0002": "2"}})})
    assert study.rows == 40
    assert study.present["lab"].tolist() == [False] * 3 + [True] * 37
    assert np.isnan(column(study, "age")[:3]).all()
    assert 'no match for 3 rows of data.path ("0000", "0001", "0002")' in notes(study)
    assert '1 row ("2")' in notes(study)


def test_blank_ids_never_match_each_other(read):
    blank = {"id": {"0000": None}}
    assert not read(MAIN.replace(blank), tables={"lab": LAB.replace(blank)}).present["lab"][0]


def test_a_join_never_multiplies_rows(read):
    with pytest.raises(InputError, match=r'row 41, column "id": the id "0005" is also at .*row 6'):
        read(MAIN, tables={"lab": pd.concat([LAB, LAB[5:6]])})


def test_visits_share_their_subjects_row(read):
    study = read(pd.concat([MAIN, MAIN]), tables={"lab": LAB})
    np.testing.assert_array_equal(column(study, "age"), np.tile(TABLE["age"], 2))
    assert study.groups.tolist() == [*range(40)] * 2


def test_no_common_id_is_refused(read):
    with pytest.raises(InputError, match="leading zeros"):
        read(MAIN, tables={"lab": LAB.astype({"id": int})})


def test_a_saved_index_is_never_joined_on(read, saved):
    lab = saved(LAB.drop(columns="id").to_csv())
    with pytest.raises(InputError, match="only numbers the rows"):
        read(MAIN.astype({"id": int}), tables={"lab": lab})


def test_a_name_in_two_tables_gets_the_tables_name(read):
    study = read(TABLE, tables={"lab": LAB.assign(crp=LAB["crp"] + 1)})
    assert names(study) == ["age", "crp", "lab:crp", "site", "weight kg"]
    assert reasons(study)["lab:age"] == "copy of age"
    assert '"lab:crp"' in notes(study)


def test_the_outcome_in_a_joined_table_is_no_feature_and_must_agree(read):
    lab = LAB.assign(diagnosis=TABLE["diagnosis"])
    assert names(read(MAIN, tables={"lab": lab})) == names(read(TABLE))
    assert content(read(LAB, tables={"main": MAIN}))[1:] == content(read(TABLE))[1:]
    with pytest.raises(InputError, match=r'row 3, column "diagnosis" is "Ménière case", but'):
        read(MAIN, tables={"lab": lab.assign(diagnosis="control")})


def test_an_omics_matrix_with_features_in_rows(read, saved):
    matrix = LAB[::-1].set_index("id").T.assign(symbol=["A", "B", "C"]).rename_axis("probe")
    tables = {"lab": saved(matrix.to_csv(sep="\t"), "lab.tsv")}
    study = read(MAIN, tables=tables, features_in_rows=True)
    assert content(study) == content(read(MAIN, tables={"lab": LAB}))
    with pytest.raises(InputError, match="features_in_rows"):
        read(MAIN, tables=tables)


def test_cohorts_stack_by_name_whatever_their_formats(read, saved):
    table = TABLE.assign(smoker=np.resize([1, 0, 0, 1, 1], 40))
    second = table[25:].astype({"smoker": bool, "age": int})[table.columns[::-1]]
    path = saved(second.to_csv(index=False, sep=";", decimal=","), "b.csv")
    study = read([table[:25], path])
    assert content(study) == content(read(table))
    assert study.where(25) == "b.csv, row 2"


def test_a_column_that_a_cohort_lacks_is_missing_there(read):
    study = read([TABLE[:25], TABLE[25:].drop(columns="age")])
    assert np.isnan(column(study, "age")).tolist() == [False] * 25 + [True] * 15
    assert 'data.path[1] lacks "age"' in notes(study)


def test_a_column_that_only_the_cases_have_is_set_aside(read):
    ill = TABLE["diagnosis"] != "control"
    assert list(reasons(read([TABLE[ill], TABLE[~ill].drop(columns="age")]))) == ["age"]


@pytest.mark.parametrize("name", ["site", "diagnosis"])
def test_numbers_in_one_cohort_and_words_in_another_are_refused(name, read):
    second = TABLE[30:].assign(**{name: np.resize([1, 2], 10)})
    with pytest.raises(InputError, match=rf'\[0\], row 1, column "{name}" is text .*\[1\], row 1'):
        read([TABLE[:30], second])


def test_cohorts_that_spell_categories_differently_are_pointed_out(read):
    study = read([TABLE[:20].assign(sex=["m", "f"] * 10), TABLE[20:].assign(sex=["man", "w"] * 10)])
    assert 'no category in common in "sex"' in cautions(study)
    assert "in common" not in cautions(read([TABLE[:20], TABLE[20:]]))


@pytest.mark.parametrize("name", ["crp", "protein:crp"])
def test_a_joined_columns_missing_code_holds_in_training_and_predict(name, read):
    table = clean_table()
    protein = table[["id"]].assign(crp=np.resize([1, 2, -9, 3], 40))
    settings = {"id": "id", "tables": {"protein": protein}, "missing_in": {name: [-9]}}
    study = read(table, **settings)
    assert np.isnan(column(study, "protein:crp")).sum() == 10
    feature = study.features[names(study).index("protein:crp")]
    new = protein.rename(columns={"crp": "protein:crp"})
    [(_, values)] = read_new_rows(new, [feature], Data(path=table, **settings))
    assert np.isnan(values).sum() == 10


def test_a_joined_column_is_forced_to_numbers_by_its_tables_name(read):
    table = clean_table()
    tables = {"protein": table[["id"]].assign(rank=range(40))}
    assert "rank" in names(read(table, tables=tables, numeric=["protein:rank"]))


def test_names_in_another_case_are_the_same_column(read):
    shouted = TABLE[20:].rename(columns=str.upper)
    assert content(read([TABLE[:20], shouted])) == content(read(TABLE))
    assert read(MAIN, tables={"lab": LAB.rename(columns={"id": "ID"})}).present["lab"].all()


def test_a_gene_is_not_taken_for_a_dropped_column_of_another_table(read):
    study = read(MAIN, tables={"lab": LAB.rename(columns={"crp": "SITE"})}, drop=["site"])
    assert names(study) == ["SITE", "age", "weight kg"]

"""What becomes a feature, what is set aside, and how the outcome is read."""

import numpy as np
import pandas as pd
import pytest
from input_tables import cautions, clean_table, column, content, names, notes, reasons

from fanfold.errors import InputError
from fanfold.pipeline.reporting.data_section import column_table, describe
from fanfold.pipeline.settings import Needs

ROWS = np.arange(40)
SHUFFLED = np.random.default_rng(5).permutation(40)
DAYS = pd.date_range("2021-03-01", periods=40, freq="11D")[SHUFFLED]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", 3.5, "constant"),
        ("x", np.where(ROWS < 5, None, "a"), "constant"),
        ("x", np.nan, "empty"),
        ("x", [f"AB-{n}" for n in SHUFFLED], "identifier"),
        ("x", pd.Categorical([f"AB-{n}" for n in SHUFFLED]), "identifier"),
        ("x", SHUFFLED + 1001, "identifier"),
        ("x", [f"{n**3:07d}" for n in SHUFFLED], "identifier"),
        ("MRN", SHUFFLED**3 + 100_000, "identifier"),
        ("lab_no", SHUFFLED**3 + 100_000, "identifier"),
        ("biobankID", SHUFFLED**3, "identifier"),
        ("patient_id", SHUFFLED / 1000 + 1, "identifier"),
        ("x", [f"felt well on day {n}" for n in ROWS], "free text"),
        ("notes", np.resize(["moved", "called", ""], 40), "free text"),
        ("x", DAYS, "date"),
        ("x", np.resize(DAYS[:3].strftime("%d/%m/%Y"), 40), "date"),
        ("x", DAYS.strftime("%d.%m.%Y"), "date"),
        ("x", np.resize(DAYS[:3].strftime("%d-%b-%y"), 40), "date"),
        ("x", DAYS.strftime("%Y%m%d").astype(int), "date"),
        ("hla_typed_on", np.resize(DAYS[:3].strftime("%Y-%m-%d"), 40), "date"),
        ("__no_feature", SHUFFLED**2, "bookkeeping"),
        ("visit", 44_200 + 30 * (SHUFFLED % 7), "date"),
        ("intake_complete", ROWS % 3, "bookkeeping"),
        ("x", np.resize(["9:15 am", "1:40 pm"], 40), "date"),
        ("x", DAYS.strftime("%Y%m%d093000").astype(int), "date"),
        *(
            ("x", np.resize(DAYS[:3].strftime(form), 40), "date")
            for form in [
                "%A, %d %B %Y",
                "%Y-%b-%d",
                "%Y年%m月%d日",
                "%d. %m. %Y",
                "%d-%b",
                "%d. März %Y",
            ]
        ),
        ("scan_date", SHUFFLED**2 + 44_000, "date"),
    ],
)
def test_what_is_set_aside(name, values, reason, read):
    study = read(clean_table().assign(**{name: values}))
    assert name not in names(study)
    assert reasons(study)[name].startswith(reason)


@pytest.mark.parametrize(
    ("name", "values", "levels"),
    [
        ("reads", SHUFFLED**3 + 100_000, ()),
        ("cell_number", SHUFFLED**3, ()),
        ("ID2", SHUFFLED**2, ()),
        ("RID", SHUFFLED / 7, ()),
        ("lipid", SHUFFLED**2, ()),
        ("x", np.resize(["1.5", "None", "2", "-", ".a"], 40), ()),
        ("site_id", ROWS % 4, ("0", "1", "2", "3")),
        ("x", np.resize(["+", "-", "++", "+"], 40), ("+", "++", "-")),
        ("x", np.resize(["None", "mild", "severe", "mild"], 40), ("mild", "None", "severe")),
        ("x", np.resize(["None", "yes", "no", "yes"], 40), ("no", "yes")),
        ("x", np.resize(["AA", "Aa", "aa", "Aa"], 40), ("AA", "Aa", "aa")),
        ("x", np.resize(["AA", "Aa", "aa", "-", "NULL"], 40), ("AA", "Aa", "aa")),
        ("x", np.resize(["1-Decreased", "2-Marked"], 40), ("1-Decreased", "2-Marked")),
        ("HLA-A", np.resize(["01:01", "02:01"], 40), ("01:01", "02:01")),
        ("x", np.resize(["a", "b", "a\u200b", "b", "a"], 40), ("a", "b")),
        ("x", np.resize(["AaBb", "aaBB"], 40), ("AaBb", "aaBB")),
        ("x", np.resize(["null", "present"], 40), ("null", "present")),
        ("x", np.resize(["Null", "wild type", "het", "het"], 40), ("het", "Null", "wild type")),
        ("x", np.resize(["NULL", "PRESENT"], 40), ("NULL", "PRESENT")),
        ("x", np.resize(["Normal", "Reduced", "NULL", "Normal"], 40), ("Normal", "Reduced")),
        ("GSTM1", np.resize(["A", "B", "null", "null"], 40), ("A", "B", "null")),
        ("GSTM1", np.resize(["present", "absent", "NULL", "absent"], 40), ("absent", "present")),
        ("GSTM1", np.resize(["1.5", "NULL", "2.5", "3"], 40), ()),
        ("x", np.resize(["left", "right", "NULL", "left"], 40), ("left", "right")),
        (
            "x",
            np.resize(["AA", "Aa", "aa", "Undetermined"], 40),
            ("AA", "Aa", "aa", "Undetermined"),
        ),
        ("x", np.resize(["CcDee", "CCDee", "ccDEe", "CCDee"], 40), ("CCDee", "CcDee", "ccDEe")),
        ("x", np.resize(["D", "d"], 40), ("D", "d")),
        (
            "x",
            np.resize(["Stage II", "Stage Ii", "Stage II", "Stage I"], 40),
            ("Stage I", "Stage II"),
        ),
        ("x", np.resize(["Control", "CONTROL ", "Control", "LumA"], 40), ("Control", "LumA")),
        ("x", np.resize(["-", "V600E"], 40), ("-", "V600E")),
        ("x", np.resize(["-", "V600E", "-", "V600K"], 40), ("-", "V600E", "V600K")),
        ("x", np.resize(["I", "II", "[Not Available]", "I"], 40), ("I", "II")),
        ("x", np.resize(["1.5", "[Not Available]", "2", "Not reported"], 40), ()),
        ("x", np.resize(["1:40", "1:80"], 40), ("1:40", "1:80")),
        ("income", 40_000 + 7 * SHUFFLED**2, ()),
        ("pressure", [f"{90 + n % 35:03d}" for n in SHUFFLED], ()),
        ("reads", ROWS**3, ()),
        ("course_complete", ROWS % 2, ()),
        ("x", np.resize(["m", "f", "M", "f", "m"], 40), ("f", "m")),
        ("x", np.resize(["<50", "50-64", "65+", "<50"], 40), ("50-64", "65+", "<50")),
        ("x", pd.Categorical(np.resize([10, 2, 2, 1], 40)), ("1", "2", "10")),
    ],
)
def test_what_is_kept(name, values, levels, read):
    study = read(clean_table().assign(**{name: values}))
    assert study.features[names(study).index(name)].levels == levels


def test_settings_overrule_recognition(read):
    table = clean_table().assign(rank=SHUFFLED, stage=np.resize(["1", "2", "3a", "1.0"], 40))
    study = read(table, numeric=["rank"], categorical=["stage"], drop=["age"])
    assert names(study) == ["crp", "rank", "site", "stage", "weight kg"]
    assert study.features[3].levels == ("1", "2", "3a")


def test_a_table_of_ranks_is_not_a_table_of_identifiers(read):
    ranks = {f"g{n}": np.random.default_rng(n).permutation(40) for n in range(8)}
    assert not read(clean_table().assign(**ranks)).set_aside


def test_which_copy_is_kept_does_not_depend_on_column_order(read, small_pieces):
    table = clean_table(300)
    table = table.assign(z=table["crp"], b=table["crp"], town=table["site"])
    forward, backward = read(table), read(table[table.columns[::-1]])
    assert reasons(forward) == {"crp": "copy of b", "z": "copy of b", "town": "copy of site"}
    assert forward.set_aside == backward.set_aside
    assert content(forward) == content(backward)
    pd.testing.assert_frame_equal(column_table(forward), column_table(backward))


def test_recodings_of_classes_are_set_aside(read):
    table = clean_table()
    ill = table["diagnosis"] != "control"
    table = table.assign(
        code=7 - 2 * ill,
        word=ill.map({True: "b", False: "a"}).mask(ROWS < 4),
        near=ill ^ (ROWS == 0),
    )
    assert reasons(read(table)) == dict.fromkeys(["code", "word"], "a recoding of the outcome")


@pytest.mark.parametrize("settings", [{}, {"quantile": 0.5}])
def test_only_true_recodings_of_a_continuous_outcome_are_set_aside(settings, read):
    generator = np.random.default_rng(2)
    y = generator.lognormal(size=40)
    table = clean_table().assign(
        diagnosis=y,
        logged=np.log(y).round(3),
        negated=5 - 2 * y,
        distinct=generator.normal(size=40),
        close=y + generator.normal(0, 0.2, 40),
    )
    assert set(reasons(read(table, **settings))) == {"logged", "negated"}


def test_a_category_that_settles_the_class_is_pointed_out(read):
    table = clean_table().assign(subtype=np.resize(["a", "b", "c"], 40))
    assert 'Check "subtype"' in cautions(read(table))
    assert "Check" not in cautions(read(clean_table()))


def test_a_flawed_copy_of_the_outcome_is_pointed_out(read):
    table = clean_table(60)
    rows = np.arange(60)
    flipped = (table["diagnosis"] == "control") ^ (rows == 0)
    table = table.assign(
        code=flipped.astype(int), word=table["diagnosis"].mask(rows < 3, "unknown")
    )
    assert 'Check "code", "word": its categories' in cautions(read(table))


@pytest.mark.parametrize(("dtype", "code"), [("float32", -99.9), ("float64", "-99,9")])
def test_a_missing_code_with_decimals(dtype, code, read):
    table = clean_table().assign(x=np.where(ROWS < 3, -99.9, SHUFFLED / 7).astype(dtype))
    assert np.isnan(column(read(table, missing=[code]), "x")).sum() == 3


def test_a_measurement_that_settles_the_class_is_pointed_out(read):
    table = clean_table()
    ill = table["diagnosis"] != "control"
    found = cautions(
        read(table.assign(hba1c=5 + SHUFFLED / 41 + 2 * ill, size=(SHUFFLED / 7 * ill).where(ill)))
    )
    assert 'Check "hba1c": a threshold' in found
    assert 'Check "size": one class has no values' in found


def test_noise_with_gaps_is_not_said_to_settle_the_class(read):
    generator = np.random.default_rng(0)
    noise = pd.DataFrame(generator.normal(size=(40, 3000))).add_prefix("g")
    noise = noise.mask(generator.random(noise.shape) < generator.random(3000))
    assert "Check" not in cautions(read(pd.concat([clean_table(), noise], axis=1)))


@pytest.mark.parametrize(
    ("labels", "settings", "classes"),
    [
        ([1, 1, 0], {}, ("0", "1")),
        (["1.0", "1", "0"], {}, ("0", "1")),
        ([True, True, False], {}, ("False", "True")),
        (["Yes", "Yes", "No"], {}, ("No", "Yes")),
        (["null", "present", "present"], {}, ("present", "null")),
        (["a", "b", "b", "NULL"], {}, ("b", "a")),
        (["a", "b", "b"], {}, ("b", "a")),
        (["Healthy control", "AD", "AD"], {}, ("Healthy control", "AD")),
        (["0:LIVING", "1:DECEASED", "1:DECEASED"], {}, ("0:LIVING", "1:DECEASED")),
        (["non-responder", "responder", "responder"], {}, ("non-responder", "responder")),
        ([1, 2, 2], {"positive": 2}, ("1", "2")),
        (["a", "b", "b"], {"positive": "B"}, ("a", "b")),
        ([0.0, 1.0, 1.0], {"positive": 0}, ("1", "0")),
        ([0.5, 2.5, 2.5], {}, ("2.5", "0.5")),
        ([10, 2, 1], {}, ("1", "2", "10")),
        ([10, 2, 1], {"outcome_type": "continuous"}, ()),
        ([0.5, 1.5, 2.5], {}, ()),
        ([0.5, 1.5, 2.5], {"outcome_type": "classes"}, ("0.5", "1.5", "2.5")),
        ([0] * 20 + [1, 1, 2, 2, 3, 4, 7], {}, ()),
        (["AD", "MCI", "CN"], {"merge": {"ill": ["ad", "MCI"]}}, ("ill", "CN")),
        (["AD", "MCI", "CN"], {"merge": {"AD": ["MCI"]}, "positive": "AD"}, ("CN", "AD")),
    ],
)
def test_the_classes_end_with_the_positive_one(labels, settings, classes, read):
    study = read(clean_table().assign(diagnosis=np.resize(labels, 40)), **settings)
    assert study.outcome.classes == classes


def test_the_outcome_from_a_quantile(read):
    study = read(clean_table().assign(diagnosis=SHUFFLED / 3), quantile=0.9)
    assert study.outcome.classes == ("low", "high")
    np.testing.assert_array_equal(study.outcome.values, SHUFFLED >= 36)


def test_an_unknown_positive_class_is_refused(read):
    with pytest.raises(
        InputError, match=r'data\.positive: .* no class "AD". Choose from "control"'
    ):
        read(clean_table(), positive="AD")


def test_rows_without_an_outcome_are_left_out_and_counted(read):
    table = clean_table()
    table.loc[[0, 1, 2], "diagnosis"] = [None, "NA", "-9"]
    study = read(table, missing=[-9])
    assert content(study) == content(read(table[3:]))
    assert "no outcome: 3 rows" in notes(study)
    assert study.where(0) == "data.path, row 4"


def test_missing_codes_are_pointed_out_until_they_are_declared(read):
    table = clean_table().assign(smoker=np.resize([1, 2, 2, 1, 9], 40), dose=ROWS % 10)
    table.loc[4, ["age", "crp"]] = [999, -999]

    def suspects(study):
        found = column_table(study).query("suspected_codes != ''")
        return dict(zip(found["column"], found["suspected_codes"], strict=True))

    assert suspects(read(table)) == {"age": "999", "crp": "-999", "smoker": "9"}
    study = read(table, missing=[999, -999], missing_in={"smoker": [9]})
    assert not suspects(study)
    assert np.isnan(study.values(rows=[4])).tolist() == [[True, True, False, False, True, False]]
    assert column(study, "dose")[9] == 9


def test_only_named_columns_are_checked_when_there_are_no_features(read):
    table = clean_table().assign(patient=ROWS // 2, age=["4O"] + ["1"] * 39)
    needs = Needs(outcome="none", features=False, numbers={"v": ["crp"]}, labels={"b": ["id"]})
    study = read(table, needs, outcome=None, id=None)
    assert study.features == ()
    pd.testing.assert_frame_equal(study.named, table[["crp", "id"]])


def test_targets_are_not_features_and_need_no_outcome(read):
    study = read(clean_table(), Needs(outcome="none", numbers={"targets": ["crp"]}), outcome=None)
    assert names(study) == ["age", "diagnosis", "site", "weight kg"]
    assert study.outcome is None
    assert study.rows == len(study.named) == 40


def test_an_outcome_that_would_be_ignored_is_refused(read):
    with pytest.raises(InputError, match="no effect"):
        read(clean_table(), Needs(outcome="none", numbers={"targets": ["crp"]}))


def test_the_description_is_bounded_and_shows_the_rare_reason(read):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 300))).add_prefix("g")
    wide.iloc[:, :100] = 0.0
    study = read(pd.concat([clean_table(), wide], axis=1).assign(when=DAYS))
    parts = describe(study).parts
    listings = {
        part.caption.split(":")[0]: part.rows for part in parts if not isinstance(part, str)
    }
    assert max(map(len, listings.values())) == 40
    assert listings["Columns set aside"].iloc[0].tolist() == ["when", "date or time"]
    assert listings["Rows in each class"]["Rows"].tolist() == [27, 13]
    assert any('The positive one is "Ménière case"' in str(part) for part in parts)
    assert len(column_table(study)) == 307


def test_real_tables_lose_only_what_they_should(read, real_data):
    colon = read(real_data / "colon_alon.csv.gz", outcome="tissue")
    assert [entry.copy_of is not None for entry in colon.set_aside] == [True] * 9
    pbc = read(real_data / "pbc.csv.gz", outcome="death_2y", id=None, drop=["time", "status"])
    assert (pbc.rows, len(pbc.features), reasons(pbc)) == (415, 17, {"id": "identifier"})
    assert 'Check "time"' in cautions(read(real_data / "pbc.csv.gz", outcome="death_2y"))
    assert len(read(real_data / "ansur2.csv.gz", outcome="sex").features) == 94


def test_normal_adjacent_tissue_is_a_class_and_not_a_missing_date(read):
    study = read(clean_table().assign(diagnosis=np.resize(["Tumor", "NAT", "Met", "NaT"], 40)))
    assert (study.rows, study.outcome.classes) == (30, ("Met", "NAT", "Tumor"))


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["6:32", "12:05"], [392, 725]),
        (["0:06:32", "1:00:00.5"], [392, 3600.5]),
        (["age: 40", "age: 7.5"], [40, 7.5]),
    ],
)
def test_durations_and_keyed_numbers_are_numbers(texts, numbers, read):
    study = read(clean_table().assign(x=np.resize(texts, 40)))
    assert column(study, "x")[:2].tolist() == numbers


def test_none_among_amounts_is_asked_about(read):
    table = clean_table().assign(cigarettes=np.resize(["None", "5", "20", "10"], 40))
    with pytest.raises(InputError, match=r'(?s)"cigarettes".*zero = \["None"\].*missing = \["None'):
        read(table)
    assert column(read(table, zero=["None"]), "cigarettes")[:2].tolist() == [0, 5]
    assert np.isnan(column(read(table, missing=["None"]), "cigarettes")[0])


def test_whatever_is_blanked_or_merged_is_noted(read):
    table = clean_table().astype(object)
    table.loc[[0, 1], ["age", "site"]] = [["None", "YORK"], ["unknown", "[Unknown]"]]
    study = read(table)
    for said in ('"None" was read as missing in "age"', '"[Unknown]" was', '"YORK" in "site"'):
        assert said in notes(study)
    assert not study.cautions


def test_a_column_that_rises_with_the_rows_is_pointed_out(read):
    assert '"x" rises' in cautions(read(clean_table().assign(x=ROWS**2)))


@pytest.mark.parametrize(
    ("values", "suspected"),
    [
        ([1, 2, 3, 4, 5] * 7 + [8] * 5, "8"),
        ([0, 1] * 17 + [7, 7, 7, 9, 9, 9], "7, 9"),
        ([0, 1, 2] * 12 + [-3] * 4, "-3"),
        ([-2, -1, 0, 1, 2] * 8, ""),
        ([*range(20)] * 2, ""),
        ([*range(11)] * 3 + [-1] * 7, "-1"),
        ([-3, -1, -1, 7, 6] + [0, 1, 1, 2, 2, 3, 4] * 5, ""),
        ([0, 1, 3, 5, 12] * 7 + [2, 4, 20, 31, 77], ""),
        ([0] * 20 + [1] * 10 + [2] * 6 + [3, 3, 4, 7], ""),
    ],
)
def test_which_values_look_like_missing_codes(values, suspected, read):
    study = read(clean_table().assign(x=values))
    assert column_table(study).set_index("column").loc["x", "suspected_codes"] == suspected
    assert bool(study.cautions) == bool(suspected)


@pytest.mark.parametrize(
    ("labels", "code"), [([0, 1, 0, 1, -9], "-9"), (["a", "b", "a", "b", "Unknown"], "Unknown")]
)
def test_a_missing_code_in_the_outcome_is_asked_about(labels, code, read):
    table = clean_table().assign(diagnosis=np.resize(labels, 40))
    with pytest.raises(InputError, match=f'(?s)has "{code}".*missing_in.*outcome_type'):
        read(table)
    assert read(table, missing_in={"diagnosis": [code]}).rows == 32
    assert len(read(table, outcome_type="classes").outcome.classes) == 3


def test_lists_of_columns_take_patterns_and_an_exact_name_wins(read):
    values = np.random.default_rng(0).integers(3, size=(40, 5))
    wide = pd.DataFrame(values, columns=["miR-1", "miR-1*", "miR-10", "qc[1]", "qc[2]"])
    table = pd.concat([clean_table()[["id", "diagnosis"]], wide], axis=1)
    assert names(read(table, drop=["miR-1*", "QC[?]"])) == ["miR-1", "miR-10"]
    study = read(table, categorical=["*"], numeric=["miR-1"], missing_in={"qc*": [0]})
    assert study.levels.tolist() == [0, 3, 3, 2, 2]
    with pytest.raises(InputError, match=r'no column "x\*", which the setting data.drop names'):
        read(table, drop=["x*"])


def test_lone_surrogates_are_read_as_their_escapes(read):
    table = clean_table().assign(site=pd.Series(["\udce9", "\udce8"] * 20, dtype=object))
    table.columns = pd.Index([name.replace("site", "s\udce9") for name in table], dtype=object)
    study = read(table)
    assert study.features[names(study).index(r"s\udce9")].levels == (r"\udce8", r"\udce9")

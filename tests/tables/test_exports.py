"""Small made-up files in the shapes that researchers' tools export."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_runner import command
from input_tables import cautions, column, content, names, reasons

from fanfold.errors import InputError
from fanfold.jobs.cbda.settings import Settings
from fanfold.pipeline.config import read_config
from fanfold.pipeline.reporting.data_section import column_table
from fanfold.pipeline.starter import starter_config
from fanfold.tables.new_cohort import read_cohort
from fanfold.tables.new_rows import read_new_rows
from fanfold.tables.settings import Data

EXPORTS = Path(__file__).parent / "exports"
ASSAYS = [f"PROT{n}" for n in range(1, 9)]


def settings_of(case, **changes):
    data = read_config(EXPORTS / case / "study.toml").general.data
    return {"id": None} | {key: getattr(data, key) for key in data.model_fields_set} | changes


@pytest.fixture
def export(read_to_predict):
    return lambda case, **changes: read_to_predict(**settings_of(case, **changes))


def proposed(case, file):
    path = EXPORTS / case / file
    return tomllib.loads(starter_config("cbda", Settings, path, path.parent))["data"]


def test_comment_lines_and_rows_of_types_are_skipped(export):
    study = export("cbioportal-header")
    assert names(study) == ["AGE", "SEX", "STAGE", "WEIGHT"]
    assert (study.rows, study.outcome.classes) == (120, ("0:LIVING", "1:DECEASED"))
    assert proposed("cbioportal-header", "data_clinical_patient.txt")["outcome"] == "OS_STATUS"
    assert content(export("cbioportal-header", header=5)) == content(study)


def test_stacked_header_rows(export):
    olink = export("olink-wide")
    assert set(ASSAYS) < set(names(olink))
    assert column(olink, "PROT2")[:2].tolist() == [4.155, 5.129]
    assert "Q90001" in names(export("olink-wide", header={"olink": 5}))
    assert column(export("somascan-adat"), "90001-1")[:2].tolist() == [228.3, 649.9]
    assert proposed("somascan-adat", "study.adat")["outcome"] == "SampleGroup"


def test_a_series_matrix_is_read_between_its_markers(export, read):
    joined = export("geo-series-matrix")
    assert column(joined, "1001_at")[:2].tolist() == [8.381, 8.087]
    alone = read(EXPORTS / "geo-series-matrix/series_matrix.txt", outcome="disease")
    assert names(alone) == [name for name in names(joined) if name != "age"]
    np.testing.assert_array_equal(alone.outcome.values, joined.outcome.values)


@pytest.mark.parametrize(
    ("case", "words", "named"),
    [
        ("duplicate-names-predict", "several columns named", "GENEA"),
        ("excel-gene-dates", "turned into dates", "44621"),
        ("geo-key-value", '2 different keys, "age", "sex"', "characteristics_ch1.1"),
        ("make-names-partial", "match but for R's renaming", "sample"),
        ("maxquant-zeros-decoys", "not detected", "Q00000"),
        ("redcap-checkbox", "32 rows whose form", "symptom___2"),
        ("spss-labelled-dont-know", '8 in "labelled8"', "labelled8"),
        ("ukb-negative-codes", '-10, -3, -1 in "1070-0.0"', "20116-0.0"),
    ],
)
def test_what_is_cautioned(case, words, named, export):
    [caution] = [caution for caution in export(case).cautions if words in caution.text]
    assert named in caution.columns


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("htseq-counters", "__no_feature"),
        ("maxquant-zeros-decoys", "REV__Q00018"),
        ("maxquant-zeros-decoys", "CON__Q00019"),
        ("pyradiomics-diagnostics", "diagnostics_Image-original_Spacing"),
        ("redcap-checkbox", "symptoms_complete"),
    ],
)
def test_bookkeeping_is_set_aside(case, name, export):
    assert reasons(export(case))[name].startswith("bookkeeping")


def test_the_remedies_work(export):
    assert len(export("pyradiomics-diagnostics", drop=["diagnostics_*"]).features) == 7
    study = export("maxquant-zeros-decoys", missing_in={"protein:*": [0]})
    assert 0.15 < np.isnan(study.values()).mean() < 0.25
    assert not study.cautions


def test_ids_that_r_renamed_keep_their_rows(export):
    assert export("make-names-partial").present["rna"].all()


def test_measurements_are_not_dates(export):
    study = export("measurements-like-dates")
    assert {"income", "platelets_low", "cerebellum_wm_mm3"} < set(names(study))
    assert not cautions(study)


def test_the_controls_are_not_positive_for_being_rare(export):
    assert export("positive-control").outcome.classes == ("control", "case")


def test_classes_coded_1_and_2_are_asked_about(export):
    with pytest.raises(InputError, match=r'(?s)positive = "2".*positive = "1"'):
        export("positive-plink")
    assert proposed("positive-plink", "geno.raw")["positive"] == "2"


def test_every_open_question_is_asked_at_once(export):
    with pytest.raises(InputError, match=r'(?s)^2 questions.*"-9".*missing_in.*positive = "2"'):
        export("outcome-minus9")
    answers = proposed("outcome-minus9", "geno.raw")
    study = export("outcome-minus9", missing_in=answers["missing_in"], positive=answers["positive"])
    assert study.outcome.classes == ("1", "2")


def test_a_table_that_is_long_by_assay(export, saved):
    with pytest.raises(InputError, match=r'(?s)long table.*names_from = \["Assay"\].*= false'):
        export("olink-long")
    answers = proposed("olink-long", "npx.csv")
    reshaping = {key: answers[key] for key in ("names_from", "values_from")}
    study, path = export("olink-long", **reshaping), EXPORTS / "olink-long/npx.csv"
    wide = pd.read_csv(path).pivot(index="SampleID", columns="Assay", values="NPX")
    np.testing.assert_array_equal(np.transpose([column(study, name) for name in ASSAYS]), wide)
    assert export("olink-long", names_from=False).rows == 480

    data = Data(**settings_of("olink-long", **reshaping))
    [(rows, values)] = read_new_rows(path, study.features, data)
    np.testing.assert_array_equal(values, study.values())
    assert rows["SampleID"].tolist() == wide.index.tolist()
    cohort = read_cohort(path, study.features, study.outcome, data, None)
    np.testing.assert_array_equal(cohort.outcome.values, study.outcome.values)

    lines = path.read_text().splitlines(keepends=True)
    with pytest.raises(InputError, match=r'row 482 has the same "SampleID", "Assay" as .*row 2'):
        export("olink-long", path=saved("".join([*lines, lines[1]])), **reshaping)


@pytest.mark.parametrize("key", ["test", "visit"])
def test_the_visits_of_a_longitudinal_study_are_not_assays(key, read):
    values = np.random.default_rng(0).normal(size=120)
    table = pd.DataFrame({"id": np.arange(120) // 6, key: [f"week {n}" for n in range(6)] * 20})
    assert read(table.assign(value=values, diagnosis=table["id"] % 2)).rows == 120


def test_a_long_table_is_reshaped_before_it_is_joined(export):
    tables = {"olink": EXPORTS / "olink-long/npx.csv"}
    samples = pd.read_csv(EXPORTS / "olink-wide/samples.csv").rename(columns={"sample": "SampleID"})
    settings = {"path": samples.drop(columns="status"), "id": "SampleID", "tables": tables}
    with pytest.raises(InputError, match="long table"):
        export("olink-wide", **settings)
    study = export("olink-wide", **settings, names_from="Assay", values_from="NPX")
    np.testing.assert_array_equal(column(study, "PROT2"), column(export("olink-wide"), "PROT2"))


def test_a_table_that_is_long_by_event(export):
    with pytest.raises(InputError, match=r'(?s)"age".*names_from = \["redcap_event_name"\]'):
        export("redcap-events")
    reshaping = {"names_from": proposed("redcap-events", "export.csv")["names_from"]}
    study = export("redcap-events", **reshaping)
    first = [column(study, name)[0] for name in ("age", "sbp_baseline_arm_1", "sbp_month_12_arm_1")]
    assert (study.rows, first) == (60, [62, 114, 138])
    data = Data(**settings_of("redcap-events", **reshaping))
    [(_, values)] = read_new_rows(data.path, study.features, data)
    np.testing.assert_array_equal(values, study.values())


def test_predict_warns_that_repeated_names_are_matched_by_position(export, caplog):
    study = export("duplicate-names-predict")
    list(read_new_rows(EXPORTS / "duplicate-names-predict/new.csv", study.features, None))
    assert 'named "GENEA", and were matched by their order' in caplog.text


def test_negative_codes_are_listed(export):
    assert (column_table(export("ukb-negative-codes"))["suspected_codes"] != "").sum() == 5


def test_a_no_break_space_in_a_config_is_named():
    with pytest.raises(InputError, match=r"line 1, column 7.*no-break space"):
        read_config(EXPORTS / "config-nbsp/study.toml")


@pytest.mark.slow
def test_a_caution_reaches_the_plan_the_terminal_the_report_and_the_summary(tmp_path):
    config, said = EXPORTS / "make-names-partial/study.toml", "30 ids of counts.csv match but for"
    assert f"Caution: {said}" in command("plan", config).stdout
    assert f"Caution: {said}" in command("run", config, "--out", tmp_path, "--workers", 0).stdout
    assert said in (tmp_path / "report.html").read_text(encoding="utf-8").partition("<h2")[0]
    summary = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))
    assert [c["columns"] for c in summary["cautions"] if said in c["text"]] == [["sample"]]
    assert summary["performance"]["auroc"]["estimate"] < 0.99


@pytest.mark.slow
def test_the_plan_prints_in_an_ascii_locale():
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "fanfold", "plan", EXPORTS / "ascii-locale/study.toml"]
    assert rb"Z\xfcrich" in subprocess.check_output(command, env=os.environ | locale)

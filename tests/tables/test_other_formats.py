"""AnnData, R and GEO files, encodings, and what the libraries for other formats trip over."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from input_tables import clean_table, column, content, names, notes, reasons
from scipy import sparse

from fanfold.errors import InputError
from fanfold.jobs.cbda.settings import Settings
from fanfold.pipeline.starter import starter_config
from fanfold.tables.new_rows import read_new_rows

SAVED = Path(__file__).parent / "saved"
"""Written by the scripts beside them, with R and with anndata."""
MATRIX = (np.arange(60).reshape(20, 3) * 7 % 11).astype(float)
GENES = ["A1", "B2", "C3"]
OUTCOME = np.arange(20) % 2


def assert_is_the_matrix(study, factor=1):
    assert names(study) == GENES
    np.testing.assert_array_equal(study.values(), factor * MATRIX)
    np.testing.assert_array_equal(study.outcome.values, OUTCOME)
    assert study.ids.tolist() == [f"S{n}" for n in range(20)]


@pytest.mark.parametrize(
    ("layer", "factor"), [(None, 1), ("by_column", 2), ("dense", 3), ("raw", 1)]
)
def test_an_h5ad_file(layer, factor, read, monkeypatch):
    monkeypatch.setattr("fanfold.tables.limits.PIECE_CELLS", 50)
    study = read(SAVED / "cells.h5ad", sheet=layer)
    assert_is_the_matrix(study, factor)
    assert set(reasons(study)) == {"age", "smoker"}


def test_an_annotation_can_be_a_covariate(read_to_predict):
    study = read_to_predict(SAVED / "cells.h5ad", covariates=["age", "smoker"])
    np.testing.assert_array_equal(study.covariate_values[:3], [[np.nan, 1], [41, np.nan], [42, 0]])
    [(rows, values)] = read_new_rows(SAVED / "cells.h5ad", study.features[:1], None)
    assert list(rows) == ["row names", "diagnosis", "age", "smoker", "A1"]
    np.testing.assert_array_equal(values[:, 0], MATRIX[:, 0])


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_an_anndata_object(form, read):
    samples = pd.DataFrame({"diagnosis": OUTCOME}, index=[f"S{n}" for n in range(20)])
    cells = SimpleNamespace(
        X=form(MATRIX), obs=samples, var_names=GENES, layers={}, raw=None, shape=MATRIX.shape
    )
    assert_is_the_matrix(read(cells))


def test_a_published_h5ad_file_and_series_matrix(read, real_data):
    path = real_data / "pbmc68k_reduced.h5ad"
    assert (
        tomllib.loads(starter_config("cbda", Settings, path, real_data))["data"]["outcome"]
        == "bulk_labels"
    )
    cells = read(path, outcome="bulk_labels")
    with h5py.File(path) as file:
        assert np.isclose(cells.values().sum(), file["X"][()].sum(dtype=float))
    assert (cells.rows, len(cells.features), len(cells.outcome.classes)) == (700, 765, 10)
    assert read(path, outcome="bulk_labels", sheet="raw").values().min() == 0
    mice = read(real_data / "GSE285754_series_matrix.txt.gz", outcome="strain")
    assert (mice.rows, mice.ids[0], column(mice, "3")[1]) == (18, "GSM8708195", 108.5)


@pytest.mark.parametrize("name", ["frame.rds", "several.RData"])
def test_an_r_data_frame(name, read):
    study = read(SAVED / name, drop=["age", "smoker", "town"])
    assert_is_the_matrix(study)
    assert reasons(study) == {"seen": "date or time", "at": "date or time"}
    study = read(SAVED / name, numeric=["age"])
    np.testing.assert_array_equal(column(study, "age")[:2], [np.nan, 41])
    np.testing.assert_array_equal(column(study, "smoker")[:3], [1, np.nan, 0])
    assert study.features[-1].levels == ("Bern", "Zürich")


@pytest.mark.parametrize(("name", "sheet"), [("matrix.rds", None), ("several.RData", "counts")])
def test_an_r_matrix_with_features_in_rows(name, sheet, read):
    samples = pd.DataFrame({"id": [f"S{n}" for n in range(20)], "diagnosis": OUTCOME})
    tables = {"rna": SAVED / name}
    assert_is_the_matrix(read(samples, tables=tables, features_in_rows=True, sheet=sheet))


@pytest.mark.parametrize("share", [0, 0.6])
@pytest.mark.parametrize("name", ["cells.h5ad", "frame.rds", "several.RData"])
def test_a_cut_off_file(name, share, read, saved):
    whole = (SAVED / name).read_bytes()
    with pytest.raises(InputError, match="cut off"):
        read(saved(whole[: int(share * len(whole))], name))


@pytest.mark.parametrize(
    ("start", "named"),
    [(b"%PDF-1.7\n\xe2\xe3", "application/pdf"), (b"\x01\x02\0\0\xfe", "unknown")],
)
def test_a_binary_file_is_named_without_its_bytes(start, named, read, saved):
    with pytest.raises(InputError, match=f"binary file .*{named}") as caught:
        read(saved(start + np.random.default_rng(0).bytes(500)))
    assert str(caught.value).isascii()


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("cp1251", ["болен", "здоров"]), ("cp1252", ["männlich", "niño"]), ("utf-16", ["é", "病例"])],
)
def test_the_encoding_is_detected_and_named(encoding, labels, read, saved):
    table = clean_table(900).drop(columns="site").assign(diagnosis=np.resize(labels, 900))
    study = read(saved(table.to_csv(index=False).encode(encoding)))
    assert content(study) == content(read(table))
    assert f"read as {encoding}" in notes(study)


def test_the_first_accent_may_come_late(read, saved):
    table = clean_table(3000).assign(
        diagnosis=np.arange(3000) % 2, site=["Bern"] * 2990 + ["Zürich"] * 10
    )
    assert content(read(saved(table.to_csv(index=False)))) == content(read(table))


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_a_transport_file_with_a_windows_byte(encoding, read, saved):
    path, table = saved("", "a.xpt"), pd.DataFrame({"diagnosis": OUTCOME, "x": MATRIX[:, 0]})
    pyreadstat.write_xport(table, path, column_labels={"x": "Participant~s age at screening"})
    path.write_bytes(path.read_bytes().replace(b"t~s", b"t\x92s"))
    labels = read(path, id=None, encoding=encoding).origin.columns()["label"]
    assert "Participant’s age at screening" in labels.tolist()
    with pytest.raises(InputError, match=r"data\.encoding"):
        read(path, id=None, encoding="utf-8")


@pytest.mark.parametrize("name", ["a.dta", "a.sav", "a.parquet"])
@pytest.mark.parametrize("far", [2e9, -2e9, 3e6])
def test_a_date_out_of_range(name, far, read, saved):
    days = np.append(far, np.arange(19) * 9.0)
    path, table = saved("", name), pd.DataFrame({"diagnosis": OUTCOME, "x": MATRIX[:, 0]})
    if name == "a.dta":
        pyreadstat.write_dta(table.assign(v=days), path, variable_format={"v": "%td"})
    elif name == "a.sav":
        pyreadstat.write_sav(table.assign(v=86400 * days), path, variable_format={"v": "DATE11"})
    else:
        dates = pa.array(days.astype(np.int32)).cast(pa.date32())
        pq.write_table(pa.table(table).append_column("v", dates), path)
    assert reasons(read(path, id=None)) == {"v": "date or time"}

"""Covariates, batches and sequencing counts."""

import numpy as np
import pandas as pd
import pytest
from input_tables import cautions, clean_table, names, notes

from fanfold.errors import InputError

ROWS = 160
SITE = np.arange(ROWS) % 4


def labelled(values, outcome=None):
    outcome = np.random.default_rng(9).integers(2, size=ROWS) if outcome is None else outcome
    return pd.DataFrame(values).add_prefix("g").assign(id=range(ROWS), diagnosis=outcome)


def at_sites(prevalence=(0.2, 0.4, 0.6, 0.8), shift=1.0):
    generator = np.random.default_rng(0)
    values = shift * generator.normal(size=(4, 60))[SITE] + generator.normal(size=(ROWS, 60))
    outcome = generator.random(ROWS) < np.take(prevalence, SITE)
    return labelled(values, outcome).assign(site=np.take(list("ABCD"), SITE))


def test_covariates_are_stored_apart_from_the_features(read_to_predict):
    table = clean_table().assign(a_copy=lambda t: t["age"])
    study = read_to_predict(table, covariates=["age", "s*"])
    assert names(study) == ["crp", "weight kg"]
    assert [(c.name, len(c.levels)) for c in study.covariates] == [("age", 0), ("site", 3)]
    expected = [table["age"], table["site"].rank(method="dense") - 1]
    np.testing.assert_array_equal(study.covariate_values.T, expected)


@pytest.mark.parametrize(
    ("covariates", "message"),
    [(["*"], "no feature is left"), (["diagnosis"], "Keep one"), (["mrn"], "cannot be used")],
)
def test_covariates_that_are_refused(covariates, message, read_to_predict):
    table = clean_table().assign(**({"mrn": range(40)} if covariates == ["mrn"] else {}))
    with pytest.raises(InputError, match=message):
        read_to_predict(table, covariates=covariates)


def test_a_batch_is_stored_and_is_no_feature(read_to_predict):
    study = read_to_predict(at_sites(), batch="site")
    assert (study.batch.name, study.batch.labels) == ("site", tuple("ABCD"))
    np.testing.assert_array_equal(study.batch.codes, SITE)
    assert "site" not in names(study)
    assert not study.cautions


def test_batches_of_one_class(read_to_predict):
    study = read_to_predict(at_sites((0, 0.5, 0.5, 0.5)), batch="site")
    assert 'only one class: "A"' in cautions(study)
    with pytest.raises(InputError, match="wholly confounded"):
        read_to_predict(at_sites((0, 0, 1, 1)), batch="site")


@pytest.mark.parametrize("drop", [[], ["site"]])
def test_a_site_that_drives_outcome_and_features_is_asked_about(drop, read_to_predict):
    with pytest.raises(InputError, match=r'(?s)batch = "site".*batch = false'):
        read_to_predict(at_sites(), drop=drop)
    assert not read_to_predict(at_sites(), drop=drop, batch=False).cautions


@pytest.mark.parametrize("values", [SITE, np.take(list("ABCD"), SITE)])
def test_under_any_name_it_is_cautioned(values, read_to_predict):
    [caution] = read_to_predict(at_sites().drop(columns="site").assign(v3=values)).cautions
    assert caution.columns == ("v3",)


def test_stacked_files_may_be_batches(read_to_predict):
    files = [rows.drop(columns="site") for _, rows in at_sites().groupby("site")]
    assert "The file that a row comes from" in cautions(read_to_predict(files))


def test_a_site_that_drives_only_one_of_them_is_let_be(read_to_predict):
    assert not read_to_predict(at_sites(prevalence=[0.5] * 4)).cautions
    table = at_sites(shift=0)
    table.iloc[:, :60] += 2 * table[["diagnosis"]].to_numpy()
    assert not read_to_predict(table).cautions


def reads(seed=0, genes=100):
    generator = np.random.default_rng(seed)
    means = generator.lognormal(0, 0.5, (ROWS, 1)) * generator.lognormal(3, 2, genes)
    return generator.poisson(means * generator.gamma(4, 1 / 4, means.shape))


def counted(study):
    return {feature.name for feature in study.features if feature.counts}


@pytest.mark.parametrize("total", [None, 1, 100])
@pytest.mark.parametrize("seed", range(3))
def test_plain_counts_and_abundances_are_recognised(seed, total, read_to_predict):
    values = reads(seed)
    table = labelled(values if total is None else total * values / values.sum(axis=1)[:, None])
    table = table.assign(age=40 + np.arange(ROWS) % 37, arm=1 + SITE % 2)
    study = read_to_predict(table)
    assert counted(study) == set(names(study)) - {"age", "arm"}
    assert "counts = false" in notes(study)
    assert not study.cautions
    assert not counted(read_to_predict(table, counts=False))


def not_counts():
    generator = np.random.default_rng(0)
    trait = generator.normal(size=(ROWS, 1)) + generator.normal(size=(ROWS, 80))
    return {
        "genotypes": generator.binomial(2, generator.uniform(0.05, 0.5, 80), (ROWS, 80)),
        "ratings": np.clip((2 + trait).round(), 0, 4),
        "analogue scales": np.clip((30 + 25 * trait).round(), 0, 100),
        "body sizes": (generator.uniform(50, 1800, 80) * (1 + 0.05 * trait)).round(),
        "intensities": np.exp(16 + trait).round(),
        "methylation": 1 / (1 + np.exp(trait)),
        "logged": np.log1p(reads()),
    }


@pytest.mark.parametrize("sort", not_counts())
def test_what_is_not_taken_for_counts(sort, read_to_predict):
    study = read_to_predict(labelled(not_counts()[sort]))
    assert not counted(study)
    assert not study.cautions


def test_counts_by_table_and_by_pattern(read_to_predict):
    few = labelled(reads(genes=8))
    main, tables = few[["id", "diagnosis", "g0"]], {"rna": few.drop(columns=["diagnosis", "g0"])}
    for setting in (True, ["rna"]):
        assert len(counted(read_to_predict(main, tables=tables, counts=setting))) == 7
    assert counted(read_to_predict(few, counts=["g1", "g2*"])) == {"g1", "g2"}
    with pytest.raises(InputError, match="never negative"):
        read_to_predict(at_sites(), counts=True)


def test_real_counts(read_to_predict, real_data):
    study = read_to_predict(
        real_data / "cervical_samples.csv.gz",
        outcome="tissue",
        group="patient",
        tables={"mirna": real_data / "cervical_counts.tsv.gz"},
        features_in_rows=True,
    )
    assert counted(study) == set(names(study))
    assert not study.cautions
    stool = read_to_predict(real_data / "crc_5cohorts.csv.gz", outcome="y", id="sample_id")
    assert (len(counted(stool)), stool.groups.max()) == (484, 550)

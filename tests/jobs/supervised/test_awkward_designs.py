"""Small batches, and modalities that some subjects or sites lack."""

import numpy as np
import pytest
from designed_studies import QUICK, markers

from fanfold.jobs.cbda.paper.subsample import row_scores
from fanfold.jobs.clinical import campaign as clinical
from fanfold.jobs.multimodal import campaign as multimodal
from fanfold.jobs.supervised.batches import LeftOutBatches
from fanfold.jobs.supervised.cross_validation import CrossValidation
from fanfold.methods.common.rows import Rows
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.outcomes import Binary, Continuous, Survival
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.load import load_study
from fanfold.tables.settings import Data
from fanfold.tables.study import BatchColumn


def analysed(kind, table, folder, **data):
    settings = kind.Settings(**QUICK[kind.__name__.split(".")[-2]] | {"trees": 5})
    study = load_study(Data(path=table, id="id", **data), settings.needs(), folder / "data", print)
    return kind.analyse(study, kind.plan(study, settings).settings, MemoryRun(1))


def cohort(rows=90):
    table, numbers = markers(rows, np.random.default_rng(0)), np.arange(rows)
    return table.assign(id=[f"s{row}" for row in numbers], ill=numbers % 2)


def test_a_matched_pair_is_held_out_together():
    rows = Rows.of(np.zeros((92, 1)), Binary(np.arange(92) % 2), batch=np.arange(92) // 2)
    folds = rows.folds(5, np.random.default_rng(0))
    assert (folds[::2] == folds[1::2]).all() and np.ptp(np.bincount(folds)) <= 2
    for part in rows.divided(0.7, np.random.default_rng(0)):
        assert set(np.bincount(part.batch)) == {0, 2}


def test_small_batches_do_not_flatter_a_jobs_scores():
    generator = np.random.default_rng(0)
    cases, batch = generator.integers(2, size=4000), generator.integers(2000, size=4000)
    rows = Rows.of(np.zeros((4000, 1)), Binary(cases), batch=batch)
    error, accuracy = row_scores(rows, np.tile([0.49, 0.51], (4000, 1))).mean(axis=1)
    assert error == pytest.approx(0.25, abs=0.02) and accuracy == cases.mean()


def test_r2_in_a_left_out_batch_is_the_share_of_variance_within_it():
    batch, (marker, noise) = np.arange(90) % 3, np.random.default_rng(0).normal(size=(2, 90))
    rows = Rows.of(marker[:, None], Continuous(10 * batch + marker + noise / 3), batch=batch)
    results = {"predictions": np.tile(10 + marker[:, None], (3, 1, 1))}
    column = BatchColumn(name="site", labels=tuple("abc"), codes=batch)
    found = LeftOutBatches.of(column, CrossValidation.deal(rows, 3, 1, 0), results)
    assert found.pooled["estimate"] == pytest.approx(0.9, abs=0.05)


def test_rows_with_no_event_have_no_concordance():
    outcome = Survival.of(np.arange(1.0, 21), np.arange(20) < 10)
    held_out = HeldOut.of(Rows.of(np.zeros((20, 1)), outcome), np.arange(20)[None] % 2)[10:]
    predictions = np.zeros((1, 10, len(outcome.times)))
    assert np.isnan(held_out.score(held_out.measures["c_index"], predictions)["estimate"])


def test_no_compared_method_predicts_through_the_batch(tmp_path):
    table, site = cohort(150), np.arange(150) // 75
    table.iloc[:, :12] += 2 * site[:, None]
    table = table.assign(site=np.array(["a", "b"])[site], ill=site ^ (np.arange(150) % 7 == 0))
    found = analysed(clinical, table, tmp_path, outcome="ill", batch="site").tables["comparison"]
    # Recognising the site would give a skill of 0.5.
    assert found.set_index("method")["brier_skill"].filter(regex="bayes|mlp").max() < 0.25


def test_a_sample_with_no_reads_lacks_its_modality_and_a_site_with_all_of_one_stays_in(tmp_path):
    table = cohort().assign(site=np.resize(list("abc"), 90))
    counts = np.random.default_rng(0).poisson(np.exp(6 + table.iloc[:, 6:12]))
    counts[:6] = 0
    reads = table[["id"]].assign(**{f"gene{n}": each for n, each in enumerate(counts.T)})
    tables = {"reads": reads[table["site"] == "a"]}
    data = {"outcome": "ill", "batch": "site", "tables": tables, "counts": ["reads"]}
    found = analysed(multimodal, table, tmp_path, **data)
    assert found.summary["rows_compared"] == 28
    assert found.tables["comparison"]["brier"].notna().all()
    assert found.tables["batches"]["batch"].tolist() == ["b", "c"]

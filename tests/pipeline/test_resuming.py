import json
import shutil

import numpy as np
import pytest
import xarray as xr
import zarr
from command_runner import table_bytes
from hypothesis import given
from hypothesis import strategies as st

import fanfold
from fanfold.pipeline.computing.task import StoredStage, commit_block
from fanfold.pipeline.replay import write_report
from fanfold.pipeline.stage import Output, Stage, job_generator
from fanfold.pipeline.storage.folder import folder_at
from fanfold.pipeline.storage.ledger import StageLayout, StageLedger
from fanfold.pipeline.storage.store import prepare_stage, read_results, stored_outputs
from fanfold.pipeline.storage.verify import damage
from fanfold.tables.store import DOUBLES, open_study

TABLE = "x,y\n" + "".join(f"{row * 7 % 23}.5,{'ab'[row % 2]}\n" for row in range(40))
DATA = '[data]\npath = "table.csv"\noutcome = "y"'


def test_running_again_computes_nothing(toy):
    toy.run()
    assert toy.jobs_run() == list(range(40))
    toy.run()
    fanfold.resume(toy.out, workers=0)
    write_report(folder_at(toy.out), print)
    assert toy.jobs_run() == []


def test_raising_jobs_keeps_every_finished_job_even_in_a_part_block(toy):
    toy.run(jobs=23)
    toy.jobs_run()
    toy.run(jobs=41)
    assert toy.jobs_run() == list(range(23, 41))
    assert table_bytes(toy.out) == toy.undisturbed_tables(jobs=41)


def test_a_setting_of_the_reduce_redoes_only_what_depends_on_it(toy):
    toy.run(top=5)
    toy.jobs_run()
    (toy.out / "figures" / "mine.svg").touch()
    toy.run(top=2)
    assert {path.name for path in (toy.out / "figures").iterdir()} == {"top-2.svg", "mine.svg"}
    assert toy.jobs_run() == []
    assert table_bytes(toy.out) == toy.undisturbed_tables(top=2)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"width": 5}, "toy.width was 4 and is now 5"),
        ({"jobs": 30}, "toy.jobs was 40 and is now 30 .it may only be raised"),
        ({"head": "seed = 2"}, "seed was 1 and is now 2"),
        ({"head": DATA}, "data. was added"),
    ],
)
def test_any_other_change_is_refused_by_name_and_alters_nothing(toy, change, named):
    (toy.folder / "table.csv").write_text(TABLE)
    toy.run()
    before = {path: path.read_bytes() for path in toy.out.rglob("*") if path.is_file()}
    with pytest.raises(fanfold.InputError, match=named):
        toy.run(**change)
    assert before == {path: path.read_bytes() for path in toy.out.rglob("*") if path.is_file()}


def test_changed_data_is_refused_but_moved_or_deleted_data_is_not(toy):
    table = toy.folder / "table.csv"
    table.write_text(TABLE)
    toy.run(DATA)
    toy.jobs_run()
    table.write_text(TABLE.replace("7.5", "7.6"))
    for go_on in (lambda: toy.run(DATA), lambda: fanfold.resume(toy.out, workers=0)):
        with pytest.raises(fanfold.InputError, match=r"contents of data\.path have changed"):
            go_on()
    write_report(folder_at(toy.out), print)
    assert 7.5 in open_study(toy.out / "data").values()
    (toy.out / "data" / DOUBLES).unlink()
    with pytest.raises(fanfold.InputError, match=r"contents of data\.path have changed"):
        write_report(folder_at(toy.out), print)
    moved = table.with_name("moved.csv")
    moved.write_text(TABLE)
    toy.run(DATA.replace("table", "moved"))
    moved.unlink()
    table.unlink()
    (toy.out / "report.html").unlink()
    assert fanfold.resume(toy.out, workers=0).report.exists()
    assert toy.jobs_run() == []


def test_a_mistake_in_the_first_config_does_not_spoil_the_folder(toy):
    (toy.folder / "table.csv").write_text(TABLE)
    with pytest.raises(fanfold.InputError, match="nothing"):
        toy.run(DATA.replace('"y"', '"nothing"'))
    assert toy.run(DATA).status["state"] == "finished"


def test_someone_elses_files_are_not_overwritten(toy):
    (toy.out / "data").mkdir(parents=True)
    with pytest.raises(fanfold.InputError, match="would overwrite its data"):
        toy.run()


def test_block_size_changes_no_result(toy):
    assert toy.undisturbed_tables(seconds=1) == toy.undisturbed_tables(seconds=0.007)


@given(st.integers(0, 2**70), st.text(max_size=5), st.integers(0, 2**40))
def test_a_generator_follows_from_seed_stage_and_job_alone(seed, stage, job):
    keys = [(seed, stage, job), (seed + 1, stage, job), (seed, f"{stage}a", job)]
    keys += [(seed, stage, job + 1), (seed, stage, job)]
    draws = [job_generator(*key).random() for key in keys]
    assert draws[0] == draws[-1]
    assert len(set(draws)) == 4


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[:9])


@pytest.mark.parametrize(
    ("harm", "name", "redone"),
    [
        (flip, "results.zarr/draws/draw/c.2.0", range(10, 15)),
        (truncate, "results.zarr/draws/draw/c.7.0", range(35, 40)),
        (lambda path: path.unlink(), "results.zarr/draws/zero/c.0", range(5)),
        (truncate, "ledger/draws/1.json", range(5, 10)),
        (truncate, "results.zarr/draws/draw/zarr.json", ()),
        (truncate, "tables/top.csv", ()),
        (shutil.rmtree, "results.zarr", range(40)),
    ],
)
def test_damage_is_found_and_only_it_is_redone(toy, harm, name, redone):
    toy.run()
    tables, _ = table_bytes(toy.out), toy.jobs_run()
    assert damage(folder_at(toy.out)) == []
    harm(toy.out / name)
    assert damage(folder_at(toy.out))
    if not name.startswith("tables"):
        with pytest.raises(fanfold.InputError, match="unfinished or damaged"):
            write_report(folder_at(toy.out), print)
    toy.run()
    assert toy.jobs_run() == list(redone)
    assert table_bytes(toy.out) == tables
    assert damage(folder_at(toy.out)) == []


def test_results_open_with_xarray_and_nothing_is_a_pickle(toy):
    campaign = toy.run()
    plain = xr.open_zarr(toy.out / "results.zarr", group="draws", consolidated=False)
    assert np.array_equal(plain["draw"][3], job_generator(1, "draws", 3).normal(size=4))
    assert campaign.results["draws"]["draw"].sel(job=3, column="c1") == plain["draw"][3, 1]
    assert campaign.summary["undefined"] is None
    files = [path for path in toy.out.rglob("*") if path.is_file()]
    assert not any(path.read_bytes().startswith((b"\x80\x04", b"\x80\x05")) for path in files)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "complex128"])
@pytest.mark.parametrize("width", [0, 3])
def test_zarr_reads_what_the_store_writes(tmp_path, dtype, width):
    values = np.random.default_rng(1).integers(0, 9, (5, width)).astype(dtype)
    outputs = {"row": Output(dtype, {"column": width})}
    stage = Stage("rows", 5, lambda rows, job, _: {"row": rows[job]}, values, outputs, 1)
    ledger = StageLedger(folder_at(tmp_path), "rows")
    layout = prepare_stage(ledger, stage, StageLayout(5, 2, stored_outputs(stage), {}, {}))
    markers = {
        block: commit_block(StoredStage(stage, 1, ledger, layout), block) for block in range(3)
    }
    ours = np.concatenate(
        [block["row"] for block in read_results(ledger, layout, markers, ["row"])]
    )
    np.testing.assert_array_equal(ours, values, strict=True)
    theirs = zarr.open_array(ledger.group / "row", mode="r")[:]
    np.testing.assert_array_equal(theirs, values, strict=True)


def test_a_later_format_is_refused(toy):
    toy.run()
    record = toy.out / "campaign.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 99}))
    with pytest.raises(fanfold.InputError, match="Upgrade fanfold"):
        fanfold.open(toy.out)

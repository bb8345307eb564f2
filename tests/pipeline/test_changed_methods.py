"""A finished campaign is a record, and results of two versions of a method are never mixed."""

import json
import shlex

import pytest
import toy_kind
from command_runner import command, every_file, table_bytes
from toy_kind import campaign as toy_campaign
from toy_kind import settings as toy_settings

import fanfold
from fanfold.pipeline.replay import rerun_job, write_report
from fanfold.pipeline.storage.folder import folder_at
from fanfold.pipeline.storage.verify import damage

TABLE = "x,y\n" + "".join(f"{row * 7 % 23}.5,{'ab'[row % 2]}\n" for row in range(40))
DATA = '[data]\npath = "table.csv"\noutcome = "y"'


@pytest.fixture(params=["kind", "first stage", "last stage", "default"])
def upgrade(request, monkeypatch):
    """Returns what changed."""

    class Wider(toy_settings.Settings):
        width: int = 6

    def change():
        if request.param == "kind":
            monkeypatch.setattr(toy_kind, "VERSION", 2, raising=False)
        elif request.param == "default":
            monkeypatch.setattr(toy_settings, "Settings", Wider)
        else:
            stage = "draws" if request.param == "first stage" else "doubled"
            monkeypatch.setitem(toy_campaign.VERSIONS, stage, 2)
        monkeypatch.setattr(toy_campaign, "double", lambda best, job, _: {"value": 3 * best[job]})
        return request.param

    return change


def test_nothing_rewrites_a_finished_campaign(toy, upgrade):
    toy.run()
    before = every_file(toy.out)
    upgrade()
    toy.run()
    toy.run(top=3)  # The default, typed out.
    fanfold.resume(toy.out, workers=0)
    write_report(folder_at(toy.out), print)
    with pytest.raises(fanfold.InputError, match=r"fanfold redo \S+ --out \S+ --config \S+toml"):
        toy.run(jobs=50)
    with pytest.raises(fanfold.InputError, match="fanfold redo"):
        rerun_job(folder_at(toy.out), "doubled", 0, print)
    assert every_file(toy.out) == before


@pytest.mark.parametrize("lost", ["report.html", "tables/top.csv", "ledger/doubled/stage.json"])
def test_a_finished_campaign_is_not_mended_by_other_methods(toy, upgrade, lost):
    toy.run()
    (toy.out / lost).unlink()
    before = every_file(toy.out)
    upgrade()
    for mend in (toy.run, lambda: write_report(folder_at(toy.out), print)):
        with pytest.raises(fanfold.InputError, match="fanfold redo"):
            mend()
    assert every_file(toy.out) == before


def test_the_data_of_a_finished_campaign_is_mended_whatever_its_methods(toy, upgrade):
    (toy.folder / "table.csv").write_text(TABLE)
    toy.run(DATA)
    max((toy.out / "data").iterdir(), key=lambda path: path.stat().st_size).write_bytes(b"torn")
    upgrade()
    fanfold.resume(toy.out, workers=0)
    assert damage(folder_at(toy.out)) == []


def test_an_unfinished_campaign_recomputes_what_changed_and_says_so(toy, upgrade, capsys):
    (toy.folder / "table.csv").write_text(TABLE)
    toy.run(DATA)
    (toy.folder / "table.csv").unlink()
    (toy.out / "state.json").write_text('{"state": "running"}')
    toy.jobs_run()
    changed = upgrade()
    fanfold.resume(toy.out, workers=0)
    assert "computed again" in capsys.readouterr().err
    assert toy.jobs_run() == ([] if changed == "last stage" else list(range(40)))
    assert toy.undisturbed_tables().items() <= table_bytes(toy.out).items()


def test_a_lost_file_is_written_only_if_the_numbers_come_out_as_recorded(toy, monkeypatch):
    toy.run()
    (toy.out / "report.html").unlink()
    before = every_file(toy.out / "tables")
    write_report(folder_at(toy.out), print)
    assert (damage(folder_at(toy.out)), every_file(toy.out / "tables")) == ([], before)

    (toy.out / "report.html").unlink()
    monkeypatch.setattr(
        "fanfold.pipeline.reporting.outputs.csv_text", lambda table: "other numbers"
    )
    with pytest.raises(fanfold.InputError, match=r"(?s)lacks report\.html.*fanfold redo"):
        write_report(folder_at(toy.out), print)
    assert every_file(toy.out / "tables") == before


def test_the_command_in_the_message_amends_a_copy_from_the_stored_data_alone(toy):
    (toy.folder / "table.csv").write_text(TABLE)
    toy.run(DATA)
    record = toy.out / "campaign.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"method_version": 0}))
    before = every_file(toy.out)
    assert "fanfold redo" in command("report", toy.out).stderr
    printed = command("run", toy.config(DATA, top=5), "--workers", 0, code=2).stderr
    (toy.folder / "table.csv").unlink()
    command(*shlex.split(printed.splitlines()[-1])[1:], "--workers", 0)
    redone = toy.folder / "study-2.campaign"
    assert toy.undisturbed_tables(top=5).items() <= table_bytes(redone).items()
    assert (damage(folder_at(redone)), every_file(toy.out)) == ([], before)
    with pytest.raises(fanfold.InputError, match=r"data\.outcome was"):
        fanfold.redo(toy.out, toy.folder / "other", config=toy.config(DATA.replace('"y"', '"x"')))


def test_a_finished_campaign_resumes_although_its_settings_would_now_be_refused(toy):
    toy.run()
    record = json.loads((toy.out / "campaign.json").read_text())
    record["config"]["toy"]["gone"] = 1
    (toy.out / "campaign.json").write_text(json.dumps(record))
    assert fanfold.resume(toy.out).summary["jobs_run"] == 43


def test_a_campaign_that_mixes_processors_says_so(toy):
    assert toy.run().summary["cautions"] == []
    marker = toy.out / "ledger" / "draws" / "0.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"processor": "Abacus"}))
    [caution] = toy.run(top=4).summary["cautions"]
    assert "Abacus" in caution["text"]

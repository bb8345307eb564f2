import json

import pytest
from browser import seen_in_browser
from command_runner import command, table_bytes

KINDS = ("cbda", "dirac", "clinical", "multimodal", "codem", "geostack", "density")


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_an_example_runs_on_a_cluster_and_its_report_stands_alone_in_a_narrow_browser(
    kind, tmp_path
):
    command("example", kind, tmp_path)
    printed = command("run", tmp_path / "study.toml", "--workers", 2).stdout
    out = tmp_path / "study.campaign"
    summary, tables = json.loads((out / "summary.json").read_text()), table_bytes(out)
    assert printed.startswith(summary["answer"])
    assert summary["jobs_failed"] == 0
    seen = seen_in_browser(out / "report.html", tmp_path)
    assert seen["first"] == summary["answer"]
    assert seen["drawn"] == [True] * len(list((out / "figures").iterdir())) != []
    assert set(seen["sources"]) == {"data:"}
    assert not seen["overflows"]
    command("report", out)
    assert table_bytes(out) == tables

import json
import subprocess
import sys

import pytest
from browser import seen_in_browser, smallest_text
from command_runner import command, table_bytes
from manual import DOCS, blocks

KINDS = ("cbda", "cbda-survival", "dirac", "clinical", "multimodal", "codem", "geostack", "density")
OTHER_PAGES = {"cbda": ("format", "super-learner")}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_an_example_runs_on_a_cluster_fits_a_narrow_browser_and_serves_its_pages_code(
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
    assert min(smallest_text(seen)) > 10.9
    command("report", out)
    assert table_bytes(out) == tables
    for page in (kind.rpartition("-")[2], *OTHER_PAGES.get(kind, ())):
        for script in blocks(DOCS / f"{page}.md", "python"):
            subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib

import pytest
from command_runner import command
from manual import DOCS, ROOT, blocks

from fanfold.pipeline.config import parse_config, read_config, read_profile
from fanfold.pipeline.kinds import find_kind

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_settings_reference_is_that_of_the_models():
    written = runpy.run_path(DOCS / "write_settings.py")["page"]()
    assert (DOCS / "settings.md").read_text(encoding="utf-8") == written


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / (link or page.name)
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {link}#{anchor}"
    readme = PAGES[0].read_text(encoding="utf-8")
    assert all(f"docs/{page.name}" in readme for page in PAGES[1:])


def test_every_config_in_the_manual_and_in_configs_is_valid():
    whole = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    configs = [parse_config(content, "docs", ROOT) for content in whole if "kind" in content]
    assert len({config.kind.name for config in configs}) == 7
    for path in (ROOT / "configs").rglob("*.toml"):
        assert read_profile(path, None) if path.parent.name == "clusters" else read_config(path)


def test_a_new_kind_built_from_the_manual_needs_no_change_to_the_engine(tmp_path):
    (tmp_path / "darts").mkdir()
    (tmp_path / "darts" / "__init__.py").touch()
    for block in blocks(DOCS / "architecture.md", "python"):
        (tmp_path / block.splitlines()[0].removeprefix("# ")).write_text(block, encoding="utf-8")
    installed = tmp_path / "darts-0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: darts\nVersion: 0\n")
    (installed / "entry_points.txt").write_text("[fanfold.kinds]\ndarts = darts\n")
    (tmp_path / "study.toml").write_text('kind = "darts"')
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = command("run", "study.toml", "--workers", 1, cwd=tmp_path, env=environment)
    assert re.match(r"π is about 3\.1[3-5]", done.stdout)


@pytest.mark.slow
def test_the_manuals_commands_run(tmp_path):
    [session] = blocks(DOCS / "campaigns.md", "console")
    for line in session.splitlines():
        command(*shlex.split(line.removeprefix("$ fanfold ")), cwd=tmp_path)
    assert "probability" in (tmp_path / "predictions.csv").read_text().splitlines()[0]


@pytest.mark.slow
def test_the_manuals_python_runs_as_a_script(tmp_path):
    [script] = blocks(DOCS / "python.md", "python")
    (tmp_path / "script.py").write_text(script)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert "estimate" in printed
    assert "probability" in printed


@pytest.mark.slow
def test_the_readmes_commands_run_on_a_newcomers_table(tmp_path):
    table = find_kind("cbda").load("example").example().tables["study.csv"].iloc[:, :30]
    table[:250].to_csv(tmp_path / "cohort.csv", index=False)
    table[250:].drop(columns="diagnosis").to_csv(tmp_path / "new-patients.csv", index=False)
    for line in blocks(PAGES[0], "sh")[1].splitlines():
        printed = command(*shlex.split(line, comments=True)[1:], cwd=tmp_path).stdout
    assert printed.splitlines()[0].endswith(",prediction,probability")
    assert len(printed.splitlines()) == 51

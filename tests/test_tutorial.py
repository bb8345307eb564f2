import json
import re
import shlex
import tomllib

import numpy as np
import pandas as pd
import pytest
from cohorts import worked_risks, worked_scores
from command_runner import command
from manual import DOCS


@pytest.mark.slow
def test_the_tutorial_ends_with_a_validated_equation(real_data, tmp_path):
    for name in ("rotterdam.csv.gz", "gbsg.csv.gz"):
        (tmp_path / name).symlink_to(real_data / name)
    page, config = (DOCS / "tutorial.md").read_text(encoding="utf-8"), tmp_path / "study.toml"
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        if language == "console":
            for line in block.splitlines():
                command(*shlex.split(line.removeprefix("$ fanfold ")), cwd=tmp_path)
        elif "kind" in (edited := tomllib.loads(block)):
            assert tomllib.loads(config.read_text())["data"].items() <= edited["data"].items()
            config.write_text(block)
        else:
            config.write_text(config.read_text() + block)

    tables = {path.stem: pd.read_csv(path) for path in tmp_path.glob("study.campaign/tables/*")}
    sizes = tables["panel_sizes"].set_index("size")
    assert sizes.loc["3", "behind_all"] < 0.015
    risks = pd.read_csv(tmp_path / "risks.csv")
    worked = worked_risks(worked_scores(tables["equation"], risks), tables["baseline_hazard"])
    np.testing.assert_allclose(risks["risk_at_1825"], worked[1825], atol=1e-9)
    summary = json.loads((tmp_path / "validation" / "summary.json").read_text())
    assert (summary["rows"], len(summary["cautions"])) == (686, 2)
    assert summary["performance"]["c_index"]["estimate"] > 0.65
    assert summary["performance"]["gain"]["low"] > 0
    assert "clin_nodes" in summary["replicated"]

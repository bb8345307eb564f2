import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from fanfold.jobs.cbda.settings import Settings

CONFIGS = Path(__file__).parents[3] / "configs"
HEADER = "M\tmisValperc Kcol_min  Kcol_max\tNrow_min Nrow_max \r\n"


def from_file(folder, text):
    (folder / "arguments.txt").write_text(text)
    table = {"protocol": "paper", "experiments": "arguments.txt"}
    return Settings.model_validate(table, context={"folder": folder})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"experiments": [{}]}, 'experiments has no effect.*protocol = "paper"'),
        ({"protocol": "paper", "finalists": 20}, 'finalists has no effect.*protocol = "adaptive"'),
        ({"feature_range": [5, 15]}, "5–15% is"),
        ({"case_range": [0.8, 0.6]}, "the smaller first"),
        ({"protocol": "paper", "experiments": {"missing": []}}, "grid is empty"),
        ({"protocol": "paper", "experiments": "absent.txt"}, "cannot read absent.txt"),
    ],
)
def test_wrong_settings_are_refused_with_the_remedy(table, message):
    with pytest.raises(ValidationError, match=message):
        Settings(**table)


@pytest.mark.parametrize("table", [{}, {"protocol": "paper", "experiments": {"missing": [0, 0.2]}}])
def test_stored_settings_read_back_the_same(table):
    settings = Settings(**table)
    assert Settings(**settings.model_dump(mode="json")) == settings


def test_a_grid_is_every_combination():
    grid = {
        "missing": [0, 0.2],
        "feature_range": [[0.1, 0.2], [0.2, 0.3]],
        "case_range": [0.5, 0.6],
    }
    experiments = Settings(protocol="paper", experiments=grid).experiments
    assert [(each.missing, each.feature_range[0], each.case_range) for each in experiments] == [
        (missing, low, (0.5, 0.6)) for missing in (0, 0.2) for low in (0.1, 0.2)
    ]


def test_an_argument_file_may_mix_tabs_spaces_and_blank_lines(tmp_path):
    [experiment] = from_file(tmp_path, HEADER + "9000\t20  5\t15 60 80\t \r\n \n").experiments
    assert experiment.model_dump() == {
        "jobs": 9000,
        "missing": 0.2,
        "feature_range": (0.05, 0.15),
        "case_range": (0.6, 0.8),
    }


@pytest.mark.parametrize(
    "line", ["9 0 5 15 60", "9 0 15 5 60 80", "9 0 5 15 60 8O", "1.5 0 5 9 6 8"]
)
def test_a_wrong_line_of_an_argument_file_is_named(tmp_path, line):
    with pytest.raises(ValidationError, match=r"arguments\.txt, line 3"):
        from_file(tmp_path, f"{HEADER}9 0 5 15 60 80\n{line}\n")


def test_an_argument_file_needs_its_header(tmp_path):
    with pytest.raises(ValidationError, match="must have the header"):
        from_file(tmp_path, "9 0 5 15 60 80\n")


@pytest.mark.parametrize(
    "config", sorted(CONFIGS.glob("cbda-paper/*.toml")), ids=lambda path: path.stem
)
def test_the_papers_design_has_twelve_experiments_in_its_order(config):
    table = tomllib.loads(config.read_text(encoding="utf-8"))["cbda"]
    experiments = Settings.model_validate(table, context={"folder": config.parent}).experiments
    assert [each.jobs for each in experiments] == [9000] * 12
    eighth = experiments[7]
    assert (eighth.missing, eighth.feature_range, eighth.case_range) == (
        0.2,
        (0.05, 0.15),
        (0.3, 0.6),
    )

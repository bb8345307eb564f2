import csv
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import seen_in_browser

from fanfold.durable import write_durably
from fanfold.phrases import p_text, shortened, some_of
from fanfold.pipeline.findings import Plot
from fanfold.pipeline.reporting.figures import narrow_svg, svg
from fanfold.pipeline.reporting.terminal import column_texts, table_text
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.model import model_files, read_model

HOSTILE = "=cmd()<script>alert(1)</script> $x^$ & 名"


def texts(figure):
    return [node.text for node in ElementTree.fromstring(figure).findall(".//{*}text")]


def test_users_text_stays_text_in_the_page_the_figures_and_the_tables(toy, tmp_path):
    campaign = toy.run(title=HOSTILE)
    seen = seen_in_browser(campaign.report, tmp_path)
    assert seen["first"].startswith(HOSTILE)
    assert (seen["scripts"], seen["drawn"], set(seen["sources"])) == (0, [True], {"data:"})
    assert HOSTILE in texts((toy.out / "figures" / "top-3.svg").read_bytes())
    for table in (toy.out / "tables").iterdir():
        rows = csv.reader(table.read_text(encoding="utf-8").splitlines())
        assert not any(cell.startswith("=") for row in rows for cell in row)
    assert set(campaign.tables["top"]["name"]) == {HOSTILE}
    assert HOSTILE in campaign.tables["draws"]


def test_a_log_axis_and_a_control_character_give_a_readable_figure():
    def draw(figure):
        figure.subplots().set(xscale="log", xlim=(1, 1000), title="bell\x07")

    assert {"1", "10", "100", "1,000", "bell\ufffd"} <= set(texts(svg(Plot("log", "", draw))))


def test_for_a_phone_panels_are_stacked_with_their_labels_unless_text_would_be_cut_off():
    def plot(title):
        def draw(figure):
            for axes in figure.subplots(1, 2, sharey=True):
                axes.barh(["age"], [1])
            figure.suptitle(title)

        return Plot("pair", "", draw)

    assert texts(svg(plot("Short"))).count("age") == 1
    assert texts(narrow_svg(plot("Short"))).count("age") == 2
    assert (
        narrow_svg(plot("A title that is far too long for the narrow screen of any phone")) is None
    )


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    model = {"trees": [{"cuts": np.float32([[0.1, np.nan]]), "count": np.int64(3)}], "name": "é"}
    for name, content in model_files(model).items():
        write_durably(tmp_path / name, content)
    back = read_model(Folder(tmp_path))
    np.testing.assert_equal(back, model)
    assert back["trees"][0]["cuts"].dtype == np.float32


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.8, 1, 0, np.nan], ["0.800", "1.000", "0.000", ""]),
        ([0.9997, 3e-6, -1e-5], [">0.999", "<0.001", "0.000"]),
        ([0.0021, 0.03], ["0.00210", "0.0300"]),
        ([99.96, 12345.6, 2.0, np.inf], ["100", "12,346", "2.00", "inf"]),
        ([3.0, 40.0], ["3", "40"]),
        ([np.nan], [""]),
        ([True, False], ["yes", "no"]),
    ],
)
def test_a_column_keeps_its_zeros_and_rounds_nothing_to_certainty(values, expected):
    assert column_texts(pd.Series(values)) == expected


def test_the_terminal_sets_text_left_and_numbers_right_and_keeps_a_row_on_its_line():
    rows = pd.DataFrame({"name": ["a", "two\nlines\x1b"], "count": [1, 20]})
    assert table_text(rows).splitlines() == [
        "name        count",
        "a               1",
        "two lines\ufffd     20",
    ]


def test_lists_names_and_p_values_are_cut_to_what_can_be_read():
    assert some_of(list("abc"), 2) == "a, b and c"
    assert some_of(list("abcd"), 2) == "a, b and 2 more"
    assert shortened("left_hippocampus_volume_2", 10) == "left_…me_2"
    assert [p_text(p) for p in (1e-9, 0.03, 1.0, np.nan)] == ["<0.001", "0.030", ">0.99", ""]

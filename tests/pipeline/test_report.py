import csv
from xml.etree import ElementTree

import numpy as np
from browser import seen_in_browser

from fanfold.pipeline.durable import write_durably
from fanfold.pipeline.figures import svg
from fanfold.pipeline.findings import Plot
from fanfold.pipeline.folder import Folder
from fanfold.pipeline.model import model_files, read_model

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


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    model = {"trees": [{"cuts": np.float32([[0.1, np.nan]]), "count": np.int64(3)}], "name": "é"}
    for name, content in model_files(model).items():
        write_durably(tmp_path / name, content)
    back = read_model(Folder(tmp_path))
    np.testing.assert_equal(back, model)
    assert back["trees"][0]["cuts"].dtype == np.float32

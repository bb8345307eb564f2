import dataclasses
import errno
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from input_tables import clean_table, content

from fanfold.errors import CampaignError, InputError
from fanfold.pipeline.settings import Needs
from fanfold.tables import limits, matrix, store
from fanfold.tables.checksums import checksums
from fanfold.tables.joins import tiles
from fanfold.tables.load import damaged, load_study, open_study
from fanfold.tables.settings import Data


def settings_for(path):
    return Data(path=path, outcome="diagnosis", id="id")


def load(path, folder):
    return load_study(settings_for(path), Needs(), folder, print)


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def table(saved):
    return saved(clean_table(500).to_csv(index=False))


@pytest.fixture
def parsed(monkeypatch):
    """The first row of each piece that is parsed."""
    rows, content = [], tiles._content

    def counting(numbers, cells):
        rows.append(numbers[0])
        return content(numbers, cells)

    monkeypatch.setattr(tiles, "_content", counting)
    return rows


def test_the_size_of_pieces_leaves_no_trace(table, tmp_path, request):
    load(table, tmp_path / "whole")
    request.getfixturevalue("small_pieces")
    load(table, tmp_path / "pieces")
    assert files_of(tmp_path / "pieces") == files_of(tmp_path / "whole")


def fill_disk(monkeypatch, after):
    calls, fsync = iter(range(after)), os.fsync

    def failing(descriptor):
        if next(calls, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", failing)


@pytest.mark.parametrize("after", range(0, 14, 2))
def test_a_full_disk_loses_one_piece_at_most(after, table, tmp_path, small_pieces, parsed):
    load(table, tmp_path / "whole")
    pieces = len(parsed)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(CampaignError, match="no room"):
        fill_disk(patch, after)
        load(table, tmp_path / "data")
    assert open_study(tmp_path / "data") is None
    load(table, tmp_path / "data")
    assert files_of(tmp_path / "data") == files_of(tmp_path / "whole")
    assert pieces > 5
    assert len(parsed) <= 2 * pieces + 1


def test_a_half_written_piece_is_not_trusted(table, tmp_path, small_pieces):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(CampaignError):
        fill_disk(patch, 4)
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        load(table, tmp_path / "data")
    [path] = (tmp_path / "data").glob("partial-*/*/*.partial")
    path.write_bytes(path.read_bytes()[:-9])
    assert content(load(table, tmp_path / "data")) == content(load(table, tmp_path / "whole"))


KILLED = """
import os, pathlib, signal, sys
from fanfold.tables import limits, load, settings
from fanfold.pipeline.settings import Needs
limits.PIECE_CELLS = 300
left = iter(range(3))
os.fsync = lambda _: next(left, None) is not None or os.kill(os.getpid(), signal.SIGKILL)
data = settings.Data(path=sys.argv[1], outcome="diagnosis", id="id")
load.load_study(data, Needs(), pathlib.Path(sys.argv[2]), print)
"""


@pytest.mark.slow
def test_reading_goes_on_after_being_killed(table, tmp_path, small_pieces, parsed):
    for _ in range(3):
        command = [sys.executable, "-c", KILLED, table, tmp_path / "data"]
        assert subprocess.run(command, check=False).returncode == -9
    load(table, tmp_path / "data")
    assert not parsed
    load(table, tmp_path / "whole")
    assert files_of(tmp_path / "data") == files_of(tmp_path / "whole")


def test_a_complete_store_needs_no_sources(table, tmp_path):
    sums, expected = checksums(settings_for(table)), content(load(table, tmp_path))
    table.unlink()
    assert content(open_study(tmp_path)) == expected
    assert content(load_study(settings_for(table), Needs(), tmp_path, print, sums)) == expected


@pytest.mark.parametrize("name", [store.MARKER, *store.FILES[:-2]])
def test_damage_is_found_and_mended(name, table, tmp_path):
    load(table, tmp_path)
    sound = files_of(tmp_path)
    (tmp_path / name).write_bytes(bytes([sound[name][0] ^ 1]) + sound[name][1:])
    assert damaged(tmp_path) == [name]
    load(table, tmp_path)
    assert files_of(tmp_path) == sound


def test_a_later_format_is_refused(table, tmp_path):
    load(table, tmp_path)
    marker = tmp_path / store.MARKER
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="later release"):
        open_study(tmp_path)


def test_a_study_travels_as_its_path_and_is_never_stale(table, tmp_path):
    first = load(table, tmp_path)
    message = pickle.dumps(first)
    assert len(message) < 500
    assert pickle.loads(message) is pickle.loads(message)
    assert content(pickle.loads(message)) == content(first)
    second = load(clean_table(30), tmp_path)
    assert pickle.loads(pickle.dumps(second)).rows == 30
    with pytest.raises(CampaignError, match="changed"):
        pickle.loads(message)


def test_an_altered_study_travels_with_its_alteration(table, tmp_path):
    altered = dataclasses.replace(load(table, tmp_path), groups=np.zeros(500, dtype=int))
    assert content(pickle.loads(pickle.dumps(altered))) == content(altered)


@pytest.mark.parametrize("mapped", [0, matrix.MAPPED_BYTES])
def test_any_subsample_has_the_tables_values(mapped, read, monkeypatch):
    monkeypatch.setattr(matrix, "MAPPED_BYTES", mapped)
    array = np.random.default_rng(0).normal(size=(700, 6))
    study = read(array, id=None, outcome="x5")
    for columns in (None, [3, 0, 3], [], (1, 2), np.arange(5) > 2):
        for rows in (None, [699, 2, 2], [], np.arange(700) % 2 == 0):
            expected = array[:, :5] if columns is None else array[:, :5][:, columns]
            values = study.values(columns, rows)
            np.testing.assert_array_equal(values, expected if rows is None else expected[rows])
            assert values.flags.c_contiguous
            assert values.flags.writeable


@pytest.mark.parametrize("mapped", [0, matrix.MAPPED_BYTES])
def test_small_whole_numbers_take_a_byte(mapped, read, saved, small_pieces, monkeypatch):
    monkeypatch.setattr(limits, "COMPACT_CELLS", 0)
    monkeypatch.setattr(matrix, "MAPPED_BYTES", mapped)
    generator = np.random.default_rng(0)
    array = generator.choice([0, 1, 2, np.nan], (300, 40))
    array[250, [3, 4, 5, 6, 7]] = -128, 128, 0.5, 127, -127
    table = pd.DataFrame(array, columns=[f"g{n:02d}" for n in range(40)])
    study = read(saved(table.assign(diagnosis=np.arange(300) % 2).to_csv(index=False)), id=None)
    np.testing.assert_array_equal(study.values(), array)
    np.testing.assert_array_equal(study.values([5, 9, 3], [250, 1]), array[[250, 1]][:, [5, 9, 3]])
    sizes = [(study.origin.folder / name).stat().st_size for name in (matrix.BYTES, matrix.DOUBLES)]
    assert sizes == [300 * 37, 300 * 3 * 8]


def test_settings_resolve_paths_and_survive_saving(tmp_path):
    given = {"path": ["a.csv", clean_table()], "id": "id", "tables": {"b": "b.csv"}, "group": False}
    data = Data.model_validate(given | {"missing": [-9, "x"]}, context={"folder": tmp_path})
    again = Data.model_validate(json.loads(data.model_dump_json()))
    assert again.path[0] == tmp_path / "a.csv"
    assert again.model_dump(mode="json") == data.model_dump(mode="json")
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(name)
    assert list(checksums(data)) == ["data.path[0]", "data.path[1]", "data.tables.b"]
    assert list(checksums(again)) == ["data.path[0]", "data.tables.b"]


def test_a_frames_checksum_follows_its_content():
    table = clean_table()
    changed = [table.rename(columns={"age": "Age"}), table.replace("York", "Hull"), table.round(2)]
    sums = [checksums(Data(path=frame))["data.path"] for frame in (table, table.copy(), *changed)]
    assert sums[0] == sums[1]
    assert len(set(sums)) == 4

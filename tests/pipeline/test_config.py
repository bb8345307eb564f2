from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fanfold
from fanfold.pipeline.amendments import refused_changes
from fanfold.pipeline.config import read_config
from fanfold.pipeline.settings import Amendable, Table

DATA = '[data]\npath = "t.csv"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", '"kind" is missing. Choose one of: cbda'),
        ('kind = "cdba"', 'There is no kind "cdba"'),
        ('kind = "cbda"', r"needs \[data\]"),
        ("kind = cbda", r"not valid TOML.*line 1"),
        ('kind = "toy"\nsede = 1', 'key "sede".*Did you mean "seed"'),
        ('kind = "toy"\n[toy]\nJobs = 1', 'key "toy.Jobs".*Did you mean "jobs"'),
        ('kind = "toy"\njobs = 1', r"It belongs under \[toy\]"),
        ('kind = "toy"\n[toy]\nseed = 1', "It belongs at the top"),
        ('kind = "toy"\n[toy]\njobs = "many"', "key \"toy.jobs\".*integer.*not 'many'"),
        ('kind = "toy"\n[cbda]', 'Remove it, or set kind = "cbda"'),
        ('kind = "geostack"\n[geostack]\ncoordinates = []', "needs at least 2 in its list"),
        ('kind = "toy"\nseed = -1', 'key "seed".*greater than or equal to 0'),
        ('kind = "toy"\n[data]\noutcome = "y"', 'key "data.path": this is required'),
        (f'kind = "toy"\n{DATA}outcom = "y"', 'key "data.outcom".*Did you mean "outcome"'),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(tmp_path, text, message):
    path = tmp_path / "study.toml"
    path.write_text(text)
    with pytest.raises(fanfold.InputError, match=rf"study\.toml.*{message}"):
        read_config(path)


def test_paths_are_relative_to_a_config_that_notepad_saved(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(f'kind = "Toy"\n{DATA}', encoding="utf-8-sig", newline="\r\n")
    assert read_config(path).general.data.path == tmp_path / "t.csv"


class Row(Table):
    jobs: Annotated[int, Amendable.UPWARDS]
    share: int


class Grid(Table):
    rows: tuple[Row, ...]


rows = st.lists(st.builds(Row, jobs=st.integers(1, 2), share=st.integers(1, 2)), max_size=2)


@given(rows, rows)
def test_a_list_of_tables_may_change_only_where_its_fields_may(before, now):
    allowed = len(before) == len(now) and all(
        a.jobs <= b.jobs and a.share == b.share for a, b in zip(before, now, strict=True)
    )
    stored = Grid(rows=before).model_dump(mode="json")
    assert (refused_changes("grid", stored, Grid(rows=now)) == []) == allowed

import tomllib
from importlib import import_module
from importlib.metadata import entry_points

import numpy as np
import pytest
from input_tables import clean_table

from fanfold.pipeline.config import parse_config
from fanfold.pipeline.reading.load import load_study
from fanfold.pipeline.reading.starter import starter_config

KINDS = sorted(
    point.name for point in entry_points(group="fanfold.kinds") if "fanfold.jobs" in point.value
)


def starter(kind, table):
    settings = import_module(f"fanfold.jobs.{kind}.settings").Settings
    return starter_config(kind, settings, table, table.parent)


def test_the_config_reads_its_table_as_it_stands(saved, tmp_path):
    table = clean_table().assign(patient=np.arange(40) // 2, age=[-999, *range(39)])
    path = saved(table.to_csv(index=False, sep=";", decimal=","))
    text = starter("cbda", path)
    given = tomllib.loads(text)
    assert given["data"] == {
        "path": "study.csv",
        "outcome": "diagnosis",
        "id": "id",
        "group": "patient",
    }
    assert 'missing codes: -999 in "age"' in text
    config = parse_config(given, "study.toml", path.parent)
    assert load_study(config.general.data, config.settings.needs(), tmp_path, print).rows == 40


@pytest.mark.parametrize("kind", KINDS)
def test_commented_defaults_are_valid_and_change_nothing(kind, saved):
    path = saved(clean_table().assign(lon=1.5, lat=2.5).to_csv(index=False))
    text = starter(kind, path)
    fields = import_module(f"fanfold.jobs.{kind}.settings").Settings.model_fields
    opened = text
    for key in [*fields, "drop", "missing"]:
        opened = opened.replace(f"\n# {key} = ", f"\n{key} = ")
    assert opened != text
    plain, spelled_out = (parse_config(tomllib.loads(t), "", path.parent) for t in (text, opened))
    assert plain.dump() == spelled_out.dump()


def test_columns_that_settings_name_are_guessed(saved):
    path = saved("LAT,LONG,NO_EXAM,NO_INF\n5.5,8.5,10,1\n5.6,8.7,20,3\n")
    assert tomllib.loads(starter("geostack", path))["geostack"] == {
        "coordinates": ["LONG", "LAT"],
        "positive": "NO_INF",
        "tested": "NO_EXAM",
    }


def test_users_text_stays_text(saved):
    name = 'outcome "\\ \x7f\x01 😀 [cbda]'
    table = clean_table().rename(columns={"diagnosis": name, "age": "a\nseed = 2"})
    given = tomllib.loads(starter("cbda", saved(table.to_csv(index=False), 'a"\n[b].csv')))
    assert given["data"]["outcome"] == name
    assert given["data"]["path"] == 'a"\n[b].csv'
    assert given["seed"] == 1


def test_a_continuous_outcome_fills_the_setting_that_takes_its_place(saved, tmp_path):
    table = clean_table().drop(columns=["diagnosis", "site"]).assign(fat=np.sin(np.arange(40)))
    path = saved(table.to_csv(index=False))
    given = tomllib.loads(starter("dirac", path))
    assert "outcome" not in given["data"]
    assert given["dirac"] == {"targets": ["fat"]}
    config = parse_config(given, "study.toml", path.parent)
    assert "fat" in load_study(config.general.data, config.settings.needs(), tmp_path, print).named
    assert tomllib.loads(starter("cbda", path))["data"]["outcome"] == "fat"
    classes = tomllib.loads(starter("dirac", saved(clean_table().to_csv(index=False))))
    assert (classes["data"]["outcome"], classes["dirac"]) == ("diagnosis", {})

import tomllib
from importlib import import_module
from importlib.metadata import entry_points

import numpy as np
import pandas as pd
import pytest
from input_tables import clean_table

from fanfold.pipeline.config import parse_config
from fanfold.pipeline.planning import make_plan
from fanfold.pipeline.starter import starter_config
from fanfold.tables.load import load_study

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
        "positive": "Ménière case",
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


def test_a_kinds_own_lists_take_patterns(saved, tmp_path):
    table = clean_table().assign(fat_arm=np.sin(np.arange(40)), fat_leg=np.cos(np.arange(40)))
    path = saved(table.drop(columns=["diagnosis", "site"]).to_csv(index=False))
    given = {"kind": "dirac", "data": {"path": path, "id": "id"}, "dirac": {"targets": ["fat_*"]}}
    config = parse_config(given, "study.toml", path.parent)
    study = load_study(config.general.data, config.settings.needs(), tmp_path, print)
    assert make_plan(config, study).settings.targets == ("fat_arm", "fat_leg")
    assert len(study.features) == 3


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


def test_what_cannot_be_guessed_is_named_at_the_top(saved):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 50))).add_prefix("g")
    path = saved(wide.assign(Weight=70.5 + np.arange(40)).to_csv(index=False))
    assert "First fill in data.outcome and [data.tables]." in starter("multimodal", path)
    text = starter("density", path)
    assert "First fill in density.value." in text
    assert tomllib.loads(text)["density"] == {"value": ""}


def test_the_follow_up_that_defines_an_outcome_is_dropped(saved):
    table = clean_table().assign(time=np.arange(40) / 3, status=np.arange(40) % 4)
    assert "drop" not in tomllib.loads(starter("cbda", saved(table.to_csv(index=False))))["data"]
    path = saved(table.rename(columns={"diagnosis": "death_2y"}).to_csv(index=False))
    assert tomllib.loads(starter("cbda", path))["data"]["drop"] == ["time", "status"]


def test_deaths_from_all_causes_are_not_taken_for_the_cause(saved):
    path = saved("state,year,age,Gender,pop,deaths_all,deaths_road\nOhio,1990,5,f,900,9,1\n")
    given = tomllib.loads(starter("codem", path))["codem"]
    assert (given["deaths"], given["all_deaths"], given["sex"]) == (
        "deaths_road",
        "deaths_all",
        "Gender",
    )

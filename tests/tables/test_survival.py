"""A time to event, and follow-up that the settings do not name."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from input_tables import cautions, names, reasons

from fanfold.errors import InputError
from fanfold.jobs.cbda.settings import Settings
from fanfold.pipeline.reporting.data_section import describe
from fanfold.pipeline.starter import starter_config
from fanfold.tables.settings import Data


def followed(labels=(0, 1), rows=200):
    generator = np.random.default_rng(0)
    event, censoring = generator.exponential(40, rows), generator.uniform(10, 80, rows)
    status = np.where(event < censoring, generator.integers(1, len(labels), rows), 0)
    table = pd.DataFrame(generator.normal(size=(rows, 3))).add_prefix("x")
    months = np.minimum(event, censoring).round()
    return table.assign(id=range(rows), status=np.take(labels, status), months=months)


@pytest.fixture
def timed(read_to_predict):
    return lambda table, **own: read_to_predict(
        table, **{"outcome": "status", "time": "months", **own}
    )


def test_time_and_status_are_stored_and_are_no_features(timed):
    table = followed().assign(days=lambda t: 30 * t["months"])
    table.loc[0, "months"] = table.loc[1, "status"] = np.nan
    study = timed(table, horizons=[36, 12])
    outcome = study.outcome
    assert (outcome.classes, outcome.time_name, outcome.horizons) == (
        ("0", "1"),
        "months",
        (12, 36),
    )
    np.testing.assert_array_equal([outcome.values, outcome.time], table[["status", "months"]][2:].T)
    assert names(study) == ["x0", "x1", "x2"]
    assert reasons(study) == {"days": "a recoding of the outcome"}
    assert not study.cautions
    assert "is a time to the event" in describe(study).parts[1]


def test_competing_events(timed):
    table = followed(("none", "relapse", "death", "graft", "lost"))
    study = timed(table, positive="Relapse", competing=["death", "graft"])
    assert study.outcome.classes == ("lost or none", "relapse", "death or graft")
    codes = table["status"].map({"relapse": 1, "death": 2, "graft": 2}).fillna(0)
    np.testing.assert_array_equal(study.outcome.values, codes)
    assert "all count as censored" in cautions(timed(table, positive="relapse"))
    assert not timed(table, positive="relapse", competing=[]).cautions


@pytest.mark.parametrize("labels", [("alive", "dead"), (False, True), ("censored", "stroke")])
def test_plain_labels_need_no_setting(labels, timed):
    assert timed(followed(labels)).outcome.classes == tuple(map(str, labels))


def test_nobody_need_be_censored(timed):
    assert timed(followed().assign(status=1)).outcome.values.all()


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (followed((1, 2)), {}, r'(?s)which is the event.*positive = "2".*positive = "1"'),
        (followed(("a", "b")), {}, "which is the event"),
        (followed((0, 1, 2)), {}, r'positive = "1"\n +competing = \["2"\]'),
        (followed().replace({"months": {3: -3}}), {}, r'column "months": .* negative, -3'),
        (followed().assign(months="2020-01-02"), {}, "not a date"),
        (followed().assign(status=np.arange(200) < 3), {}, "only 3 subjects"),
        (followed().assign(status=0), {}, "has no event"),
        (followed(), {"horizons": 365}, "365 is beyond the follow-up.* less than"),
        (followed().eval("months = months + 2"), {"horizons": 1}, "before the first event"),
        (followed(), {"outcome": "x0"}, "too many different values to be a status"),
        (followed(), {"positive": 1, "competing": 1}, "remove it from data.competing"),
    ],
)
def test_what_stops_it(table, settings, message, timed):
    with pytest.raises(InputError, match=message):
        timed(table, **settings)


def test_keys_that_would_be_ignored_are_refused(read):
    for key, value in {"time": "months", "covariates": "x0", "batch": "x1", "counts": True}.items():
        with pytest.raises(InputError, match=f"data.{key} has no effect"):
            read(followed(), outcome="status", **{key: value})
    with pytest.raises(ValueError, match=r"data\.time"):
        Data(path="a", horizons=[12])


@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize(
    ("outcome", "time"),
    [
        ("status", "months"),
        ("y", "OS_MONTHS"),
        ("stroke", "stroke_days"),
        ("y", "weeks_in_trial"),
        ("died", "futime"),
    ],
)
def test_a_status_beside_its_follow_up_is_asked_about(outcome, time, dropped, read_to_predict):
    table = followed().rename(columns={"status": outcome, "months": time})
    settings = {"outcome": outcome, "drop": [time] * dropped}
    with pytest.raises(InputError, match=f'(?s)time = "{time}".*time = false'):
        read_to_predict(table, **settings)
    assert read_to_predict(table, **settings, time=False).outcome.time is None


@pytest.mark.parametrize("name", ["years_education", "disease_duration", "time_to_peak"])
def test_durations_that_go_with_a_diagnosis_do_not_stop_it(name, read_to_predict):
    table = followed().rename(columns={"status": "diagnosis", "months": name})
    assert name in names(read_to_predict(table))


def test_follow_up_under_a_neutral_name_is_cautioned(read_to_predict):
    study = read_to_predict(followed().rename(columns={"months": "v7"}), outcome="status")
    assert study.cautions[0].columns == ("v7",)


@pytest.mark.parametrize(
    "name", ["age_years", "walk_time", "protime", "pack_years", "disease_duration", "days_in_icu"]
)
def test_other_durations_are_features(name, read_to_predict):
    table = followed()
    table[name] = (
        table.pop("months").sample(frac=1, random_state=0).to_numpy() + 5 * table["status"]
    )
    study = read_to_predict(table, outcome="status")
    assert name in names(study)
    assert not study.cautions


@pytest.mark.parametrize(("time", "status"), [("dfs_months", "dfs_status"), ("bleed_dy", "bleed")])
def test_another_end_point_is_pointed_out(time, status, timed):
    table, other = followed(), np.random.default_rng(1).exponential(60, 200).round()
    table[time], table[status] = np.minimum(other, table["months"]), other < table["months"]
    [caution] = timed(table.assign(smoking_status=np.arange(200) % 2)).cautions
    assert set(caution.columns) == {time, status}


def test_init_proposes_the_pair(saved):
    path = saved(followed((0, 1, 2)).to_csv(index=False))
    text = starter_config("cbda", Settings, path, path.parent)
    data = tomllib.loads(text)["data"]
    assert [data[key] for key in ("outcome", "time", "competing")] == ["status", "months", ["2"]]
    assert "# horizons =" in text
    assert "# quantile =" not in text
    assert "# sheet =" not in text

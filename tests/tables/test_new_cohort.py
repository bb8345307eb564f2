import numpy as np
import pytest
from input_tables import clean_table

from fanfold.errors import InputError
from fanfold.tables.new_cohort import read_cohort
from fanfold.tables.settings import Data

MONTHS = np.random.default_rng(0).exponential(20, 120).round(1)


@pytest.fixture
def both(read_to_predict):
    def both(table, new, subgroup=None, **settings):
        study = read_to_predict(table, **settings)
        data = Data(path=table, outcome="diagnosis", id="id", **settings)
        store = study.origin.folder
        return study, read_cohort(new, study.features, study.outcome, data, store, subgroup)

    return both


@pytest.mark.parametrize(
    ("outcome", "settings"),
    [
        (["a", "b", "b"], {}),
        ([1, 2, 2], {"positive": 1}),
        (MONTHS + 0.123456789, {}),
        (MONTHS + 0.123456789, {"quantile": 0.3}),
        (["AD", "MCI", "CN"], {"merge": {"ill": ["ad", "MCI"]}}),
        ([0, 1, 2, 3], {"time": "t", "positive": 2, "competing": [1], "horizons": [12]}),
    ],
)
def test_part_of_the_training_rows_is_coded_as_it_was(outcome, settings, both, saved, small_pieces):
    table = clean_table(120).assign(diagnosis=np.resize(outcome, 120), t=MONTHS[::-1])
    new = table[60:].assign(diagnosis=table["diagnosis"].mask(table.index < 62))
    study, cohort = both(table, saved(new.to_csv(index=False)), **settings)
    np.testing.assert_array_equal(cohort.values, study.values()[62:])
    np.testing.assert_array_equal(cohort.outcome.values, study.outcome.values[62:])
    assert (cohort.left_out, cohort.outcome.classes) == (2, study.outcome.classes)
    assert cohort.ids.tolist() == table["id"][62:].tolist()
    if "time" in settings:
        np.testing.assert_array_equal(cohort.outcome.time, study.outcome.time[62:])


def test_yes_and_no_are_trainings_1_and_0(both):
    ill = np.arange(40) % 3 == 0
    table = clean_table().assign(diagnosis=ill.astype(int))
    _, cohort = both(table, table.assign(diagnosis=np.where(ill, "Yes", "No")))
    np.testing.assert_array_equal(cohort.outcome.values, ill)


def test_the_text_of_batches_and_subgroups(both):
    table = clean_table().assign(lab=["a", "b"] * 20, person=range(40))
    new = table.drop(columns="person").assign(lab=["c", "C "] * 20)
    _, cohort = both(table, new, "site", batch="lab", group="person")
    assert (set(cohort.batches), cohort.groups) == ({"c"}, None)
    assert cohort.subgroups.tolist() == table["site"].fillna("").tolist()


@pytest.mark.parametrize(
    ("new", "subgroup", "message"),
    [
        (clean_table().drop(columns="diagnosis"), None, 'lacks "diagnosis"'),
        (clean_table().replace("control", "well"), None, 'row 1, .*"well" is none of training'),
        (clean_table().assign(diagnosis=None), None, "no row has"),
        (clean_table(), "sex", 'no column "sex"'),
    ],
)
def test_what_is_refused(new, subgroup, message, both):
    with pytest.raises(InputError, match=message):
        both(clean_table(), new, subgroup)

import numpy as np
import pytest
from paper_protocol import cheap_settings, signal_study

from fanfold.errors import InputError
from fanfold.tables.study import study_from_arrays


def test_defaults_are_the_papers_on_the_papers_data():
    settings = cheap_settings(signal_study(300, 900), jobs=None)
    assert (settings.feature_range, settings.case_range) == ((0.05, 0.15), (0.6, 0.8))
    assert (settings.jobs, settings.top) == (3000, 300)


def test_default_subsamples_stay_small_as_the_table_grows():
    tall = cheap_settings(signal_study(200_000, 2))
    wide = cheap_settings(signal_study(400, 20_000), jobs=None)
    assert tall.case_range[1] * 160_000 == pytest.approx(2000, rel=0.01)
    assert wide.feature_range[1] * 20_000 == pytest.approx(300)
    assert wide.jobs * np.mean(wide.feature_range) == pytest.approx(100)
    assert cheap_settings(signal_study(100, 2000)).feature_range[1] * 2000 == 80
    assert cheap_settings(signal_study(300, 100)).feature_range == (0.15, 0.3)


def test_a_rare_class_makes_the_default_subsample_larger():
    outcome = (np.arange(100_000) < 500).astype(int)
    settings = cheap_settings(study_from_arrays(np.zeros((100_000, 1)), outcome, 2))
    assert settings.case_range[1] * 0.8 * 500 == pytest.approx(50)


@pytest.mark.parametrize(
    ("study", "changes", "message"),
    [
        ({}, {"top": 21}, "top is 21, but there are only 20 jobs"),
        ({}, {"top": 9, "experiments": [{}, {"jobs": 8}]}, "only 8 jobs"),
        ({}, {"case_range": [0.01, 0.5]}, "1 of about 80 training rows"),
        ({}, {"experiments": [{"case_range": [1, 1]}]}, 'experiment-01.*score_on = "fixed"'),
        ({}, {"true_features": ["x0003"]}, 'Did you mean "x00003"'),
        ({"classes": 0}, {"rank_by": "accuracy"}, "no classes, and so no accuracy"),
        ({"classes": 0}, {"learners": ["GaussianNB"]}, "cbda.learners.*not a regressor"),
        ({"rows": 9, "classes": 3}, {}, "only 3 of the rows"),
        ({"classes": 0, "groups": np.arange(100) % 3}, {}, "only 3 groups"),
    ],
)
def test_what_cannot_run_is_refused_before_the_first_job(study, changes, message):
    with pytest.raises(InputError, match=message):
        cheap_settings(signal_study(**study), **changes)

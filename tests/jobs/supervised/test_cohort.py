import numpy as np

from fanfold.jobs.supervised.cohort import study_rows
from fanfold.tables.study import study_from_arrays


def test_where_blanks_lie_is_judged_on_the_training_rows_alone():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(300, 1)) + generator.normal(size=(300, 60))
    training = np.arange(300) < 100
    at_random, too_low = generator.random(values.shape) < 0.1, values < -1
    values[np.where(training[:, None], at_random, too_low)] = np.nan
    rows = study_rows(study_from_arrays(values, np.arange(300) % 2, 2))
    assert rows.only(np.arange(2)).low_blanks.all()
    assert not rows[training].judging_blanks().only(np.arange(2)).low_blanks.any()

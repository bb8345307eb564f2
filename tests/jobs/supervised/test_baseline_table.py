import numpy as np
import pytest
from scipy import stats

from fanfold.jobs.supervised.manuscript.baseline import baseline_table
from fanfold.methods.outcomes import Continuous, Survival, class_outcome
from fanfold.tables.study import Feature, MemoryMatrix, Study


def table_of(values, outcome, groups=None, features=None, seed=0):
    features = features or tuple(Feature(f"x{n}") for n in range(values.shape[1]))
    groups = np.arange(len(values)) if groups is None else groups
    study = Study(features, MemoryMatrix(values), groups)
    return baseline_table(study, outcome, np.arange(len(features)), np.random.default_rng(seed))


def test_known_values_are_described_by_outcome():
    values = np.column_stack([[50, 60, 70, np.nan, 40, 42, 44, 46], [0, 0, 0, 1, 1, 1, 1, 1]])
    outcome = class_outcome(np.repeat([1, 0], 4), ("well", "ill"))
    table = table_of(values, outcome, features=(Feature("age"), Feature("sex", ("f", "m"))))
    assert table["ill (n = 4)"].tolist() == ["60 ± 10", "3 (75.0%)", "1 (25.0%)"]
    assert table["median (Q1 to Q3): ill (n = 4)"][0] == "60 (55 to 65)"
    assert table["missing"].tolist() == [1, 0, 0]
    ages = stats.kruskal([50, 60, 70], [40, 42, 44, 46])
    sexes = stats.fisher_exact([[3, 1], [0, 4]])
    assert table["p_value"][:2].tolist() == pytest.approx([ages.pvalue, sexes.pvalue])


def test_ties_and_three_classes_get_kruskal_and_wallis_p_value():
    values, codes = np.random.default_rng(0).poisson(3, (60, 1)).astype(float), np.arange(60) % 3
    expected = stats.kruskal(*(values[codes == code, 0] for code in range(3))).pvalue
    assert table_of(values, class_outcome(codes, 3))["p_value"][0] == pytest.approx(expected)


def test_duplicated_rows_leave_the_tests_as_they_were():
    values, codes = np.random.default_rng(0).normal(size=(50, 3)), np.arange(50) % 2
    again = np.append(np.arange(50), [3, 4, 4])
    once = table_of(values, class_outcome(codes, 2))
    twice = table_of(values[again], class_outcome(codes[again], 2), again)
    assert twice["p_value"].tolist() == pytest.approx(once["p_value"].tolist())


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
def test_visits_of_one_subject_do_not_make_noise_significant(kind):
    generator, subject = np.random.default_rng(1), np.repeat(np.arange(80), 4)
    values = generator.normal(size=(80, 600))[subject] + 0.1 * generator.normal(size=(320, 600))
    values[:, 300:] = values[:, 300:] > 0
    time, status = generator.exponential(size=80)[subject], subject % 2
    outcome = {
        "classes": class_outcome(status, 2),
        "continuous": Continuous(time),
        "survival": Survival.of(time, status),
    }[kind]
    p_values = table_of(values, outcome, subject).drop_duplicates("feature")["p_value"]
    assert 0.02 < (p_values < 0.05).mean() < 0.075

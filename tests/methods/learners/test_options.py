import subprocess
import sys

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from samples import signal_sample

from fanfold.methods.learners import options
from fanfold.methods.learners.options import LearnerChoice, Options, check_learners

validate = TypeAdapter(LearnerChoice).validate_python


def test_checking_a_built_in_name_imports_nothing_heavy():
    script = (
        "import sys; from fanfold.methods.learners.options import *;"
        "from pydantic import TypeAdapter;"
        "TypeAdapter(list[LearnerChoice]).validate_python(DEFAULT_LEARNERS); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "numba", "sklearn", "xgboost"} & set(loaded)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("xgbost", 'Did you mean "xgboost"'),
        ("ExtraTreeClasifier", 'Did you mean "ExtraTreeClassifier"'),
        ("this.Ridge", "is not a learner"),
        ("sklearn.preprocessing.StandardScaler", "is not a learner"),
        ({"name": "Ridge", "parameters": {"alfa": 1}}, "alfa"),
        ({"name": "Ridge", "parameters": {"alpha": -1}}, "'alpha' parameter"),
        ({"name": "svm", "parameters": {"C": 1}}, "takes no parameters"),
    ],
)
def test_a_wrong_learner_is_refused_with_the_reason(choice, message):
    with pytest.raises(ValidationError, match=message):
        validate(choice)
    assert "this" not in sys.modules


def test_bart_without_its_package_names_the_extra(monkeypatch):
    monkeypatch.setattr(options, "find_spec", lambda name: None)
    with pytest.raises(ValidationError, match=r"fanfold\[bart\]"):
        validate("bart")


def test_a_learner_must_suit_the_outcome():
    check_learners(["svm", "Ridge"], signal_sample(0, 9)[0].held())
    check_learners(["svm", "Ridge"], signal_sample(2, 9)[0].held(batch=np.arange(9) % 2))
    with pytest.raises(ValueError, match='"Ridge" is not a classifier'):
        check_learners(["svm", "Ridge"], signal_sample(2, 9)[0].held())


def test_the_mean_comes_first_and_names_are_distinct():
    learners = ["svm", "mean", "sklearn.svm.SVC", validate({"name": "SVC", "parameters": {"C": 2}})]
    assert Options(learners).names == ("mean", "svm", "SVC", "SVC_2")


@pytest.mark.parametrize("wrong", [{"folds": 1}, {"trees": 2.5}, {"imputation": "mean"}])
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Options(**wrong)

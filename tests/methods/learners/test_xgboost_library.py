import sys

import pytest

from fanfold.methods.learners.xgboost_library import import_xgboost


@pytest.mark.parametrize(
    ("system", "remedy"), [("darwin", "brew install libomp"), ("linux", "pip")]
)
def test_an_xgboost_that_cannot_load_says_what_to_install(tmp_path, monkeypatch, system, remedy):
    (tmp_path / "xgboost.py").write_text("raise ValueError('libxgboost could not be loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(OSError, match=remedy):
        import_xgboost()

from functools import partial
from itertools import count

import pytest

from fanfold.pipeline.settings import Needs
from fanfold.tables import limits
from fanfold.tables.load import load_study
from fanfold.tables.settings import Data


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    root, numbers = tmp_path_factory.mktemp("stores"), count()

    def read(path, needs=None, **settings):
        data = Data(**{"path": path, "outcome": "diagnosis", "id": "id", **settings})
        return load_study(data, needs or Needs(), root / str(next(numbers)), print)

    return read


@pytest.fixture(scope="session")
def read_to_predict(read):
    """As the kinds do that take a time, covariates, a batch and counts."""
    return partial(read, needs=Needs(prediction=True))


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    def saved(text, name="study.csv"):
        path = tmp_path_factory.mktemp("files") / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return saved


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a table of a few hundred rows go the way of one of millions."""
    monkeypatch.setattr(limits, "PIECE_CELLS", 300)
    monkeypatch.setattr(limits, "BATCH_CELLS", 1000)

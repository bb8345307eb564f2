import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
threadpool_limits(1)

# Commands and workers find the toy kind through its entry point, as they would anyone's.
os.environ["PYTHONPATH"] = str(Path(__file__).parent / "support")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def r_reference():
    return Path(__file__).parent / "reference"


@pytest.fixture
def toy(tmp_path):
    from command_runner import Toy

    return Toy(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="fail any test that skips")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--forbid-skips"):
        report.outcome, report.longrepr = "failed", f"It skipped: {report.longrepr}"
    return report

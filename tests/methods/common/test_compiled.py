import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
HEAD = "from fanfold.methods.common.compiled import kernel\n"
CALL = "from sums.outer import total; print(total(1), len(total.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "sums"
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "step.py").write_text("STEP = 1")
    (folder / "inner.py").write_text(
        f"{HEAD}from sums.step import STEP\n@kernel\ndef add(x): return x + STEP"
    )
    (folder / "outer.py").write_text(
        f"{HEAD}from sums.inner import add\n@kernel(nogil=True)\ndef total(x): return add(x)"
    )
    return folder


def called(package, **variables):
    environment = {name: os.environ[name] for name in os.environ if name != "NUMBA_CACHE_DIR"}
    return subprocess.check_output(
        [sys.executable, "-c", CALL], cwd=package.parent, env=environment | variables, text=True
    ).split()


def test_a_kernel_is_cached_until_a_constant_two_files_away_changes(package):
    assert [called(package), called(package)] == [["2", "0"], ["2", "1"]]
    (package / "step.py").write_text("STEP = 10")
    assert called(package) == ["11", "0"]


def test_with_install_and_home_unwritable_a_kernel_is_cached_in_a_private_folder(package, tmp_path):
    # A file where a folder is wanted stops root too.
    blocked = package / "__pycache__"
    blocked.touch()
    variables = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "TMPDIR": str(tmp_path)}
    assert [called(package, **variables), called(package, **variables)] == [["2", "0"], ["2", "1"]]
    [private] = tmp_path.glob("fanfold-kernels-*")
    private.chmod(0o777)
    assert called(package, **variables) == ["2", "0"]


def test_no_kernel_uses_numbas_own_cache():
    sources = [path for name in ("methods", "jobs") for path in (ROOT / name).rglob("*.py")]
    assert [path.name for path in sources if "cache=True" in path.read_text()] == ["compiled.py"]

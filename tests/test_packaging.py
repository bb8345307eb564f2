import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import fanfold

ROOT = Path(__file__).parents[1]
PACKAGES = ("pipeline", "jobs", "methods", "cluster")


def test_every_public_name_is_there():
    assert all(callable(getattr(fanfold, name)) for name in dir(fanfold))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_holds_every_file_and_runs(tmp_path, source):
    def run(*arguments, **keywords):
        return subprocess.check_output(arguments, cwd=tmp_path, text=True, **keywords)

    clone, target = tmp_path / "clone", tmp_path / "installed"
    run("git", "clone", "--quiet", ROOT, clone)
    files = {
        f"fanfold/{path.relative_to(clone)}"
        for package in PACKAGES
        for path in (clone / package).rglob("*.*")
    }
    pip = (sys.executable, "-m", "pip", "--quiet")
    wanted = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", clone)
        [wanted] = tmp_path.glob("*.whl")
        assert files <= set(zipfile.ZipFile(wanted).namelist())
    run(*pip, "install", "--no-deps", "--target", target, wanted)
    shutil.rmtree(clone)
    assert all((target / name).is_file() for name in [*files, "fanfold/py.typed"])
    environment = {**os.environ, "PYTHONPATH": str(target)}
    where = run(sys.executable, "-c", "import fanfold; print(fanfold.__file__)", env=environment)
    assert where.startswith(str(target))
    run(target / "bin" / "fanfold", "example", "density", ".", env=environment)
    assert "Report:" in run(target / "bin" / "fanfold", "run", "study.toml", env=environment)

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import fanfold

ROOT = Path(__file__).parents[1]
PACKAGES = ("pipeline", "jobs", "methods", "cluster", "tables", "estimators")


def test_every_public_name_is_there():
    assert all(callable(getattr(fanfold, name)) for name in dir(fanfold))


def test_every_sub_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for package in PACKAGES for path in (ROOT / package).rglob("*.py")}
    found = [".".join(("fanfold", *folder.relative_to(ROOT).parts)) for folder in folders]
    assert sorted(listed) == sorted(["fanfold", *found])


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_into_a_new_environment_holds_every_file_and_runs(tmp_path, source):
    def run(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, text=True)

    clone, programs = tmp_path / "clone", tmp_path / "environment" / "bin"
    run("git", "clone", "--quiet", ROOT, clone)
    files = [
        path.relative_to(clone) for package in PACKAGES for path in (clone / package).rglob("*.*")
    ]
    run(sys.executable, "-m", "venv", programs.parent)
    wanted = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(programs / "pip", "wheel", "--quiet", "--no-deps", clone)
        [wanted] = tmp_path.glob("*.whl")
    run(programs / "pip", "install", "--quiet", "--no-compile", wanted)
    shutil.rmtree(clone)
    [installed] = programs.parent.glob("lib/*/site-packages/fanfold")
    assert all((installed / name).is_file() for name in [*files, "py.typed"])
    run(programs / "fanfold", "example", "geostack", ".")
    assert "Report:" in run(programs / "fanfold", "run", "study.toml")
    assert "prevalence" in run(programs / "fanfold", "predict", "study.campaign", "grid.csv")
    shutil.rmtree(programs.parent)

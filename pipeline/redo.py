"""`fanfold redo`: a campaign's stored data, analysed in a new folder by this release."""

import shlex
import shutil
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from fanfold.errors import InputError
from fanfold.pipeline import identity
from fanfold.pipeline.config import Config
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.lock import sole_driver
from fanfold.pipeline.storage.record import Record, read_record, write_record


def copy_data(
    config: Config, source: Folder, target: Folder, note: Callable[[str], None]
) -> Record:
    """Makes `target` a campaign that has read its data and has no results yet."""
    from fanfold.tables.load import damaged, open_study

    stored = read_record(source)
    new = identity.new_record(config, stored.checksums)
    if target.path.is_relative_to(source.path):
        raise InputError(f"--out must be a new folder, outside {source.path}.")
    identity.refuse(source, identity.forbidden_changes(source, stored, _same_seed(new, stored)))
    if config.general.data and (damaged(source.data) or not open_study(source.data)):
        raise InputError(f"The data in {source.data} is damaged or was never read to the end.")
    target.create()
    with sole_driver(target, note):
        if target.record.exists() and read_record(target).jobs:
            return new  # The same command again resumes it.
        write_record(target, new)
        if config.general.data:
            shutil.rmtree(target.data, ignore_errors=True)
            shutil.copytree(source.data, target.data, copy_function=shutil.copyfile)
            if not stored.is_of_this_release:
                note(
                    f"The data is as fanfold {stored.versions[0]['fanfold']} read it. To have this "
                    "release read and check the files themselves, use `fanfold run` with --out."
                )
        write_record(target, replace(new, needs=stored.needs, jobs=max(stored.jobs, 1)))
    return new


def redo_command(folder: Folder, config: Path | None = None) -> str:
    names = (f"{folder.path.stem}-{number}{folder.path.suffix}" for number in count(2))
    unused = next(path for name in names if not (path := folder.path.with_name(name)).exists())
    arguments = [folder.path, "--out", unused, *(["--config", config] if config else [])]
    return f"fanfold redo {shlex.join(map(str, arguments))}"


def methods_changed(
    folder: Folder,
    config: Path | None = None,
    cause: str = "was computed by methods that have since changed",
) -> InputError:
    return InputError(
        f"{folder.path} {cause}, so its findings are left as they are. To analyse its stored data "
        f"again in a new folder:\n  {redo_command(folder, config)}"
    )


def _same_seed(new: Record, stored: Record) -> Record:
    """The new folder may have another seed."""
    seed = {"seed": stored.settings["seed"]}
    return replace(new, config=new.config | seed, settings=new.settings | seed)

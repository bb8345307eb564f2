"""What each command does. Each imports only what it uses, so that quick commands stay quick."""

import json
import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryFile

from fanfold.errors import CampaignError, InputError
from fanfold.pipeline.kinds import find_kind
from fanfold.pipeline.storage.folder import Folder, folder_at
from fanfold.pipeline.storage.state import read_state


def example(options: Namespace) -> None:
    """Write a config and its data, ready to run."""
    from fanfold.tables.spreadsheet import csv_text

    kind, _, variant = options.kind.partition("-")
    module = find_kind(kind).load("example")
    variants = {"": module.example, **getattr(module, "VARIANTS", {})}
    if variant not in variants:
        names = ", ".join(f"{kind}-{name}".rstrip("-") for name in variants)
        raise InputError(f'There is no example "{options.kind}". Choose one of: {names}.')
    made = variants[variant]()
    files = {"study.toml": made.config} | {n: csv_text(table) for n, table in made.tables.items()}
    _write_new({options.destination / name: text for name, text in files.items()})
    print(f"Next: fanfold run {shlex.quote(str(options.destination / 'study.toml'))}")


def init(options: Namespace) -> None:
    """Write a commented config for your own table."""
    from fanfold.pipeline.starter import starter_config

    kind, folder = find_kind(options.kind), options.out.absolute().parent
    text = starter_config(kind.name, kind.load("settings").Settings, options.table, folder)
    _write_new({options.out: text})
    print(f"Wrote {options.out}. Check it, then: fanfold plan {shlex.quote(str(options.out))}")


def plan(options: Namespace) -> None:
    """Show how the data is read, and the jobs, time, memory and disk to expect."""
    from fanfold.pipeline.config import read_config, read_profile

    config, workers = read_config(options.config), read_profile(None, options.workers).workers

    from fanfold.cluster.local import usable_cores
    from fanfold.pipeline.planning import plan_text

    print(plan_text(config, usable_cores() if workers is None else max(workers, 1), _note))


def run(options: Namespace) -> None:
    """Run a campaign, or resume the one in its folder."""
    from fanfold.pipeline.config import campaign_folder, read_config, read_profile
    from fanfold.pipeline.driver import Execution, run_campaign

    config = read_config(options.config)
    folder = campaign_folder(options.out, options.config, config)
    options.folder = folder.path  # For the message that says how to resume.
    run_campaign(config, folder, Execution(read_profile(options.cluster, options.workers)))
    _print_findings(folder)


def resume(options: Namespace) -> None:
    """Carry a campaign on from its stored settings."""
    from fanfold.pipeline.config import read_profile
    from fanfold.pipeline.driver import Execution, resume_campaign

    folder = folder_at(options.folder)
    resume_campaign(folder, Execution(read_profile(options.cluster, options.workers)))
    _print_findings(folder)


def redo(options: Namespace) -> None:
    """Analyse a campaign's stored data again, in a new folder, with this release's methods."""
    from fanfold.pipeline.config import read_config, read_profile
    from fanfold.pipeline.driver import Execution, redo_campaign

    source, target = folder_at(options.source), folder_at(options.folder)
    config = read_config(options.config) if options.config else None
    redo_campaign(source, target, config, Execution(read_profile(options.cluster, options.workers)))
    _print_findings(target)


def submit(options: Namespace) -> None:
    """Queue the driver itself as a batch job."""
    from fanfold.pipeline.submission import submit_campaign

    print(submit_campaign(options.config, options.out, options.cluster, options.dry_run))


def check(options: Namespace) -> None:
    """Try a cluster profile with one tiny job, and say what to change."""
    from fanfold.pipeline.config import read_profile
    from fanfold.pipeline.profile_check import check_profile

    if not options.out.is_dir():
        raise InputError(f"--out {options.out} is not a folder. Name one that the nodes share.")
    print(check_profile(read_profile(options.profile, None), options.out, _note))


def status(options: Namespace) -> None:
    """Show the state, the jobs done, failures and the time left."""
    from fanfold.pipeline.status import status, status_text

    found = status(folder_at(options.folder))
    print(json.dumps(found, indent=1) if options.json else status_text(found))


def report(options: Namespace) -> None:
    """Print the findings, and write any of their files that are missing or altered."""
    from fanfold.pipeline.replay import write_report

    folder = folder_at(options.folder)
    write_report(folder, _note)
    _print_findings(folder)


def predict(options: Namespace) -> None:
    """Apply the final model to new rows."""
    from fanfold.pipeline.prediction import predicted_pieces
    from fanfold.tables.spreadsheet import csv_text

    if options.out and options.out.resolve() == options.table.resolve():
        raise InputError(f"--out {options.out} would overwrite the table. Choose another name.")
    chosen = _given(options, "by", "population", "above", "draws", "equation")
    pieces = predicted_pieces(folder_at(options.folder), options.table, **chosen)
    # Held aside until the last row, so that a bad cell leaves no half-written file.
    with TemporaryFile() as whole:
        for number, piece in enumerate(pieces):
            whole.write(csv_text(piece, header=number == 0).encode())
        whole.seek(0)
        if options.out is None:
            shutil.copyfileobj(whole, sys.stdout.buffer)
            return
        try:
            options.out.parent.mkdir(parents=True, exist_ok=True)
            with options.out.open("wb") as file:
                shutil.copyfileobj(whole, file)
        except OSError as error:
            raise InputError(f"{options.out} cannot be written: {error.strerror}.") from None


def evaluate(options: Namespace) -> None:
    """Score the final model on a cohort whose outcomes are known."""
    from fanfold.pipeline.evaluation import evaluate_campaign

    names = ("by", "equation", "lacking", "shared_ids", "threshold", "sensitivity", "prevalence")
    folder, out = folder_at(options.folder), folder_at(options.out).path
    found = evaluate_campaign(folder, options.table, out, **_given(options, *names))
    print(f"{found.message}\n\nReport: {found.report}")


def errors(options: Namespace) -> None:
    """Print the traceback of each failed job."""
    from fanfold.pipeline.status import failed_jobs

    failures = [
        f"To run it alone: fanfold rerun {shlex.quote(options.folder)} {stage} {job}\n{traceback}"
        for stage, job, traceback in failed_jobs(folder_at(options.folder))
    ]
    print("\n".join(failures) or "No job has failed.")


def rerun(options: Namespace) -> None:
    """Run one job alone, in this process, and print its outputs. Nothing is stored."""
    from fanfold.pipeline.replay import rerun_job

    outputs = rerun_job(folder_at(options.folder), options.stage, options.job, _note)
    print("\n".join(f"{name}: {value!s}" for name, value in outputs.items()))


def verify(options: Namespace) -> None:
    """Check everything that is stored against its checksum."""
    from fanfold.pipeline.status import status, status_text
    from fanfold.pipeline.storage.verify import damage

    folder = folder_at(options.folder)
    if problems := damage(folder):
        mend = f"Mend it with: fanfold resume {shlex.quote(options.folder)}"
        raise CampaignError("\n".join([*problems, mend]))
    print(f"Everything stored is intact.\n{status_text(status(folder))}")


def _given(options: Namespace, *names: str) -> dict[str, object]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _print_findings(folder: Folder) -> None:
    print(f"{read_state(folder).message}\n\nReport: {folder.report}")


def _write_new(files: dict[Path, str]) -> None:
    try:
        for path, text in files.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} already exists. Move it, or write somewhere else.")
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from None

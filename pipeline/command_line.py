"""The `fanfold` command: its arguments and its exit codes."""

import argparse
import atexit
import gc
import io
import os
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from fanfold.cluster.address_space import fit_address_limit, limit_remedy
from fanfold.cluster.environment import ONE_THREAD
from fanfold.errors import CampaignError, InputError
from fanfold.pipeline import commands
from fanfold.pipeline.kinds import installed_kinds


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    os.environ.update(ONE_THREAD)  # Before NumPy starts its threads.
    # Hunting for cycles among the libraries' objects takes half a second, mostly at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A batch system ends a job with SIGTERM. A closed terminal sends SIGHUP (Windows: SIGBREAK).
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        stop = getattr(signal, name, None)
        if stop and (name != "SIGHUP" or signal.getsignal(stop) != signal.SIG_IGN):  # As by nohup.
            signal.signal(stop, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Its encoding may lack a name's letters.
            stream.reconfigure(errors="backslashreplace")
    try:
        if options.command not in (commands.status, commands.errors):
            fit_address_limit()
        options.command(options)
    except InputError as error:
        return _stop(2, str(error))
    except CampaignError as error:
        return _stop(1, f"{error}{_way_on(options, 'When that is mended, resume with')}")
    except MemoryError as error:
        return _stop(1, f"Out of memory: {error}.{limit_remedy()}")
    except KeyboardInterrupt:
        return _stop(130, f"Interrupted.{_way_on(options, 'Finished work is kept. Resume with')}")
    except BrokenPipeError:  # As in `fanfold predict … | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _stop(code: int, message: str) -> int:
    print(message, file=sys.stderr)
    return code


def _way_on(options: argparse.Namespace, words: str) -> str:
    if options.command not in (commands.run, commands.resume, commands.redo):
        return ""
    folder = getattr(options, "folder", None)
    if folder and Path(folder, "campaign.json").exists():
        command = ["resume", str(folder)]
    elif options.command is commands.redo:
        return ""
    else:
        command = ["run", str(options.config), *(["--out", options.out] if options.out else [])]
    if options.cluster:
        command += ["--cluster", options.cluster]
    return f"\n{words}: fanfold {shlex.join(command)}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fanfold",
        description="Resumable statistical campaigns for wide biomedical tables.",
        epilog="To start: fanfold example cbda demo && fanfold run demo/study.toml",
    )
    parser.add_argument("--version", action="version", version=f"fanfold {version('fanfold')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    arguments = {
        "config": {"help": "the campaign's TOML file"},
        "folder": {"metavar": "DIR", "help": "the campaign folder"},
        "profile": {"help": "a cluster profile's TOML file"},
        "kind": {"help": ", ".join(sorted(installed_kinds()))},
        "table": {"type": Path, "help": "a CSV, Excel, Parquet, SPSS, Stata or SAS file"},
        "destination": {"metavar": "DIR", "type": Path, "help": "the folder to write into"},
        "stage": {"help": "as `fanfold errors` names it"},
        "job": {"type": int, "help": "the job's number"},
        "--out": {"metavar": "DIR", "help": "the campaign folder (default: CONFIG.campaign)"},
        "--workers": {
            "type": int,
            "metavar": "N",
            "help": "local worker processes (default: one per core; 0: run in this process)",
        },
        "--cluster": {"metavar": "PROFILE", "help": "a cluster profile's TOML file"},
        "--by": {"action": "append", "metavar": "COLUMN", "help": "geostack: sum cells into areas"},
        "--population": {"metavar": "COLUMN", "help": "with --by: the people in each cell"},
        "--above": {
            "action": "append",
            "type": float,
            "metavar": "SHARE",
            "help": "geostack: add the chance that prevalence exceeds this",
        },
        "--draws": {"type": int, "metavar": "N", "help": "geostack: add joint draws as columns"},
        "--equation": {
            "action": "store_const",
            "const": True,
            "help": "use the printed equation in place of the blend",
        },
        "--json": {"action": "store_true", "help": "print JSON"},
        "--dry-run": {"action": "store_true", "help": "print the scripts and submit nothing"},
    }

    def add(command: Callable[[argparse.Namespace], None], *names: str) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(
            command.__name__, help=command.__doc__, description=command.__doc__
        )
        sub.set_defaults(command=command)
        for name in names:
            sub.add_argument(name, **arguments[name])  # type: ignore[arg-type]
        return sub

    add(commands.example, "kind", "destination").epilog = "For follow-up times: cbda-survival."
    add(commands.init, "kind", "table").add_argument(
        "--out", type=Path, metavar="FILE", default=Path("study.toml"), help="default: study.toml"
    )
    add(commands.plan, "config", "--workers")
    add(commands.run, "config", "--out", "--workers", "--cluster")
    add(commands.resume, "folder", "--workers", "--cluster")
    redo = add(commands.redo, "--workers", "--cluster")
    redo.add_argument("source", metavar="DIR", help="the campaign folder, which is left as it is")
    redo.add_argument("--out", dest="folder", metavar="NEW", required=True, help="the new folder")
    redo.add_argument("--config", help="a TOML file with the same [data] (default: as stored)")
    add(commands.submit, "config", "--out", "--cluster", "--dry-run")
    add(commands.check, "profile").add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        default=Path(),
        help="a shared folder (default: this one)",
    )
    add(commands.status, "folder", "--json")
    add(commands.report, "folder")
    add(
        commands.predict,
        "folder",
        "table",
        "--by",
        "--population",
        "--above",
        "--draws",
        "--equation",
    ).add_argument("--out", type=Path, metavar="FILE", help="a CSV file (default: standard output)")
    _evaluation_options(add(commands.evaluate, "folder", "table", "--equation"))
    add(commands.errors, "folder")
    add(commands.rerun, "folder", "stage", "job")
    add(commands.verify, "folder")
    return parser


def _evaluation_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="NEW", required=True, help="the folder for the report and its tables")
    add("--by", action="append", metavar="COLUMN", help="also score each value of this column")
    add(
        "--lacking",
        choices=("blank", "refit"),
        help="treat columns that the table lacks as missing, or fit a model without them",
    )
    add(
        "--shared-ids",
        choices=("same", "different"),
        help="whether an id that training also has is the same subject (default: as values show)",
    )
    add("--threshold", action="append", type=float, metavar="RISK", help="a risk to act at")
    add("--sensitivity", action="append", type=float, metavar="SHARE", help="a target to act at")
    add("--prevalence", type=float, metavar="SHARE", help="restate predictive values for this")

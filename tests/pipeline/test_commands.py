import os
import pty
import subprocess
import sys

import pytest
from command_runner import COMMAND, command


def test_a_run_prints_plain_lines_then_the_answer_and_the_report(toy):
    done = command("run", toy.config(), "--workers", 0)
    assert done.stderr.startswith("5 of 43 jobs\n")
    assert done.stdout.startswith("Draws: the best is")
    assert done.stdout.endswith(f"Report: {toy.out / 'report.html'}\n")
    assert command("status", toy.out).stdout == "finished: 43 of 43 jobs done, 0 failed\n"
    assert "intact" in command("verify", toy.out).stdout
    (toy.out / "results.zarr/draws/zero/c.1").unlink()
    assert "zero/c.1 is missing" in command("verify", toy.out, code=1).stderr


def test_a_terminal_gets_a_bar_with_the_time_left(toy):
    ours, theirs = pty.openpty()
    arguments = [*COMMAND, "run", toy.config(pause=0.04), "--workers", "0"]
    with subprocess.Popen(arguments, stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        shown = b""
        while b" left" not in shown and b"43 of 43" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert "━" in shown.decode(errors="ignore")
    assert b" s left" in shown


def test_plan_runs_and_writes_nothing(toy):
    assert "Jobs:   43\n" in command("plan", toy.config()).stdout
    assert toy.jobs_run() == []
    assert not toy.out.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.toml"], "absent.toml cannot be read"),
        (["status", "."], "is not a campaign folder"),
        (["resume", "absent"], "is not a campaign folder"),
        (["example", "nothing", "."], 'There is no kind "nothing"'),
    ],
)
def test_bad_input_exits_2_with_one_message(tmp_path, arguments, message):
    printed = command(*arguments, code=2, cwd=tmp_path).stderr
    assert message in printed
    assert printed.count("\n") == 1
    assert not any(tmp_path.iterdir())


def test_status_imports_no_heavy_library(toy):
    toy.run()
    script = (
        "import sys; from fanfold.pipeline.command_line import main; main(['status', sys.argv[1]]);"
        "print({'numpy', 'pandas', 'pydantic', 'dask', 'zarr'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, toy.out], text=True)
    assert printed.endswith("set()\n")


def test_a_config_and_a_folder_mistaken_for_each_other_are_told_apart(toy):
    toy.run()
    assert "use `fanfold resume`" in command("run", toy.out, code=2).stderr
    assert str(toy.out) in command("status", toy.out.with_suffix(".toml"), code=2).stderr
    assert str(toy.out / "tables") in command("predict", toy.out, "new.csv", code=2).stderr

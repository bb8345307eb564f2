"""Scoring a finished campaign's model on a cohort whose outcomes are known."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fanfold.durable import read_json, write_durably, write_json
from fanfold.errors import InputError
from fanfold.pipeline.computing.threads import one_thread
from fanfold.pipeline.findings import Findings
from fanfold.pipeline.identity import stored_data_settings
from fanfold.pipeline.prediction import model_and_module
from fanfold.pipeline.reporting.outputs import findings_files, findings_message, strict_json
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.record import package_versions, read_record
from fanfold.pipeline.storage.verify import finished_state
from fanfold.tables.new_cohort import Cohort, read_cohort
from fanfold.tables.settings import Data
from fanfold.tables.store import damaged, open_study
from fanfold.tables.study import Feature, OutcomeColumn, Study

_MARKER = "evaluation.json"


@dataclass(frozen=True)
class Evaluation:
    """What a kind's `evaluate` is given."""

    model: Mapping[str, Any]
    summary: Mapping[str, Any]
    """The campaign's."""
    settings: Mapping[str, Any]
    """The kind's table."""
    data: Data
    _folder: Folder
    _table: Any

    @cached_property
    def study(self) -> Study | None:
        """The training rows. None if the campaign was handed over without its data."""
        if not self._folder.data.exists():
            return None
        if broken := damaged(self._folder.data):
            raise InputError(
                f"{self._folder.data / broken[0]} is missing or altered. Mend it with "
                "`fanfold resume`."
            )
        return open_study(self._folder.data)

    def read(
        self,
        features: Sequence[Feature],
        outcome: OutcomeColumn,
        subgroup: str | None = None,
        may_lack: bool = False,
    ) -> Cohort:
        store = self._folder.data
        return read_cohort(self._table, features, outcome, self.data, store, subgroup, may_lack)


@dataclass(frozen=True)
class Evaluated:
    """What `evaluate` found."""

    summary: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]
    message: str
    """The answer and its cautions, as the command prints them."""
    report: Path | None
    """None unless a folder was named."""

    def __repr__(self) -> str:
        return self.message


def evaluate_campaign(folder: Folder, table: Any, out: Path | None, **options: Any) -> Evaluated:
    """Nothing in the campaign's own folder is written."""
    model, evaluator = model_and_module(folder, "evaluate", options)
    record, data = read_record(folder), stored_data_settings(folder)
    assert data
    if out:
        _check_destination(folder, out)
    finished_state(folder, "summary.json")
    settings = record.settings[record.settings["kind"]]
    source = Evaluation(
        model, read_json(folder.path / "summary.json"), settings, data, folder, table
    )
    with one_thread():
        findings: Findings = evaluator.evaluate(source, **options)
    cautions = list(map(asdict, findings.cautions))
    summary = strict_json({"answer": findings.answer, "cautions": cautions, **findings.summary})
    if out:
        record = replace(record, versions=[package_versions()])
        files = findings_files(findings, findings.tables, findings.sections, summary, record, True)
        given = {
            "campaign": str(folder.path),
            "table": str(table) if isinstance(table, Path) else None,
        }
        _write(out, files, given | {"options": json.loads(json.dumps(options, default=str))})
    return Evaluated(
        summary, findings.tables, findings_message(findings), out and out / "report.html"
    )


def _check_destination(folder: Folder, out: Path) -> None:
    if out.is_relative_to(folder.path) or Folder(out).record.exists():
        raise InputError(
            f"--out {out} is a campaign's folder or lies in one, and evaluate leaves those as they "
            "are. Choose a new folder."
        )
    own = ("summary.json", "report.html", "tables", "figures")
    if (taken := [name for name in own if (out / name).exists()]) and not (out / _MARKER).exists():
        raise InputError(
            f"{out} holds no earlier evaluation, and this one would overwrite its "
            f"{', '.join(taken)}. Choose a new folder with --out."
        )


def _write(out: Path, files: Mapping[str, bytes], given: Mapping[str, Any]) -> None:
    """An earlier evaluation's files must not linger beside these, and a user's own must stay."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        earlier = set((read_json(out / _MARKER) or {}).get("files", ()))
        for path in (*out.glob("tables/*"), *out.glob("figures/*")):
            if path.relative_to(out).as_posix() in earlier:
                path.unlink()
        write_json(out / _MARKER, {**given, "files": list(files)})
        for name, content in files.items():
            write_durably(out / name, content)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None

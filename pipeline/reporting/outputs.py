"""Writing a campaign's findings into its folder."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from fanfold.durable import checksum, read_json, write_durably, write_json
from fanfold.pipeline.computing.processors import mixed_processors
from fanfold.pipeline.computing.stored_run import ReadingRun
from fanfold.pipeline.findings import Findings, Listing, Plan, Plot, Section
from fanfold.pipeline.redo import methods_changed
from fanfold.pipeline.reporting.data_section import column_table, describe
from fanfold.pipeline.reporting.figures import svg
from fanfold.pipeline.reporting.report import report_page
from fanfold.pipeline.reporting.terminal import caution_lines, printable, table_text
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import ledgers
from fanfold.pipeline.storage.model import model_files
from fanfold.pipeline.storage.record import Record, read_record
from fanfold.pipeline.storage.state import CampaignState, write_state
from fanfold.pipeline.storage.verify import altered_files
from fanfold.tables.spreadsheet import csv_text
from fanfold.tables.study import Caution, Study


def write_findings(findings: Findings, study: Study | None, plan: Plan, run: ReadingRun) -> None:
    """Of a campaign that had finished, only files that are missing or altered are written."""
    folder = run.folder
    if run.finished and not altered_files(folder, run.finished):
        return
    raised = [*(study.cautions if study else ()), *plan.cautions, *findings.cautions]
    markers = [marker for blocks in run.committed.values() for marker in blocks.markers.values()]
    if mixed := mixed_processors(markers):
        raised.append(Caution(mixed, ()))
    findings = replace(findings, cautions=list({each.text: each for each in raised}.values()))
    tables = {**({"columns": column_table(study)} if study else {}), **findings.tables}
    sections = [*findings.sections, *([describe(study)] if study else []), _jobs_section(run)]
    files = findings_files(findings, tables, sections, _summary(findings, run), read_record(folder))
    if run.finished:
        _restore(folder, run.finished, files, findings)
        return
    write_state(folder, CampaignState("running"))
    _replace_files(folder, files)
    # Stages that only earlier values of the amendable settings called for.
    for ledger in ledgers(folder):
        if ledger.stage not in run.committed:
            ledger.discard()
    finished = CampaignState(
        "finished",
        message=findings_message(findings),
        stages=list(run.committed),
        stage_versions=run.versions(),
        files={name: checksum(folder.path / name) for name in files},
        text_columns={name: _text_columns(table) for name, table in tables.items()},
    )
    write_state(folder, finished)


def findings_files(
    findings: Findings,
    tables: Mapping[str, pd.DataFrame],
    sections: Sequence[Section],
    summary: Any,
    record: Record,
    is_evaluation: bool = False,
) -> dict[str, bytes]:
    plots = [part for section in sections for part in section.parts if isinstance(part, Plot)]
    figures = {plot.name: svg(plot) for plot in plots}
    return {
        **{f"tables/{name}.csv": csv_text(table).encode() for name, table in tables.items()},
        **{f"figures/{name}.svg": content for name, content in figures.items()},
        **(model_files(findings.model) if findings.model else {}),
        "summary.json": json.dumps(summary, indent=1).encode(),
        "report.html": report_page(findings, sections, figures, record, is_evaluation).encode(),
    }


def findings_message(findings: Findings) -> str:
    preview = [] if findings.preview is None else [table_text(findings.preview)]
    return "\n\n".join([printable(findings.answer), *caution_lines(findings.cautions), *preview])


def _restore(
    folder: Folder, state: CampaignState, files: Mapping[str, bytes], findings: Findings
) -> None:
    """The numbers must come out as they were recorded. Figures and the page may look different."""
    lost = altered_files(folder, state)
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    numbers = {name for name in lost if not name.endswith((".svg", ".html"))}
    numbers |= {"model.json", "model.npz", *(f"tables/{name}.csv" for name in findings.tables)}
    if any(sums.get(name) != state.files.get(name) for name in numbers) or set(lost) - set(files):
        raise methods_changed(
            folder, cause=f"lacks {lost[0]}, and it would come out differently now"
        )
    for name in lost:
        write_durably(folder.path / name, files[name])
    write_state(folder, replace(state, files=state.files | {name: sums[name] for name in lost}))


def _replace_files(folder: Folder, files: Mapping[str, bytes]) -> None:
    """Earlier findings must not linger beside these, and a user's own files must stay."""
    written = folder.ledger / "findings.json"
    earlier = set(read_json(written) or ()) - files.keys()
    for path in (*folder.path.glob("tables/*"), *folder.path.glob("figures/*")):
        if path.relative_to(folder.path).as_posix() in earlier:
            path.unlink()
    write_json(written, list(files))
    for name, content in files.items():
        write_durably(folder.path / name, content)


def _jobs_section(run: ReadingRun) -> Section:
    total, failed = _job_counts(run)
    if not failed:
        return Section("Jobs", [f"All {total:,} jobs succeeded."])
    failures = pd.DataFrame(
        (stage, traceback.strip().splitlines()[-1][:300])
        for stage, blocks in run.committed.items()
        for _, traceback in sorted(blocks.failures.items())
    )
    causes = failures.set_axis(["stage", "error"], axis=1).value_counts().rename("jobs")
    text = (
        f"{failed:,} of {total:,} jobs failed, and the results leave them out. "
        "`fanfold errors` prints their tracebacks."
    )
    return Section(
        "Jobs", [text, Listing("The commonest failures.", causes.head(10).reset_index())]
    )


def _job_counts(run: ReadingRun) -> tuple[int, int]:
    stages = run.committed.values()
    return sum(s.stored.layout.jobs for s in stages), sum(len(s.failures) for s in stages)


def _summary(findings: Findings, run: ReadingRun) -> Any:
    total, failed = _job_counts(run)
    return strict_json(
        {
            "answer": findings.answer,
            "cautions": list(map(asdict, findings.cautions)),
            **findings.summary,
            "jobs_run": total,
            "jobs_failed": failed,
        }
    )


def strict_json(value: Any) -> Any:
    """As strict JSON, which has no NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): strict_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _text_columns(table: pd.DataFrame) -> list[int]:
    kinds = [pd.api.types.infer_dtype(column) for _, column in table.items()]
    return [position for position, kind in enumerate(kinds) if kind in ("string", "categorical")]

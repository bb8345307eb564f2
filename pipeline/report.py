"""The report: one page that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files

import pandas as pd
from jinja2 import Environment, StrictUndefined

from fanfold.pipeline.findings import Findings, Listing, Plot, Section
from fanfold.pipeline.record import Record
from fanfold.pipeline.terminal import column_texts, holds_numbers

_LONGEST_UNBROKEN = 28


def report_page(
    findings: Findings, sections: Sequence[Section], figures: Mapping[str, bytes], record: Record
) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["columns"] = _columns
    environment.tests["plot"] = lambda part: isinstance(part, Plot)
    environment.tests["listing"] = lambda part: isinstance(part, Listing)
    template = files("fanfold.pipeline").joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        findings=findings,
        sections=sections,
        figures={name: b64encode(content).decode() for name, content in figures.items()},
        record=record,
    )


def _columns(rows: pd.DataFrame) -> list[tuple[object, str, list[str]]]:
    """Each column's heading, CSS class and cells. Only prose may break across lines."""
    columns: list[tuple[object, str, list[str]]] = []
    for name, column in rows.items():
        cells = column_texts(column)
        style = "prose" if any(len(cell) > _LONGEST_UNBROKEN for cell in cells) else "label"
        columns.append((name, "number" if holds_numbers(column) else style, cells))
    return columns

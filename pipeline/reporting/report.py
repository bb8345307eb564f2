"""The report: one page that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files

import pandas as pd
from jinja2 import Environment, StrictUndefined

from fanfold.pipeline.findings import Findings, Listing, Plot, Section
from fanfold.pipeline.reporting.figures import NARROW_INCHES, narrow_svg, readable_width
from fanfold.pipeline.reporting.terminal import column_texts, holds_numbers
from fanfold.pipeline.storage.record import Record

_LONGEST_UNBROKEN = 28
_PHONE_PIXELS = 375


def report_page(
    findings: Findings,
    sections: Sequence[Section],
    figures: Mapping[str, bytes],
    record: Record,
    is_evaluation: bool = False,
) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["columns"] = _columns
    environment.tests["plot"] = lambda part: isinstance(part, Plot)
    environment.tests["listing"] = lambda part: isinstance(part, Listing)
    template = (
        files("fanfold.pipeline.reporting").joinpath("report.html").read_text(encoding="utf-8")
    )
    plots = [part for section in sections for part in section.parts if isinstance(part, Plot)]
    return environment.from_string(template).render(
        findings=findings,
        sections=sections,
        images={plot.name: _images(plot, figures[plot.name]) for plot in plots},
        record=record,
        is_evaluation=is_evaluation,
    )


def _images(plot: Plot, wide: bytes) -> dict[str, object]:
    """A figure that cannot be made narrow scrolls on a phone: shrinking would hide its text."""
    width = readable_width(wide)
    would_help = width * NARROW_INCHES / plot.inches[0] <= _PHONE_PIXELS < width
    narrow = narrow_svg(plot) if would_help else None
    width = readable_width(narrow or wide)
    return {
        "wide": b64encode(wide).decode(),
        "narrow": narrow and b64encode(narrow).decode(),
        "phone_width": width,
        "scrolls": width > _PHONE_PIXELS,
    }


def _columns(rows: pd.DataFrame) -> list[tuple[object, str, list[str]]]:
    """Each column's heading, CSS class and cells. Only prose may break across lines."""
    columns: list[tuple[object, str, list[str]]] = []
    for name, column in rows.items():
        cells = column_texts(column)
        style = "prose" if any(len(cell) > _LONGEST_UNBROKEN for cell in cells) else "label"
        columns.append((name, "number" if holds_numbers(column) else style, cells))
    return columns

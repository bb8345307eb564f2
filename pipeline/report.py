"""The report: one page that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from fanfold.pipeline.findings import Findings, Listing, Plot, Section
from fanfold.pipeline.record import Record
from fanfold.pipeline.terminal import cell_text


def report_page(
    findings: Findings, sections: Sequence[Section], figures: Mapping[str, bytes], record: Record
) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["cell"] = cell_text
    environment.tests["plot"] = lambda part: isinstance(part, Plot)
    environment.tests["listing"] = lambda part: isinstance(part, Listing)
    environment.tests["numbers"] = lambda kind: is_numeric_dtype(kind) and not is_bool_dtype(kind)
    template = files("fanfold.pipeline").joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        findings=findings,
        sections=sections,
        figures={name: b64encode(content).decode() for name, content in figures.items()},
        record=record,
    )

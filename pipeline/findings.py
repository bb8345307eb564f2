"""What a kind hands to the engine: a plan before it runs, and findings after."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from fanfold.pipeline.settings import KindSettings
    from fanfold.tables.study import Caution


@dataclass(frozen=True)
class Plan:
    """A forecast of the whole campaign, made without running it."""

    settings: KindSettings
    """With every default that depends on the data filled in."""
    jobs: int
    seconds: float
    """CPU time of all jobs, on the scale of `Stage.seconds`."""
    disk: int
    """Bytes of results."""
    memory: int
    """Bytes that the largest job needs, beyond the interpreter and its libraries."""
    reduce_seconds: float = 1.0
    """Time spent outside jobs, drawing the report included."""
    cautions: Sequence[Caution] = ()
    """Shown by `plan`, and again with the findings."""


@dataclass(frozen=True)
class Plot:
    """A figure, saved as `figures/NAME.svg`. Pass `rasterized=True` to dense layers."""

    name: str
    caption: str
    draw: Callable[[Figure], object]
    inches: tuple[float, float] = (7.0, 3.6)


@dataclass(frozen=True)
class Listing:
    """A table shown in the report. Floats get three significant digits."""

    caption: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Section:
    """Part of the report. A string is a paragraph of plain text."""

    title: str
    parts: Sequence[str | Plot | Listing]


@dataclass(frozen=True)
class Findings:
    answer: str
    """The result in a sentence or two that a clinician can read."""
    sections: Sequence[Section]
    """The first opens with the figure that shows the answer. The engine adds data and failures."""
    methods: str
    """A paragraph that can go into a manuscript."""
    tables: Mapping[str, pd.DataFrame]
    """Each is saved as `tables/NAME.csv`, without its index."""
    summary: Mapping[str, Any]
    """Saved as `summary.json`."""
    preview: pd.DataFrame | None = None
    """A few rows for the terminal."""
    model: Mapping[str, Any] = field(default_factory=dict)
    """What `predict` needs: nested dicts and lists of JSON values and numeric arrays."""
    cautions: Sequence[Caution] = ()
    """Those that only the results can raise. The engine adds the study's and the plan's."""


@dataclass(frozen=True)
class Example:
    """A campaign that is ready to run: the text of `study.toml`, and tables by file name."""

    config: str
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)

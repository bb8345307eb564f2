"""Drawing a kind's plots, all in one style: as they were designed, and again for a phone."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter

from fanfold.pipeline.findings import Plot
from fanfold.pipeline.reporting.terminal import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#7F7F7F")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A `$` in a column's name stays text.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fanfold",
    "font.size": 10.5,
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=_COLOURS),
    "legend.frameon": False,
    "savefig.dpi": 150,
}
NARROW_INCHES = 4.1
_NARROWEST_PANEL_INCHES = 1.2
_SMALLEST_PIXELS = 11


def svg(plot: Plot) -> bytes:
    with _drawn(plot) as figure:
        _lay_out(figure)
        return _saved(figure)


def narrow_svg(plot: Plot) -> bytes | None:
    """With panels that stood side by side one above the other. None if it would not fit."""
    with _drawn(plot) as figure:
        panels = [axes for axes in figure.axes if axes.get_subplotspec()]
        grids = {axes.get_gridspec() for axes in panels}
        if len(grids) != 1 or not (grid := grids.pop()):
            return None
        height = plot.inches[1]
        if grid.ncols > 1:
            if len(panels) > 4 or not all(axes.axison or axes.has_data() for axes in panels):
                return None
            stacked = figure.add_gridspec(len(panels), 1)
            for row, axes in enumerate(panels):
                axes.set_subplotspec(stacked[row])
                # No neighbour shows a shared axis now.
                if axes.get_shared_x_axes().get_siblings(axes) != [axes]:
                    axes.tick_params(labelbottom=True)
                if axes.get_shared_y_axes().get_siblings(axes) != [axes]:
                    axes.tick_params(labelleft=True)
            height *= 0.9 * len(panels) / grid.nrows
        figure.set_size_inches(NARROW_INCHES, height)
        _lay_out(figure)
        return _saved(figure) if _fits(figure, panels) else None


def readable_width(content: bytes) -> int:
    """The least width, in a browser's pixels, at which all of an SVG file's text can be read."""
    [points] = re.findall(rb'<svg [^>]*width="([\d.]+)pt"', content)
    sizes = map(float, re.findall(rb"font(?:-size)?: (?:\w+ )*([\d.]+)px", content))
    return round(float(points) * _SMALLEST_PIXELS / min(sizes, default=_STYLE["font.size"]))


@contextmanager
def _drawn(plot: Plot) -> Iterator[Figure]:
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        warnings.filterwarnings("ignore", message="constrained_layout not applied")
        figure = Figure(figsize=plot.inches, layout=ConstrainedLayoutEngine())
        plot.draw(figure)
        _plain_logarithms(figure)
        FigureCanvasSVG(figure)
        yield figure


def _lay_out(figure: Figure) -> None:
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # Or savefig would draw everything twice.


def _saved(figure: Figure) -> bytes:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return printable(text.getvalue()).encode()


def _fits(figure: Figure, panels: list[Axes]) -> bool:
    """Whether no text is cut off, no panel is squeezed and no labels run into each other."""
    labels = [*figure.legends, *figure.texts]
    for axes in panels:
        labels += filter(None, [axes.title, axes.xaxis.label, axes.get_legend(), *axes.texts])
        shown = [label for label in axes.get_xticklabels() if label.get_rotation() == 0]
        if axes.get_position().width * NARROW_INCHES < _NARROWEST_PANEL_INCHES:
            return False
        for row in (shown, axes.texts):
            boxes = [label.get_window_extent() for label in row if label.get_text()]
            if any(left.overlaps(right) for left, right in pairwise(boxes)):
                return False
    extents = [label.get_window_extent() for label in labels]
    return all(box.x0 >= -1 and box.x1 <= figure.bbox.width + 1 for box in extents if box.width)


def _plain_logarithms(figure: Figure) -> None:
    """Matplotlib labels a log axis in math text, which is switched off."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                axis.set_minor_formatter(NullFormatter())

"""Drawing a kind's plots, all in one style."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter

from fanfold.pipeline.findings import Plot
from fanfold.pipeline.terminal import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#7F7F7F")

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A `$` in a column's name stays text.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fanfold",
    "font.size": 10.5,  # A phone shows a figure at little over half its size.
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=_COLOURS),
    "legend.frameon": False,
    "savefig.dpi": 150,
}


def svg(plot: Plot) -> bytes:
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        layout = ConstrainedLayoutEngine()
        figure = Figure(figsize=plot.inches, layout=layout)
        plot.draw(figure)
        _plain_logarithms(figure)
        # With a layout engine still set, savefig would draw everything twice.
        FigureCanvasSVG(figure)
        layout.execute(figure)
        figure.set_layout_engine(None)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None})
    return printable(text.getvalue()).encode()


def _plain_logarithms(figure: Figure) -> None:
    """Matplotlib labels a log axis in math text, which is switched off."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                axis.set_minor_formatter(NullFormatter())

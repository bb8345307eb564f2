"""The paper's maps of gain and loss over the two AUROCs.

A set of maps is tiled into one image, which draws far quicker than twenty axes would.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fanfold.jobs.dirac.tallies import CELLS, GainMap
from fanfold.methods.common.arrays import Floats
from fanfold.methods.score_fusion.fusion_boundary import BEST_AUROCS, BIN_EDGES, BINS, Boundaries

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

LARGEST_CHANGE = 0.05
ACROSS, DOWN = CELLS + 4, CELLS + 13
"""From one tile to the next, in cells."""
BIN_LABELS = [
    f"{BIN_EDGES[bin]:g} to {BIN_EDGES[bin + 1]:g}".replace("-", "−") for bin in range(BINS)
]
HISTOGRAMS = "The top row shows how the correlations are spread within each bin."
HOW_TO_READ = (
    "Each square sets one score's AUROC against the other's, from 0.5 at the bottom left to 1."
)


def uncorrelated(gain_map: GainMap) -> Floats:
    """The totals of the fusions whose correlation is within 0.1 of zero."""
    return gain_map.totals[:, BINS // 2 - 1 : BINS // 2 + 1].sum(axis=1)


def draw_by_correlation(
    figure: "Figure", maps: Mapping[str, GainMap], boundaries: Boundaries | None = None
) -> None:
    """A column for each map: the correlations in each bin, whether fusion gained, and how much."""
    histograms, *grid = figure.subplots(3, len(maps), squeeze=False)
    for axes, (title, gain_map) in zip(histograms, maps.items(), strict=True):
        _draw_histograms(axes, gain_map.correlations)
        axes.set_title(title)
    for row, continuous in zip(grid, (False, True), strict=True):
        for axes, gain_map in zip(row, maps.values(), strict=True):
            image = _draw_tiles(axes, gain_map.totals, BIN_LABELS, 5, continuous, font=5.5)
            if boundaries:
                _draw_boundaries(axes, boundaries)
        _add_key(figure, image, row, continuous)


def draw_boundary_map(figure: "Figure", gain_map: GainMap, boundaries: Boundaries) -> None:
    axes = figure.subplots()
    _add_key(figure, _draw_tiles(axes, gain_map.totals, BIN_LABELS, 5, False), [axes], False)
    _draw_boundaries(axes, boundaries)


def draw_uncorrelated(figure: "Figure", maps: Mapping[str, GainMap]) -> None:
    totals = np.stack([uncorrelated(gain_map) for gain_map in maps.values()], axis=1)
    for axes, continuous in zip(figure.subplots(1, 2), (False, True), strict=True):
        image = _draw_tiles(axes, totals, list(maps), len(maps), continuous)
        _add_key(figure, image, [axes], continuous)


def draw_by_size(figure: "Figure", maps: Mapping[str, GainMap], columns: int) -> None:
    totals = np.stack([uncorrelated(gain_map) for gain_map in maps.values()], axis=1)
    axes = figure.subplots()
    _add_key(figure, _draw_tiles(axes, totals, list(maps), columns, False, 6.5), [axes], False)


def _draw_tiles(
    axes: "Axes",
    totals: Floats,
    labels: Sequence[str],
    columns: int,
    continuous: bool,
    font: float = 8,
) -> "AxesImage":
    counts, gains, changes = _without_specks(totals + totals.swapaxes(-1, -2))
    means = (changes if continuous else gains) / np.where(counts > 0, counts, np.nan)
    rows = -(-len(labels) // columns)
    picture = np.full((rows * DOWN, columns * ACROSS), np.nan)
    frames = []
    for number, label in enumerate(labels):
        left, top = _corner(number, columns)
        picture[top : top + CELLS, left : left + CELLS] = means[number, ::-1]
        axes.text(left + CELLS / 2, top - 1, label, ha="center", va="bottom", fontsize=font)
        frames.append(CELLS * np.array([0, 1, 1 + 1j, 1j, 0, np.nan]) + complex(left, top))
    low, high = (-LARGEST_CHANGE, LARGEST_CHANGE) if continuous else (0, 1)
    extent = (0, picture.shape[1], picture.shape[0], 0)
    image = axes.imshow(picture, "coolwarm_r", vmin=low, vmax=high, extent=extent)
    image.set_interpolation("none")
    outline = np.concatenate(frames)
    axes.plot(outline.real, outline.imag, color="0.6", linewidth=0.4)
    axes.set_axis_off()
    return image


def _draw_histograms(axes: "Axes", counts: Floats) -> None:
    """In the same tiles as the maps, all on one scale."""
    _draw_tiles(axes, np.zeros((3, BINS, CELLS, CELLS)), BIN_LABELS, 5, False, font=5.5)
    edges = np.linspace(0, CELLS, counts.shape[1] + 1)
    for number, heights in enumerate(0.95 * CELLS * counts / max(counts.max(), 1)):
        left, top = _corner(number, 5)
        floor = top + CELLS
        axes.stairs(floor - heights, left + edges, baseline=floor, fill=True, color="0.55")


def _without_specks(totals: Floats) -> Floats:
    """An empty cell shows the fusions of the eight around it."""
    padded = np.pad(totals, [(0, 0), (0, 0), (1, 1), (1, 1)])
    around = sum(padded[..., i : i + CELLS, j : j + CELLS] for i in range(3) for j in range(3))
    return np.where(totals[0] > 0, totals, around)


def _corner(number: int, columns: int) -> tuple[int, int]:
    row, column = divmod(number, columns)
    return column * ACROSS + 2, row * DOWN + DOWN - CELLS - 1


def _draw_boundaries(axes: "Axes", boundaries: Boundaries) -> None:
    x, y = [], []
    for number, curve in enumerate(boundaries.curves):
        left, top = _corner(number, 5)
        shown = np.where((curve > 0.5) & (curve <= BEST_AUROCS) & (curve < 1), curve, np.nan)
        best, weaker = (
            np.append(2 * CELLS * (side - 0.5), np.nan) for side in (BEST_AUROCS, shown)
        )
        x += [left + best, left + weaker]
        y += [top + CELLS - weaker, top + CELLS - best]
    axes.plot(np.concatenate(x), np.concatenate(y), color="black", linewidth=0.8)


def _add_key(
    figure: "Figure", image: "AxesImage", axes: Sequence["Axes"], continuous: bool
) -> None:
    label = "Change of AUROC" if continuous else "Share that gained"
    extend = "both" if continuous else "neither"
    key = figure.colorbar(image, ax=list(axes), shrink=0.6, extend=extend)
    key.set_label(label, fontsize="small")
    key.ax.tick_params(labelsize="small")

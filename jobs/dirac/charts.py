"""The report's figures other than the maps."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fanfold.jobs.dirac.fits import harmonic_size
from fanfold.jobs.dirac.tallies import Scorecard
from fanfold.phrases import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FAMILY_NAMES = {"gaussian": "Gaussian", "emg": "EMG"}
MOST_DOTS = 3000
LONGEST_LABEL = 40


def draw_band(figure: "Figure", accuracy: pd.DataFrame, band: pd.DataFrame) -> None:
    axes = figure.subplots()
    for number, law in enumerate(band.to_dict("records")):
        part = accuracy[
            (accuracy["family"] == law["family"]) & (accuracy["fusion"] == law["fusion"])
        ]
        sizes = np.sort(harmonic_size(part))
        label = f"{FAMILY_NAMES[law['family']]}, {law['fusion']} fusion"
        axes.plot(harmonic_size(part), part["band_width"], "o", color=f"C{number}", label=label)
        axes.plot(sizes, law["coefficient"] * sizes ** law["exponent"], color=f"C{number}")
    axes.set(xscale="log", xlabel="Cases per class", ylabel="Width, in the weaker AUROC")
    ticks = np.unique(harmonic_size(accuracy).round().astype(int))
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    axes.legend()


def draw_calibration(axes: "Axes", scorecards: Mapping[str, Scorecard]) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for fusion, scorecard in scorecards.items():
        table = scorecard.calibration()
        axes.plot(table["predicted"], table["gained"], "o-", markersize=4, label=f"{fusion} fusion")
    axes.set(xlabel="Predicted chance of a gain", ylabel="Share that gained")
    axes.legend()


def draw_predictions(
    figure: "Figure", pairs: pd.DataFrame, scorecards: Mapping[str, Scorecard]
) -> None:
    left, right = figure.subplots(1, 2)
    shown = pairs.iloc[:: 1 + len(pairs) // MOST_DOTS]
    predicted = shown["predicted_auroc"] - shown[["auroc_a", "auroc_b"]].max(axis=1)
    left.axline((0, 0), slope=1, color="0.7", linewidth=1)
    left.plot(predicted, shown["rank_gain"], ".", markersize=3, alpha=0.6, rasterized=True)
    left.set(xlabel="Predicted change of AUROC", ylabel="Actual change, by rank fusion")
    left.locator_params(nbins=4)
    draw_calibration(right, scorecards)


def draw_gains(figure: "Figure", advice: pd.DataFrame, labels: Sequence[str]) -> None:
    axes = figure.subplots()
    axes.axvline(0, color="0.7", linewidth=1)
    for helps, colour, label in ((True, "C0", "helps"), (False, "0.45", "not shown to help")):
        places = np.flatnonzero(advice["helps"] == helps)
        part = advice.iloc[places]
        if len(part):
            axes.hlines(places, part["gain_low"], part["gain_high"], color=colour)
            axes.plot(part["gain"], places, "o", color=colour, label=label)
    short = [shortened(label, LONGEST_LABEL) for label in labels]
    axes.set_yticks(range(len(short)), short, fontsize="small")
    axes.locator_params(axis="x", nbins=6)
    axes.set(
        xlabel="Held-out AUROC gained over\nthe best single score", ylim=(len(short) - 0.5, -0.5)
    )
    figure.legend(loc="outside upper right", ncols=2)


def draw_partner(figure: "Figure", partners: pd.DataFrame) -> None:
    axes = figure.subplots()
    axes.axhline(partners["auroc"].iloc[0], color="0.6", linestyle="--", label="the score itself")
    axes.plot(partners["correlation"], partners["nine_in_ten"], label="9 in 10 chance of a gain")
    axes.plot(partners["correlation"], partners["even_chance"], label="even chance")
    axes.set(xlabel="Within-class correlation with the partner", ylabel="AUROC that it needs")
    axes.legend()

"""The report's figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from fanfold.jobs.geostack.stack import MOMENTS, PrevalenceStack, prevalences
from fanfold.jobs.geostack.surveys import Surveys
from fanfold.jobs.geostack.validation import SCHEMES
from fanfold.methods.common.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CELLS_A_SIDE = 110
NEIGHBOURS = 6


def map_height(surveys: Surveys) -> float:
    """In inches, for two maps side by side with their keys."""
    points = _drawn_coordinates(surveys)
    east, north = np.ptp(points, axis=0) + 2 * _margin(points)
    return 1.3 + 2.8 * float(np.clip(_aspect(surveys, points) * north / east, 0.3, 1.6))


def draw_maps(surveys: Surveys, stack: PrevalenceStack, labels: list[str], figure: Figure) -> None:
    points = _drawn_coordinates(surveys)
    margin = _margin(points)
    ends = zip(points.min(axis=0) - margin, points.max(axis=0) + margin, strict=True)
    east, north = np.meshgrid(*(np.linspace(*each, CELLS_A_SIDE) for each in ends))
    cells = _predicted(surveys, stack, np.column_stack([east.ravel(), north.ravel()]))
    layers = [
        ("Prevalence (%)", cells["prevalence"], "viridis"),
        ("Width of the 95% interval", cells["high"] - cells["low"], "magma"),
    ]
    aspect = _aspect(surveys, points)
    for position, (title, layer, colours) in enumerate(layers):
        axes = figure.add_subplot(1, 2, position + 1)
        shades = 100 * layer.reshape(east.shape)
        mesh = axes.pcolormesh(east, north, shades, cmap=colours, vmin=0, rasterized=True)
        size = min(12, 3000 / len(points))
        dots = axes.scatter(points[:, 0], points[:, 1], size, "white", rasterized=True)
        if position == 0:
            dots.set(
                facecolor=mesh.to_rgba(100 * surveys.observed), edgecolor="white", linewidth=0.3
            )
        else:
            dots.set(sizes=[size / 4], linewidth=0)
        axes.set(xlabel=labels[0], ylabel=labels[1], aspect=aspect)
        figure.colorbar(mesh, label=title, location="top", shrink=0.9)


def draw_validation(surveys: Surveys, log_odds: Floats, figure: Figure) -> None:
    panels = figure.subplots(1, len(SCHEMES), sharex=True, sharey=True)
    for axes, scheme, held_out in zip(panels, SCHEMES, log_odds, strict=True):
        predicted = 100 * prevalences(held_out)["prevalence"]
        axes.scatter(predicted, 100 * surveys.observed, s=10, alpha=0.6, rasterized=True)
        axes.axline((0, 0), slope=1, color="black", linewidth=0.8)
        axes.set(title=f"{scheme.capitalize()} folds", xlabel="Predicted when held out (%)")
    panels[0].set_ylabel("Observed prevalence (%)")


def _margin(points: Floats) -> float:
    return 0.04 * np.ptp(points, axis=0).max()


def _aspect(surveys: Surveys, points: Floats) -> float:
    middle = (points[:, 1].min() + points[:, 1].max()) / 2
    return 1 / np.cos(np.radians(middle)) if surveys.geometry.degrees else 1


def _drawn_coordinates(surveys: Surveys) -> Floats:
    """Surveys on both sides of the date line are drawn side by side."""
    points = surveys.values[:, :2].copy()
    if surveys.geometry.degrees and np.ptp(points[:, 0] % 360) < np.ptp(points[:, 0]) - 1:
        points[:, 0] %= 360
    return points


def _predicted(surveys: Surveys, stack: PrevalenceStack, coordinates: Floats) -> dict[str, Floats]:
    """At the last time surveyed, with covariates taken from the nearest surveys."""
    geometry = surveys.geometry
    values = np.zeros((len(coordinates), surveys.values.shape[1]))
    values[:, :2] = coordinates
    places = geometry.places(surveys.values)
    apart, nearest = KDTree(places[:, :-1]).query(geometry.places(values)[:, :-1], NEIGHBOURS)
    known = surveys.values[:, 2:]
    known = np.where(np.isnan(known), np.nanmedian(known, axis=0), known)
    closeness = 1 / (apart**2 + 1e-12)
    values[:, 2:] = np.einsum("cn,cnv->cv", closeness / closeness.sum(1)[:, None], known[nearest])
    if geometry.timed:
        values[:, 2] = surveys.values[:, 2].max()
    near = apart[:, 0] < surveys.reach
    log_odds = np.full((len(MOMENTS), len(values)), np.nan)
    log_odds[:, near] = stack.log_odds(values[near])
    return prevalences(log_odds)

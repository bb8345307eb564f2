"""The reduce of the simulation: fit to a stage's first fusions, and score on all the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.dirac.simulation import BATCH, Scenario
from fanfold.jobs.dirac.sizes import nearest_size
from fanfold.jobs.dirac.tallies import DIVERSITY, Fusions, GainMap, Scorecard
from fanfold.methods.score_fusion.fusion_boundary import (
    BEST_AUROCS,
    BIN_EDGES,
    Boundaries,
    fit_boundaries,
)
from fanfold.methods.score_fusion.fusion_fitting import fit_fusion_model
from fanfold.methods.score_fusion.fusion_model import FusionModel
from fanfold.methods.score_fusion.pair_fusion import MEASURES
from fanfold.pipeline.stage import Arrays, Results

TRAINING_SHARE = 0.75
MOST_TRAINING = 200_000
"""More would hardly change either fit, and would only take memory."""
PIECE = 50_000
BAND_PLACES = np.meshgrid(np.linspace(0.7, 0.9, 5), np.linspace(0, 0.5, 6))
"""Best AUROCs and correlations at which the boundary lies well inside the plot at every size."""


@dataclass(frozen=True)
class SimulationFit:
    design: Scenario
    fusion: str
    boundaries: Boundaries
    model: FusionModel
    gain_map: GainMap
    """Of all the fusions."""
    scorecard: Scorecard
    """Of the fusions that neither fit has seen."""

    @property
    def labels(self) -> dict[str, Any]:
        return {"family": self.design.family, **self.design.size._asdict(), "fusion": self.fusion}

    @cached_property
    def band_width(self) -> float:
        """The mean rise in the weaker AUROC that takes the chance of a gain from 10% to 90%."""
        best, correlation = BAND_PLACES
        low, high = (
            np.fmin(self.model.partner_auroc(best, correlation, probability), best)
            for probability in (0.1, 0.9)
        )
        return float(np.mean(high - low))


def training_count(jobs: int) -> int:
    return min(round(TRAINING_SHARE * jobs * BATCH), MOST_TRAINING)


def fit_stage(design: Scenario, results: Results, jobs: int) -> list[SimulationFit]:
    pieces = _pieces(results, chain([training_count(jobs)], repeat(PIECE)))
    training = next(pieces)
    fits = [_fit(design, fusion, Fusions.of(training, fusion)) for fusion in DIVERSITY]
    for piece in pieces:
        for fit in fits:
            fusions = Fusions.of(piece, fit.fusion)
            fit.gain_map.add(fusions)
            known = fusions[:3]
            fit.scorecard.add(fusions, fit.model.predict(*known), fit.boundaries.calls_gain(*known))
    return fits


def _fit(design: Scenario, fusion: str, fusions: Fusions) -> SimulationFit:
    gain_map = GainMap()
    gain_map.add(fusions)
    model = fit_fusion_model(*fusions)
    return SimulationFit(design, fusion, fit_boundaries(*fusions), model, gain_map, Scorecard())


def _pieces(results: Results, lengths: Iterator[int]) -> Iterator[Arrays]:
    """The fusions in runs of set lengths, so that no sum depends on the store's blocks."""
    waiting, length = np.empty((len(MEASURES), 0), np.float32), next(lengths)
    for block in results.blocks():
        waiting = np.hstack([waiting, [block[name].ravel() for name in MEASURES]])
        while waiting.shape[1] >= length:
            yield dict(zip(MEASURES, waiting[:, :length], strict=True))
            waiting, length = waiting[:, length:], next(lengths)
    if waiting.size:
        yield dict(zip(MEASURES, waiting, strict=True))


def predicting_fits(fits: Sequence[SimulationFit], fusion: str) -> list[SimulationFit]:
    """The first family's, one for each size."""
    family = fits[0].design.family
    return [fit for fit in fits if fit.design.family == family and fit.fusion == fusion]


def nearest_fit(fits: Sequence[SimulationFit], controls: float, cases: float) -> SimulationFit:
    return fits[int(nearest_size([fit.design.size for fit in fits], controls, cases))]


def boundary_table(fits: Sequence[SimulationFit]) -> pd.DataFrame:
    bins = np.arange(len(BIN_EDGES) - 1).repeat(len(BEST_AUROCS))
    best = np.resize(BEST_AUROCS, len(bins))
    low, high = BIN_EDGES[bins], BIN_EDGES[bins + 1]
    return pd.concat(
        pd.DataFrame(
            {
                **fit.labels,
                "correlation_low": low,
                "correlation_high": high,
                "auroc_best": best,
                "partner_lowess": fit.boundaries.curves.ravel().round(4),
                "partner_model": fit.model.partner_auroc(best, (low + high) / 2, 0.5).round(4),
            }
        )
        for fit in fits
    ).reset_index(drop=True)


def accuracy_table(fits: Sequence[SimulationFit]) -> pd.DataFrame:
    return pd.DataFrame(
        {**fit.labels, **fit.scorecard.figures(), "band_width": fit.band_width} for fit in fits
    )


def calibration_table(fits: Sequence[SimulationFit]) -> pd.DataFrame:
    parts = [fit.scorecard.calibration().assign(**fit.labels) for fit in fits]
    table = pd.concat(parts, ignore_index=True)
    return table[[*fits[0].labels, "fusions", "predicted", "gained"]]


def harmonic_size(accuracy: pd.DataFrame) -> pd.Series:
    """The size of two equal classes that would measure an AUROC about as precisely."""
    return 2 / (1 / accuracy["controls"] + 1 / accuracy["cases"])


def band_table(accuracy: pd.DataFrame) -> pd.DataFrame:
    """Width = coefficient × N ^ exponent, for each family and fusion with two sizes or more."""
    rows = []
    for (family, fusion), part in accuracy.query("band_width > 0").groupby(["family", "fusion"]):
        sizes = harmonic_size(part)
        if sizes.max() > 1.2 * sizes.min():
            exponent, intercept = np.polyfit(np.log(sizes), np.log(part["band_width"]), 1)
            rows.append((family, fusion, np.exp(intercept), exponent))
    return pd.DataFrame(rows, columns=["family", "fusion", "coefficient", "exponent"])

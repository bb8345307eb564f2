"""The reduce of the real fusions: each beside what the simulation predicted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fanfold.jobs.dirac.fits import SimulationFit, predicting_fits
from fanfold.jobs.dirac.pairs import PairInputs, numbered_pairs
from fanfold.jobs.dirac.sizes import nearest_size
from fanfold.jobs.dirac.tallies import DIVERSITY, Fusions, GainMap, Scorecard
from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.score_fusion.fusion_model import Prediction, Ties
from fanfold.methods.score_fusion.pair_fusion import CONDITIONS, MEASURES, TIES
from fanfold.pipeline.stage import Results


@dataclass(frozen=True)
class PairResults:
    table: pd.DataFrame
    gain_maps: dict[str, GainMap]
    scorecards: dict[str, Scorecard]
    """Both are by type of fusion, and empty if no two columns share enough rows."""

    @property
    def accuracy(self) -> pd.DataFrame:
        rows = [{"fusion": fusion, **card.figures()} for fusion, card in self.scorecards.items()]
        return pd.DataFrame(rows, columns=None if rows else ["fusion", "scored"])


def pair_results(
    pairing: PairInputs, results: Results, fits: Sequence[SimulationFit]
) -> PairResults:
    """As in the paper, simulated rank fusions predict both types of real fusion.

    Simulated score fusions depend on distributions that real scores need not have.
    """
    table = _measured(pairing, results)
    usable = np.flatnonzero(table["rank_auroc"].notna())
    auroc, probability, calls = predicted = _predictions(
        table, usable, predicting_fits(fits, "rank")
    )
    gain_maps, scorecards = {}, {}
    for fusion in DIVERSITY:
        everyone = Fusions.of(table, fusion)
        table[f"{fusion}_gain"] = everyone.change
        if len(usable):
            fusions = Fusions(*(part[usable] for part in everyone))
            gain_maps[fusion], scorecards[fusion] = GainMap(), Scorecard()
            gain_maps[fusion].add(fusions)
            scorecards[fusion].add(fusions, Prediction(*predicted[:2, usable]), calls[usable] == 1)
    table["predicted_auroc"], table["gain_probability"] = auroc.round(6), probability.round(6)
    table["lowess_gain"] = pd.array(calls, dtype="boolean")
    return PairResults(table, gain_maps, scorecards)


def _predictions(table: pd.DataFrame, usable: Ints, fits: Sequence[SimulationFit]) -> Floats:
    """Rows of the predicted AUROC, the probability and LOWESS's call, by the nearest size's fit."""
    known = np.array(Fusions.of(table, "rank")[:3])
    sizes = [table[side].to_numpy(dtype=float)[usable] for side in ("controls", "cases")]
    share = (table["cases"] / (table["cases"] + table["controls"])).to_numpy(float, na_value=np.nan)
    ties = np.vstack([table[list(TIES)].to_numpy().T, share])
    nearest = nearest_size([fit.design.size for fit in fits], *sizes)
    predicted = np.full((3, len(table)), np.nan)
    for number, fit in enumerate(fits):
        rows = usable[nearest == number]
        a, b, correlation = known[:, rows]
        predicted[:2, rows] = fit.model.predict(a, b, correlation, Ties(*ties[:, rows]))
        predicted[2, rows] = fit.boundaries.calls_gain(*known[:, rows])
    return predicted


def _measured(pairing: PairInputs, results: Results) -> pd.DataFrame:
    analyses, count = pairing.analyses, pairing.pairs
    pairs = numbered_pairs(np.arange(count), len(analyses[0].systems))
    systems = np.concatenate([analysis.systems[pairs] for analysis in analyses])
    table = pd.DataFrame(
        {
            "target": pd.Categorical([analysis.target for analysis in analyses]).repeat(count),
            "quantiles": pd.array([each.quantiles for each in analyses], "Int32").repeat(count),
            "system_a": pd.Categorical.from_codes(systems[:, 0], pairing.scores.names),
            "system_b": pd.Categorical.from_codes(systems[:, 1], pairing.scores.names),
        }
    )
    for name in (*CONDITIONS, *MEASURES, *TIES):
        values = results[name].reshape(len(analyses), -1)[:, :count].ravel()
        table[name] = pd.array(values, dtype="Int32") if name in CONDITIONS else values
    return table

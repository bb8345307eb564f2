"""The reduce of the real fusions: each beside what the simulation foretold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fanfold.jobs.dirac.fits import Fit, predicting_fits
from fanfold.jobs.dirac.pairs import Pairing, numbered_pairs
from fanfold.jobs.dirac.sizes import nearest_size
from fanfold.jobs.dirac.tallies import DIVERSITY, Fusions, GainMap, Scorecard
from fanfold.methods.pair_fusion import CONDITIONS, MEASURES
from fanfold.pipeline.stage import Results

PREFIXES = {"rank": "", "score": "score_"}


@dataclass(frozen=True)
class PairResults:
    table: pd.DataFrame
    gain_maps: dict[str, GainMap]
    scorecards: dict[str, Scorecard]
    """By type of fusion. Empty if no two columns share enough rows."""

    @property
    def accuracy(self) -> pd.DataFrame:
        rows = [{"fusion": fusion, **card.figures()} for fusion, card in self.scorecards.items()]
        return pd.DataFrame(rows, columns=None if rows else ["fusion", "scored"])


def pair_results(pairing: Pairing, results: Results, fits: Sequence[Fit]) -> PairResults:
    table = _measured(pairing, results)
    gain_maps = {fusion: GainMap() for fusion in DIVERSITY}
    scorecards: dict[str, Scorecard] = {}
    usable = np.flatnonzero(table["rank_auroc"].notna())
    sizes = [table[side].to_numpy(dtype=float)[usable] for side in ("controls", "cases")]
    for fusion, prefix in PREFIXES.items():
        everyone, candidates = Fusions.of(table, fusion), predicting_fits(fits, fusion)
        nearest = nearest_size([fit.design.size for fit in candidates], *sizes)
        foretold = np.full((3, len(table)), np.nan)
        for number in np.unique(nearest):
            rows, fit = usable[nearest == number], candidates[number]
            fusions = Fusions(*(part[rows] for part in everyone))
            prediction = fit.model.predict(*fusions[:3])
            calls = fit.boundaries.calls_gain(*fusions[:3])
            foretold[:, rows] = [*prediction, calls]
            gain_maps[fusion].add(fusions)
            scorecards.setdefault(fusion, Scorecard()).add(fusions, prediction, calls)
        table[f"{prefix}gain"] = everyone.change
        table[f"{prefix}predicted_auroc"] = foretold[0].round(6)
        table[f"{prefix}gain_probability"] = foretold[1].round(6)
        table[f"{prefix}lowess_gain"] = pd.array(foretold[2], dtype="boolean")
    return PairResults(table, gain_maps, scorecards)


def _measured(pairing: Pairing, results: Results) -> pd.DataFrame:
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
    for name in (*CONDITIONS, *MEASURES):
        values = results[name].reshape(len(analyses), -1)[:, :count].ravel()
        table[name] = pd.array(values, dtype="Int32") if name in CONDITIONS else values
    return table

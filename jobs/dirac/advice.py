"""The reduce of the choices: which fusions beat the best system, and what a partner needs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fanfold.jobs.dirac.analyses import FusionAnalysis
from fanfold.jobs.dirac.choices import FOLDS, ChoiceInputs
from fanfold.jobs.dirac.fits import SimulationFit, nearest_fit
from fanfold.methods.common.arrays import Floats
from fanfold.methods.evaluation.significance import Difference, corrected_t_test
from fanfold.methods.score_fusion.fusion_choice import STRATEGIES
from fanfold.pipeline.stage import Arrays, Results

FALSE_ALARMS = 0.05
"""The chance of advising any fusion in a campaign where none helps."""
CHANCE_CAUTION = 10
"""The test against chance is this much stricter: a fusion worth having passes it with ease."""
PARTNER_CORRELATIONS = np.round(np.linspace(-0.9, 0.9, 19), 1) + 0.0


def advice_table(choosing: ChoiceInputs, results: Results) -> pd.DataFrame:
    arrays = {name: results[name] for name in results.outputs}
    rows = [
        {"target": analysis.target, "quantiles": analysis.quantiles, **row}
        for job, analysis in enumerate(choosing.analyses)
        for row in _verdicts(
            {name: array[job] for name, array in arrays.items()}, analysis, choosing
        )
    ]
    return pd.DataFrame(rows).astype({"quantiles": "Int32"})


def _verdicts(
    result: Arrays, analysis: FusionAnalysis, choosing: ChoiceInputs
) -> Iterator[dict[str, Any]]:
    """A fusion helps if it beats both the single system and chance.

    Each analysis has two one-sided tests, of its best pair and of stepwise fusion, so a two-sided
    p-value times the number of analyses is Bonferroni's. Each runner-up is tested only if the pair
    before it passed, which spends nothing more.
    """
    held_out, level = result["held_out_auroc"], FALSE_ALARMS / len(choosing.analyses)
    groups = np.split(choosing.scores.study.groups[analysis.rows], [analysis.size[0]])
    controls, cases = (len(np.unique(side)) for side in groups)
    # Mann and Whitney's variance of the AUROC of a score that carries no information.
    by_chance, subjects = (controls + cases + 1) / (12 * controls * cases), min(controls, cases)
    sequence_holds = True
    for number, strategy in enumerate(STRATEGIES):
        signs = result["signs"][number]
        if not signs.any():
            continue
        names = [choosing.scores.names[system] for system in result["members"][number][signs != 0]]
        over_chance = _tested(held_out[:, number] - 0.5, by_chance, subjects)
        gain = _tested(held_out[:, number] - held_out[:, 0], 0, subjects)
        beats_chance = over_chance.estimate > 0 and over_chance.p_value < level / CHANCE_CAUTION
        helps = beats_chance and gain.estimate > 0 and gain.p_value < level
        if strategy.startswith("pair"):
            helps = sequence_holds = helps and sequence_holds
        yield {
            "strategy": strategy,
            "systems": " + ".join(map(_signed, names, signs)),
            "count": len(names),
            "apparent_auroc": result["apparent_auroc"][number],
            "held_out_auroc": 0.5 + over_chance.estimate,
            "gain": gain.estimate,
            "gain_low": gain.low if number else np.nan,
            "gain_high": gain.high if number else np.nan,
            "p_value": gain.p_value if number else np.nan,
            "stability": result["stability"][number],
            "beats_chance": beats_chance,
            "helps": helps,
        }


def _tested(differences: Floats, least_variance: float, subjects: int) -> Difference:
    return corrected_t_test(differences[~np.isnan(differences)], FOLDS, least_variance, subjects)


def _signed(name: str, sign: int) -> str:
    return name if sign > 0 else f"{name} (reversed)"


def partner_table(
    choosing: ChoiceInputs, advice: pd.DataFrame, fits: Sequence[SimulationFit]
) -> pd.DataFrame:
    """For each analysis's best system, the AUROC that a partner needs at each correlation."""
    singles = advice[advice["strategy"] == "single"]
    parts = []
    for analysis, single in zip(choosing.analyses, singles.to_dict("records"), strict=True):
        model = nearest_fit(fits, *analysis.size).model
        # The highest apparent AUROC of many is partly luck, which a partner need not match.
        auroc = max(single["held_out_auroc"], 0.5)
        needed = {
            name: model.partner_auroc(auroc, PARTNER_CORRELATIONS, probability).round(4)
            for name, probability in (("even_chance", 0.5), ("nine_in_ten", 0.9))
        }
        labels = {"target": analysis.target, "quantiles": analysis.quantiles}
        system = {"system": single["systems"], "auroc": auroc}
        parts.append(
            pd.DataFrame({**labels, **system, "correlation": PARTNER_CORRELATIONS, **needed})
        )
    return pd.concat(parts, ignore_index=True).astype({"quantiles": "Int32"})

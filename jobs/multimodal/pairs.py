"""Why fusing two modalities helps or not: DIRAC, on their forests' held-out scores."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from fanfold.jobs.supervised.scores import Scores
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.score_fusion.fusion_gain import predict_fusion
from fanfold.methods.score_fusion.pair_fusion import Systems, fuse


def pair_table(scores: Scores, names: Sequence[str]) -> pd.DataFrame:
    """A row for each pair of modalities and each risk: a class, or the event by a horizon."""
    held_out, pairs = scores.held_out, np.array(list(combinations(range(len(names)), 2)))
    predictions, tables = np.array([scores.predictions[name] for name in names]), []
    for risk in scores.outcome.risks():
        cases, known = risk.cases, risk.weights > 0
        by_fold = [
            _measure(predictions[:, repeat, rows, risk.column], cases[rows], pairs)
            for repeat, folds in enumerate(held_out.folds)
            for rows in (known & (folds == fold) for fold in np.unique(folds))
            if cases[rows].any() and not cases[rows].all()
        ]
        if not by_fold:
            continue
        auroc_a, auroc_b, correlation, fused = np.mean(by_fold, axis=0)
        size = np.bincount(cases[known]).min()
        prediction = predict_fusion(auroc_a, auroc_b, correlation, cases_per_class=size)
        table = {
            "modality_a": [names[a] for a, _ in pairs],
            "modality_b": [names[b] for _, b in pairs],
            "class": risk.label,
            "auroc_a": auroc_a,
            "auroc_b": auroc_b,
            "correlation": correlation,
            **prediction._asdict(),
            "fused_auroc": fused,
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def _measure(risks: Floats, cases: Mask, pairs: Ints) -> list[Floats]:
    """No score is turned round: one below chance on held-out rows is noise, not a signal."""
    ordered = np.ascontiguousarray(risks[:, np.argsort(cases, kind="stable")])
    ranks = np.ascontiguousarray(2 * rankdata(ordered, axis=1) - 2, dtype=np.int32)
    measures = fuse(Systems(ordered, ranks, int((~cases).sum())), pairs)
    return [measures[name] for name in ("auroc_a", "auroc_b", "spearman", "rank_auroc")]

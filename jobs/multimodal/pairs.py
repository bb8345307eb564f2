"""Why fusing two modalities helps or not: DIRAC, on their forests' held-out scores."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from fanfold.jobs.comparison.scores import Scores
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.score_fusion.fusion_gain import predict_fusion
from fanfold.methods.score_fusion.pair_fusion import Systems, fuse


def pair_table(scores: Scores) -> pd.DataFrame:
    """A row for each pair of modalities and, beyond two classes, each class against the rest."""
    contest = scores.contest
    names, classes = list(contest.modalities), contest.outcome.classes
    pairs = np.array(list(combinations(range(len(names)), 2)))
    outcome = scores.stacked(names[0])[0]
    predictions = np.array([scores.stacked(name)[1] for name in names])
    tables = []
    for code in [1] if len(classes) == 2 else range(len(classes)):
        cases = outcome == code
        mixed = [rows for rows in scores.splits() if cases[rows].any() and not cases[rows].all()]
        by_fold = [_measure(predictions[:, rows, code], cases[rows], pairs) for rows in mixed]
        auroc_a, auroc_b, correlation, fused = np.mean(by_fold, axis=0)
        size = np.bincount(cases).min() / contest.settings.repeats
        prediction = predict_fusion(auroc_a, auroc_b, correlation, cases_per_class=size)
        table = {
            "modality_a": [names[a] for a, _ in pairs],
            "modality_b": [names[b] for _, b in pairs],
            "class": classes[code],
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

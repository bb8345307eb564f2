"""Does fusing the modalities beat the best of them, and by which strategy?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.comparison.analysis import compare
from fanfold.jobs.comparison.contest import AUTO, PREVALENCE, Contest, class_factor
from fanfold.jobs.comparison.scores import Scores
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.comparison.verdict import difference_phrase
from fanfold.jobs.multimodal import report
from fanfold.jobs.multimodal.entrants import CONCATENATION, FusionEntrants, alone
from fanfold.jobs.multimodal.pairs import pair_table
from fanfold.jobs.multimodal.settings import ModalitySettings, Settings
from fanfold.methods.arrays import Floats, Mask
from fanfold.methods.fusion.strategy import STRATEGIES
from fanfold.methods.fusion.training import Modality
from fanfold.phrases import joined
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study

MAIN = "main"
_COLUMNS_AT_ONCE = 256


def plan(study: Study, settings: Settings) -> Plan:
    _check_names(study, settings)
    return _contest(study, settings).plan("multimodal")


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    contest = _contest(study, settings)
    comparison = compare(contest, run)
    best = comparison.best([*contest.modalities, *map(alone, contest.modalities)])
    title = method_titles(contest.names)[best]
    pairs = pair_table(comparison.scores)
    weights = _weights(_entrants(study, settings), comparison.results["weights"])
    availability = _availability(comparison.scores)
    return comparison.findings(
        remark=f"Set against the best model of a single modality ({title}), it shows "
        f"{difference_phrase(comparison.pairwise, AUTO, best)}.",
        compared=_described(contest, settings),
        sections=[
            report.pairs_section(pairs, weights),
            *([] if contest.compared.all() else [report.availability_section(availability)]),
        ],
        own_tables={"pairs": pairs, "weights": weights, "availability": availability},
    )


def _names(study: Study) -> tuple[str, ...]:
    return tuple(sorted({feature.table or MAIN for feature in study.features}))


def _check_names(study: Study, settings: Settings) -> None:
    names = _names(study)
    if len(names) < 2:
        raise InputError(
            f'A multimodal campaign needs two or more modalities, but only "{names[0]}" has usable '
            'features.\nList a file for each under [data.tables], or use kind = "clinical".'
        )
    taken = [AUTO, PREVALENCE, CONCATENATION, *STRATEGIES, *map(alone, names)]
    has_main = any(not feature.table for feature in study.features)
    for name in sorted({feature.table for feature in study.features}):
        if name in taken or (name == MAIN and has_main):
            raise InputError(f'data.tables.{name}: "{name}" already names a method. Rename it.')
    for name in settings.strategies:
        if name in (*taken, *names):
            raise InputError(
                f'multimodal.strategies.{name}: "{name}" already names a method. Rename it.'
            )
    for name in settings.modalities:
        if name not in names:
            raise InputError(
                f"multimodal.modalities.{name}: there is no such modality. "
                f"Name one of {joined(names)}."
            )


def _entrants(study: Study, settings: Settings) -> FusionEntrants:
    own = {name: parts.strategy() for name, parts in sorted(settings.strategies.items())}
    return FusionEntrants(_names(study), STRATEGIES | own, settings.dimensions)


def _contest(study: Study, settings: Settings) -> Contest:
    tables = np.array([feature.table or MAIN for feature in study.features])
    modalities = {}
    for name in _names(study):
        own = settings.modalities.get(name, ModalitySettings())
        modalities[name] = Modality(
            columns=np.flatnonzero(tables == name),
            imputation=own.imputation or settings.imputation,
            dimensions=own.dimensions or settings.dimensions,
            neighbours=own.neighbours,
            bandwidth=own.bandwidth,
        )
    complete = np.logical_and.reduce(_presence(study, modalities), axis=1)
    entrants = _entrants(study, settings)
    return Contest(study, settings, entrants, modalities, complete, _seconds(study, settings))


def _presence(study: Study, modalities: Mapping[str, Modality]) -> Mask:
    """Rows × modalities. A row of empty cells counts as absent, like one that is not there."""
    present = np.zeros((study.rows, len(modalities)), dtype=bool)
    for position, modality in enumerate(modalities.values()):
        for start in range(0, len(modality.columns), _COLUMNS_AT_ONCE):
            values = study.values(modality.columns[start : start + _COLUMNS_AT_ONCE])
            present[:, position] |= ~np.isnan(values).all(axis=1)
    return present


def _seconds(study: Study, settings: Settings) -> float:
    """The CPU time of one fold, roughly."""
    rows, modalities = study.rows * (1 - 1 / settings.folds), len(_names(study))
    each = (0.02 + 6e-4 * rows) * (1 + 0.15 * len(settings.strategies))
    return ((modalities + 1) * each + 3e-6 * rows * len(study.features)) * class_factor(study)


def _weights(entrants: FusionEntrants, by_fold: Floats) -> pd.DataFrame:
    index = pd.MultiIndex.from_product(
        [entrants.weighted, entrants.modalities], names=["method", "modality"]
    )
    table = {"weight": by_fold.mean(axis=0).ravel(), "weight_sd": by_fold.std(0, ddof=1).ravel()}
    return pd.DataFrame(table, index=index).reset_index()


def _availability(scores: Scores) -> pd.DataFrame:
    """How `auto` does for each set of modalities that some rows have."""
    names = np.array(list(scores.contest.modalities))
    present = _presence(scores.contest.study, scores.contest.modalities)
    lines = []
    for pattern in np.unique(present[present.any(axis=1)], axis=0)[::-1]:
        rows = (present == pattern).all(axis=1)
        area = scores.area(AUTO, rows)
        lines.append((" + ".join(names[pattern]), int(rows.sum()), *area.values()))
    return pd.DataFrame(lines, columns=["modalities", "rows", "auroc", "auroc_low", "auroc_high"])


def _described(contest: Contest, settings: Settings) -> str:
    sizes = [f"{name} ({len(each.columns)} features)" for name, each in contest.modalities.items()]
    own = "".join(
        f" The strategy {name} was {parts.weighting} {parts.fusion} fusion of "
        f"{parts.representation} representations (resampling: {parts.resampling})."
        for name, parts in sorted(settings.strategies.items())
    )
    others = int((~contest.compared).sum())
    lacking = f" {others} more rows lacked a modality, and served where they could for training."
    return (
        f"The modalities were {joined(sizes)}.{lacking if others else ''} A random forest on each "
        "and on their concatenation was compared with stacking and with the four strategies of "
        "Viswanath et al. (2017): the product of decisions (DD), consensus embedding (EC), "
        "supervised multi-kernel graph embedding (KC) and aligned locally linear embeddings (ES), "
        f"in at most {settings.dimensions} dimensions.{own} The recommended model was also "
        "fitted to each modality alone."
    )

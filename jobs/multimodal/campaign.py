"""Does fusing the modalities beat the best of them, and by which strategy?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.comparison.analysis import Comparison, compare
from fanfold.jobs.comparison.design import AUTO, Design
from fanfold.jobs.comparison.titles import method_titles
from fanfold.jobs.comparison.verdict import adjusted_phrase
from fanfold.jobs.multimodal import report
from fanfold.jobs.multimodal.compared import CONCATENATION, FusionMethods, alone
from fanfold.jobs.multimodal.pairs import pair_table
from fanfold.jobs.multimodal.settings import ModalitySettings, Settings
from fanfold.jobs.supervised.assessment import REFERENCE_TITLES
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.cross_validation import PREVALENCE
from fanfold.jobs.supervised.panels import check_model_settings
from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.fusion.strategy import STRATEGIES
from fanfold.methods.learners.modalities import Modality
from fanfold.phrases import joined
from fanfold.pipeline.findings import Findings, Plan
from fanfold.pipeline.stage import Run
from fanfold.tables.study import Study

MAIN = "main"
_COLUMNS_AT_ONCE = 256


def plan(study: Study, settings: Settings) -> Plan:
    _check_names(study, settings)
    check_model_settings(study, settings, "multimodal")
    return _design(study, settings)[0].plan()


def analyse(study: Study, settings: Settings, run: Run) -> Findings:
    design, methods = _design(study, settings)
    comparison = compare(study, design, run)
    best = comparison.best([*methods.modalities, *map(alone, methods.modalities)])
    measure = comparison.scores.headline_title
    title = method_titles(methods.names)[best]
    pairs = pair_table(comparison.scores, list(methods.modalities))
    weights = _weights(methods, comparison.results["weights"])
    availability = _availability(comparison)
    return comparison.findings(
        remark=f"Set against the best model of a single modality ({title}), it shows "
        f"{adjusted_phrase(comparison.scores, comparison.pairwise, AUTO, best)}.",
        compared=_described(design, settings),
        sections=[
            report.pairs_section(pairs, weights),
            *(
                []
                if design.compared.all()
                else [report.availability_section(availability, measure)]
            ),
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
    taken = [AUTO, PREVALENCE, *REFERENCE_TITLES, CONCATENATION, *STRATEGIES, *map(alone, names)]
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


def _design(study: Study, settings: Settings) -> tuple[Design, FusionMethods]:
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
    strategies = {name: parts.strategy() for name, parts in sorted(settings.strategies.items())}
    methods = FusionMethods(
        modalities, settings.trees, STRATEGIES | strategies, settings.dimensions
    )
    seconds = _seconds(study, settings)
    return Design("multimodal", study_rows(study), settings, methods, complete, seconds), methods


def _presence(study: Study, modalities: Mapping[str, Modality]) -> Mask:
    """Rows × modalities. A row of empty cells, or with no reads, counts as absent."""
    present = np.zeros((study.rows, len(modalities)), dtype=bool)
    for position, modality in enumerate(modalities.values()):
        for start in range(0, len(modality.columns), _COLUMNS_AT_ONCE):
            values = study_rows(study).columns(modality.columns[start : start + _COLUMNS_AT_ONCE])
            present[:, position] |= ~np.isnan(values).all(axis=1)
    return present


def _seconds(study: Study, settings: Settings) -> float:
    """The CPU time of one fold, roughly."""
    rows, modalities = study.rows * (1 - 1 / settings.folds), len(_names(study))
    each = (0.02 + 6e-4 * rows) * (1 + 0.15 * len(settings.strategies))
    return (modalities + 1) * each + 3e-6 * rows * len(study.features)


def _weights(methods: FusionMethods, by_fold: Floats) -> pd.DataFrame:
    index = pd.MultiIndex.from_product(
        [methods.weighted, list(methods.modalities)], names=["method", "modality"]
    )
    table = {"weight": by_fold.mean(axis=0).ravel(), "weight_sd": by_fold.std(0, ddof=1).ravel()}
    return pd.DataFrame(table, index=index).reset_index()


def _availability(comparison: Comparison) -> pd.DataFrame:
    """How `auto` does for each set of modalities that some rows have."""
    modalities, assessment = comparison.design.methods.modalities, comparison.assessment
    names, name = np.array(list(modalities)), assessment.scores.outcome.headline
    present = _presence(assessment.study, modalities)[comparison.validation.scored]
    lines = []
    for pattern in np.unique(present[present.any(axis=1)], axis=0)[::-1]:
        rows = (present == pattern).all(axis=1)
        score = assessment.everyone[rows].score(AUTO)
        lines.append((" + ".join(names[pattern]), int(rows.sum()), *score.values()))
    return pd.DataFrame(lines, columns=["modalities", "rows", name, f"{name}_low", f"{name}_high"])


def _described(design: Design, settings: Settings) -> str:
    sizes = [
        f"{name} ({len(each.columns)} features)" for name, each in design.methods.modalities.items()
    ]
    own = "".join(
        f" The strategy {name} was {parts.weighting} {parts.fusion} fusion of "
        f"{parts.representation} representations (resampling: {parts.resampling})."
        for name, parts in sorted(settings.strategies.items())
    )
    others = int((~design.compared).sum())
    lacking = f" {others} more rows lacked a modality, and served where they could for training."
    return (
        f"The modalities were {joined(sizes)}.{lacking if others else ''} A random forest on each "
        "and on their concatenation was compared with stacking and with the four strategies of "
        "Viswanath et al. (2017): the product of decisions (DD), consensus embedding (EC), "
        "supervised multi-kernel graph embedding (KC) and aligned locally linear embeddings (ES), "
        f"in at most {settings.dimensions} dimensions.{own} The recommended model was also "
        "fitted to each modality alone."
    )

"""The recommended model: a few unlike learners on each modality and on all, stacked."""

from collections.abc import Iterator, Sequence

import numpy as np

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.rows import Rows
from fanfold.methods.fusion.embeddings import Projection, principal_components
from fanfold.methods.fusion.strategy import DIMENSIONS
from fanfold.methods.learners.bayesian_ridge import fit_bayesian_ridge
from fanfold.methods.learners.fitting import UNTUNED
from fanfold.methods.learners.modalities import FOREST, Modalities, Prepared
from fanfold.methods.learners.stack import Candidate, Fit, Member, Stack, stacked
from fanfold.methods.preparation.normal_scores import NormalScores, fit_normal_scores

_LEAST_BOOSTED_ROWS = 200
# Among few cases, one of the many flexible members looks good by luck, while a ridge on noise just
# predicts the prevalence. So the ridges have a head start, which counts for less as rows grow.
_HANDICAP = 4.0
# What a baseline leaves, and what censoring leaves, says less still about which learner is best.
# Weights are then drawn towards one fixed blend, which is hard to beat with so little to go on.
_USUAL = {"ridge": 3, "elastic_net": 1, FOREST: 1, "xgboost": 1, "mean": 2, "pca_forest": 0}


def fit_auto(modalities: Modalities) -> Stack:
    tables = modalities.each
    if len(tables) > 1:
        tables = [*tables, modalities.joined]
    candidates = [each for table in tables for each in _spread_out(table, _candidates(table))]
    candidates += _spread_out(modalities.joined, _factor_candidates(modalities.joined))
    return _stacked(candidates, modalities.rows)


def auto_alone(auto: Stack, table: Prepared, rows: Rows) -> Stack:
    """What `auto` would be with this one modality: the rival that fusing has to beat."""
    assert auto.out_of_fold
    own = [
        (member, out_of_fold)
        for member, out_of_fold in zip(auto.members, auto.out_of_fold.predictions, strict=True)
        if member.modalities == table.names
    ]
    return _stacked(own + _spread_out(table, _factor_candidates(table)), rows)


def modality_weights(auto: Stack, names: Sequence[str]) -> Floats:
    """The weights by modality. A member that reads them all shares its weight equally."""
    read = [member.modalities for member in auto.members]
    return auto.weights @ np.array(
        [[(name in each) / len(each) for name in names] for each in read]
    )


def _stacked(candidates: list[Candidate], rows: Rows) -> Stack:
    labels = np.array([member.label for member, _ in candidates])
    if rows.baseline:
        return stacked(candidates, rows.outcome, usual=np.array([_USUAL[each] for each in labels]))
    return stacked(candidates, rows.outcome, _HANDICAP * (labels != "ridge"))


def _spread_out(table: Prepared, candidates: Iterator[Candidate]) -> list[Candidate]:
    return [(member, table.spread_out(out_of_fold)) for member, out_of_fold in candidates]


def _candidate(
    table: Prepared, label: str, choice: str, transform: NormalScores | Projection, design: Floats
) -> Candidate:
    fitted = table.fit_all(choice, design)
    member = Member(label, (Fit(table.encoding, fitted[0], transform),), table.names)
    return member, table.validated(choice, design, fitted)


def _factor_candidates(table: Prepared) -> Iterator[Candidate]:
    """For hidden factors that act nonlinearly, and that no single feature shows well."""
    if table.rows.width > 2 * DIMENSIONS:
        components = principal_components(table.design, DIMENSIONS)
        yield _candidate(table, "pca_forest", FOREST, components, components(table.design))


def _candidates(table: Prepared) -> Iterator[Candidate]:
    """Linear learners and trees, each with its out-of-fold predictions."""
    yield from _linear_candidates(table)
    yield table.member(FOREST), table.held_out(FOREST)
    # Boosting needs rows. Without them it costs the most and only adds noise to the weights.
    if len(table.rows) >= max(_LEAST_BOOSTED_ROWS, 2 * table.rows.width):
        yield table.member("xgboost"), table.held_out("xgboost")
    if table.rows.covariates.size:
        yield table.member("mean"), table.held_out("mean")


def _linear_candidates(table: Prepared) -> Iterator[Candidate]:
    """One for a signal spread over many features, and one for a signal in a few."""
    scores = fit_normal_scores(table.design, table.encoding.numeric)
    rows = table.rows.holding(scores(table.design))
    wide = rows.width >= len(rows)
    if wide and (averaged := fit_bayesian_ridge(rows)):
        learner, left_out = averaged
        yield Member("ridge", (Fit(table.encoding, learner, scores),), table.names), left_out
    else:
        yield _candidate(table, "ridge", "logistic", scores, rows.values)
    yield _candidate(table, "elastic_net", UNTUNED if wide else "elastic_net", scores, rows.values)

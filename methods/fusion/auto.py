"""The recommended model: a few unlike learners on each modality and on all, blended."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.fusion.decisions import Blend, Candidate, Member, blend, plain_member
from fanfold.methods.fusion.embeddings import Projection, principal_components
from fanfold.methods.fusion.strategy import DIMENSIONS
from fanfold.methods.fusion.training import FOREST, Reading, Source, Training
from fanfold.methods.learners.bayesian_ridge import fit_bayesian_ridge
from fanfold.methods.learners.fitting import LEARNER_TYPES, Learner
from fanfold.methods.learners.untuned_elastic_net import fit_untuned_elastic_net
from fanfold.methods.preparation.design import PREPARATION_TYPES
from fanfold.methods.preparation.normal_scores import NormalScores, fit_normal_scores
from fanfold.methods.state import from_state

_LEAST_BOOSTED_ROWS = 200
# Among few cases, one of the many flexible members looks good by luck, while a ridge on noise just
# predicts the prevalence. So the ridges have a head start, which counts for less as rows grow.
_HANDICAP = 4.0


def fit_auto(training: Training) -> Blend:
    sources = training.sources
    if len(sources) > 1:
        sources = [*sources, training.joined]
    candidates = [each for source in sources for each in _spread_out(source, _candidates(source))]
    candidates += _spread_out(training.joined, _factor_candidates(training.joined))
    return _blended(candidates, training.outcome)


def auto_alone(auto: Blend, source: Source) -> Blend:
    """What `auto` would be with this one modality: the rival that fusing has to beat."""
    own = [
        (member, out_of_fold)
        for member, out_of_fold in zip(auto.members, auto.out_of_fold, strict=True)
        if member.names == source.names
    ]
    return _blended(own + _spread_out(source, _factor_candidates(source)), auto.outcome)


def modality_weights(auto: Blend, names: Sequence[str]) -> Floats:
    """The blend's weights by modality. A member that reads them all shares its weight equally."""
    shares = [[(name in each.names) / len(each.names) for name in names] for each in auto.members]
    return auto.weights() @ np.array(shares)


def restored_auto(state: Mapping[str, Any]) -> Blend:
    types = (Blend, Member, Reading, NormalScores, Projection, *PREPARATION_TYPES, *LEARNER_TYPES)
    return from_state(state, types)


def _blended(candidates: list[Candidate], outcome: Ints) -> Blend:
    handicaps = [0 if member.label == "ridge" else _HANDICAP for member, _ in candidates]
    return replace(blend(candidates, outcome), handicaps=np.array(handicaps))


def _spread_out(source: Source, candidates: Iterator[Candidate]) -> list[Candidate]:
    return [(member, source.spread_out(out_of_fold)) for member, out_of_fold in candidates]


def _factor_candidates(source: Source) -> Iterator[Candidate]:
    """For hidden factors that act nonlinearly, and that no single feature shows well."""
    if source.design.shape[1] > 2 * DIMENSIONS:
        components = principal_components(source.design, DIMENSIONS)
        points = components(source.design)
        fit = partial(source.fit, FOREST, points)
        member = Member(source.names, "pca_forest", source.reading, fit(), components)
        yield member, source.out_of_fold(points, fit)


def _candidates(source: Source) -> Iterator[Candidate]:
    """Linear learners and trees, each with its out-of-fold predictions."""
    rows, columns = source.design.shape
    yield from _linear_candidates(source)
    yield plain_member(source), source.held_out(FOREST)
    # Boosting needs rows. Without them it costs the most and only adds noise to the weights.
    if rows >= max(_LEAST_BOOSTED_ROWS, 2 * columns):
        yield plain_member(source, "xgboost"), source.held_out("xgboost")


def _linear_candidates(source: Source) -> Iterator[Candidate]:
    """One for a signal spread over many features, and one for a signal in a few."""
    scores = fit_normal_scores(source.design, source.reading.numeric)
    design, outcome, classes = scores(source.design), source.outcome, source.classes
    rows, columns = design.shape

    def candidate(label: str, fit: Callable[[Mask], Learner]) -> Candidate:
        member = Member(source.names, label, source.reading, fit(np.ones(rows, bool)), scores)
        return member, source.out_of_fold(design, fit)

    def untuned(kept: Mask) -> Learner:
        return fit_untuned_elastic_net(design[kept], outcome[kept], classes)

    wide, independent = columns >= rows, source.groups.max() + 1 == rows
    if wide and independent and len(np.unique(outcome)) == classes:
        learner, left_out = fit_bayesian_ridge(design, outcome, classes)
        yield Member(source.names, "ridge", source.reading, learner, scores), left_out
    else:
        yield candidate("ridge", partial(source.fit, "logistic", design))
    yield candidate("elastic_net", untuned if wide else partial(source.fit, "elastic_net", design))

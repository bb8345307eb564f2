"""The recommended model: a few unlike learners on each modality and on all, blended."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from fanfold.methods.arrays import Floats
from fanfold.methods.bayesian_ridge import fit_bayesian_ridge
from fanfold.methods.fusion.decisions import Blend, Member, blend, forest_member
from fanfold.methods.fusion.training import Reading, Source, Training
from fanfold.methods.learners.fitting import LEARNER_TYPES
from fanfold.methods.normal_scores import NormalScores, fit_normal_scores
from fanfold.methods.preparation import PREPARATION_TYPES
from fanfold.methods.state import from_state


def fit_auto(training: Training) -> Blend:
    sources = training.sources
    if len(sources) > 1:
        sources = [*sources, training.joined]
    candidates = [
        (member, source.spread_out(out_of_fold))
        for source in sources
        for member, out_of_fold in _candidates(source)
    ]
    return blend(candidates, training.outcome)


def modality_weights(auto: Blend, names: Sequence[str]) -> Floats:
    """The blend's weights by modality. A member that reads them all shares its weight equally."""
    shares = [[(name in each.names) / len(each.names) for name in names] for each in auto.members]
    return auto.weights() @ np.array(shares)


def restored_auto(state: Mapping[str, Any]) -> Blend:
    types = (Blend, Member, Reading, NormalScores, *PREPARATION_TYPES, *LEARNER_TYPES)
    return from_state(state, types)


def _candidates(source: Source) -> Iterator[tuple[Member, Floats]]:
    """A dense linear learner, a sparse one, and trees; each with its out-of-fold predictions."""
    scores = fit_normal_scores(source.design, source.reading.numeric)
    design = scores(source.design)

    def candidate(label: str, choice: str) -> tuple[Member, Floats]:
        fit = partial(source.fit, choice, design)
        member = Member(source.names, label, source.reading, fit(), scores)
        return member, source.out_of_fold(design, fit)

    rows, columns = design.shape
    independent = source.groups.max() + 1 == rows
    if columns >= rows and independent and np.bincount(source.outcome, None, source.classes).all():
        learner, left_out = fit_bayesian_ridge(design, source.outcome, source.classes)
        yield Member(source.names, "ridge", source.reading, learner, scores), left_out
    else:
        yield candidate("ridge", "logistic")
    yield candidate("elastic_net", "elastic_net")
    yield forest_member(source), source.forest_out_of_fold
    # Boosting needs rows. Without them it costs the most and only adds noise to the weights.
    if rows >= max(200, 2 * columns):
        yield candidate("xgboost", "xgboost")

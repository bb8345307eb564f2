"""Finding the rows of a new cohort whose subjects the model was trained on.

Two cohorts often both number their subjects from 1, so a shared id proves nothing by itself.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from scipy.stats import combine_pvalues

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.phrases import counted
from fanfold.tables.checks.subject_stems import subjects_in_ids
from fanfold.tables.checks.subjects import linked
from fanfold.tables.names import folded, listed
from fanfold.tables.new_cohort import Cohort
from fanfold.tables.study import Caution, Feature, MemoryMatrix, Study

SharedIds = Literal["same", "different"]
_MOST_COLUMNS, _MOST_TREE_COLUMNS, _SAMPLE = 200, 30, 500
# A copy is this many times nearer than all but 1% of subjects are to their nearest neighbour.
_NEARER = 20
_BLANK = 1e3


def unseen_rows(
    study: Study | None,
    features: Sequence[Feature],
    cohort: Cohort,
    shared_ids: SharedIds | None = None,
) -> tuple[Mask, list[Caution]]:
    """The rows to score, and what to say of the others. The cohort holds those `features`."""
    seen = np.zeros(len(cohort.values), dtype=bool)
    if study is None:
        text = (
            "The campaign came without its data folder, so this cohort was not compared with the "
            "training rows. Make sure that no subject is in both."
        )
        return ~seen, [Caution(text)]
    ours, theirs = _standardised(study, features, cohort)
    copies = _copies(*_told_apart(study, cohort, ours, theirs), study.groups)
    cautions, doubtful = [], []
    if copies is None:
        copies = np.zeros(len(seen), dtype=bool)
        text = (
            "Different subjects often have the same values here, so subjects of the training rows "
            "can be recognised only by their ids. Make sure that no other is in both cohorts."
        )
        cautions.append(Caution(text))
    seen |= copies
    for own, new in _labels(study, cohort, ours, theirs):
        partners = pd.Series(np.arange(len(own)), map(folded, own)).drop("", errors="ignore")
        partners = partners[~partners.index.duplicated()].reindex(map(folded, new)).to_numpy()
        shared = np.flatnonzero(~np.isnan(partners) & ~copies)
        if shared_ids == "same" or (
            not shared_ids and _alike(study, ours, theirs[shared], partners[shared].astype(int))
        ):
            seen[shared] = True
        elif not shared_ids:
            doubtful += [(row, new[row]) for row in shared]
    groups = cohort_groups(cohort, features)
    seen = np.isin(groups, groups[seen])
    if seen.any():
        named = "" if cohort.ids is None else f" ({listed(list(cohort.ids[seen]), 3)})"
        cautions.append(
            Caution(
                f"Left out: {counted(int(seen.sum()), 'row')}{named} of subjects who are in the "
                "training rows, as their values or their ids show."
            )
        )
    if labels := list(dict.fromkeys(label for row, label in doubtful if not seen[row])):
        cautions.append(
            Caution(
                f"The training rows also have {counted(len(labels), 'id')} of this cohort "
                f"({listed(labels, 3)}), but with unrelated values, so they were taken for other "
                "subjects and scored. If they are the same subjects, add --shared-ids same."
            )
        )
    return ~seen, cautions


def cohort_groups(cohort: Cohort, features: Sequence[Feature]) -> Ints:
    """Rows that share a group, an id, or the subject's part of an id, are one subject's."""
    labels = [each for each in (cohort.groups, cohort.ids) if each is not None]
    keys = [np.where(each == "", -1, pd.factorize(each)[0]) for each in labels]
    groups = linked(keys, len(cohort.values))
    if cohort.groups is not None or cohort.ids is None:
        return groups
    study = Study(tuple(features), MemoryMatrix(cohort.values), groups, cohort.outcome)
    return linked([groups, subjects_in_ids(study, cohort.ids)], len(groups))


def _labels(
    study: Study, cohort: Cohort, ours: Floats, theirs: Floats
) -> Iterator[tuple[Any, Any]]:
    """Each way of naming subjects that both have: the labels of training, and of the cohort."""
    subjects = study.origin.subjects() if study.origin else None
    if subjects is not None and cohort.groups is not None:
        yield subjects, cohort.groups
    if cohort.ids is None:
        return
    yield study.ids, cohort.ids
    if subjects is None and study.groups.max() + 1 < study.rows:
        ids, values = np.append(study.ids, cohort.ids), np.vstack([ours, theirs])
        columns = tuple(Feature(f"x{column}") for column in range(values.shape[1]))
        codes = subjects_in_ids(
            Study(columns, MemoryMatrix(values.astype(np.float64)), np.arange(len(ids))), ids
        )
        firsts = pd.Series(ids).groupby(codes).transform("first").where(codes >= 0, "").to_numpy()
        yield firsts[: study.rows], firsts[study.rows :]


def _standardised(
    study: Study, features: Sequence[Feature], cohort: Cohort
) -> tuple[Floats, Floats]:
    """The training rows and the cohort's, in columns that both have and in training's spread."""
    places = {feature.name: place for place, feature in enumerate(study.features)}
    present = (~np.isnan(cohort.values)).sum(axis=0) > 0
    chosen = [n for n, f in enumerate(features) if present[n] and f.name in places][:_MOST_COLUMNS]
    ours = [study.values([places[features[n].name] for n in chosen])]
    theirs = [cohort.values[:, chosen]]
    new = {feature.name: n for n, feature in enumerate(features) if present[n]}
    for place, covariate in enumerate(study.covariates):
        if covariate.name in new and study.covariate_values is not None:
            ours.append(study.covariate_values[:, [place]])
            theirs.append(cohort.values[:, [new[covariate.name]]])
    own, given = pd.DataFrame(np.hstack(ours)), np.hstack(theirs)
    centre, spread = own.mean().to_numpy(), own.std().where(lambda sd: sd > 0, 1).to_numpy()
    # Columns of many values tell subjects apart best.
    order = np.argsort(-own.nunique().to_numpy(), kind="stable")
    return ((own.to_numpy() - centre) / spread)[:, order], ((given - centre) / spread)[:, order]


def _told_apart(
    study: Study, cohort: Cohort, ours: Floats, theirs: Floats
) -> tuple[Floats, Floats]:
    """Where training has different people with equal values, a copy must share its outcome too."""
    if not study.outcome:
        return ours, theirs
    own, new = (
        np.column_stack([each.values, each.values if each.time is None else each.time])
        for each in (study.outcome, cohort.outcome)
    )
    spread = np.maximum(own.std(axis=0), 1e-300)
    joined = np.hstack([own / spread, ours]), np.hstack([new / spread, theirs])
    twins, copies = (pd.DataFrame(each).duplicated().sum() for each in (ours, joined[0]))
    return joined if twins > copies else (ours, theirs)


def _copies(ours: Floats, theirs: Floats, groups: Ints) -> Mask | None:
    """Rows that lie far nearer to a training row than two subjects ever do. Rounding is allowed.

    None if subjects are too often equal for that to show anything, as with a few yes-or-no columns.
    """
    ours, theirs = (
        np.nan_to_num(each[:, :_MOST_TREE_COLUMNS], nan=_BLANK) for each in (ours, theirs)
    )
    subjects = ours[np.unique(groups, return_index=True)[1]]
    subjects, told = subjects[(subjects != _BLANK).any(axis=1)], (theirs != _BLANK).any(axis=1)
    if len(subjects) < 2:
        return None
    sample = subjects[:: len(subjects) // _SAMPLE + 1]
    nearest = cKDTree(subjects).query(sample, [2], p=np.inf)[0]
    radius = min(float(np.quantile(nearest, 0.01, method="lower")), 1.0) / _NEARER
    distances = cKDTree(ours).query(theirs, p=np.inf, distance_upper_bound=radius)[0]
    return told & (distances < radius) if radius else None


def _alike(study: Study, ours: Floats, theirs: Floats, partners: Ints) -> bool:
    """Whether rows are much nearer to their partners than to others of the partner's class."""
    if not len(partners):
        return False
    step, outcome = len(partners) // _SAMPLE + 1, study.outcome
    classes = outcome.values if outcome and outcome.classes else np.zeros(study.rows)
    ours, theirs = (np.nan_to_num(np.clip(each, -3, 3)) for each in (ours, theirs))
    others, ranks = np.arange(0, study.rows, study.rows // (4 * _SAMPLE) + 1), []
    for row, partner in zip(theirs[::step], partners[::step], strict=True):
        rivals = others[
            (classes[others] == classes[partner]) & (study.groups[others] != study.groups[partner])
        ]
        distances, own = (((ours[r] - row) ** 2).sum(axis=-1) for r in (rivals, partner))
        ranks.append((1 + (distances <= own).sum()) / (1 + len(rivals)))
    # One subject's visits are no independent evidence, so each partner counts once.
    by_partner = pd.Series(ranks).groupby(partners[::step]).mean()
    level = 0.02 if len(by_partner) < 3 else 0.001
    return bool(by_partner.median() < 0.25 and combine_pvalues(by_partner).pvalue < level)

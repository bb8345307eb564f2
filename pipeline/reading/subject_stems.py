"""Subjects that are named only inside their rows' ids, as `P01` is in `P01_V1` and `P01_V2`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fanfold.pipeline.phrases import counted
from fanfold.pipeline.reading.columns import Column, as_labels
from fanfold.pipeline.reading.id_parts import MAYBE_VISIT, VISIT, cuts
from fanfold.pipeline.reading.names import quoted
from fanfold.pipeline.reading.subjects import Codes, are_alike, are_sized_like_subjects, split_pair
from fanfold.pipeline.study import Study

_FEWEST_VISITED = 5
_SMALL = 4
"""More rows than this that share only their outcome may be a site's cases, or a cage."""


class Stems(NamedTuple):
    codes: Codes
    note: str


def subject_stems(study: Study, column: Column) -> Stems | None:
    """The shortest stems of the ids that mark rows as one subject's, if any rows are yet apart."""
    labels = as_labels(column)
    classes = len(study.outcome.classes) if study.outcome else 0
    for stems, rest in cuts(pd.Series(labels, dtype="str")):
        # Ids often start with their class, whose rows are alike without being one subject.
        if stems.nunique() < max(_FEWEST_VISITED, classes + 1):
            continue
        codes = _subjects(study, column.name, stems, rest)
        if codes is not None and (split := split_pair(study, codes)):
            pair = " and ".join(quoted(labels[row]) for row in split)
            sizes = np.bincount(codes[codes >= 0])
            shared = sizes[sizes > 1]
            return Stems(
                codes,
                f"Rows whose {quoted(column.name)} share a part, as {pair} do, seem to be one "
                f"subject's and stay on one side of every split: {counted(shared.sum(), 'row')} in "
                f"{counted(len(shared), 'group')}. "
                "If they are independent, set data.group = false.",
            )
    return None


def _subjects(study: Study, name: str, stems: pd.Series, rest: pd.Series) -> Codes | None:
    """The less that the `rest` says of visits, the more evidence the rows must give."""
    sure, maybe = (_followed_by(marks, stems, rest) for marks in (VISIT, MAYBE_VISIT))
    shared = maybe.duplicated(keep=False) & maybe.notna()
    # Among random codes, a few look like visits by chance: A15L and A15R.
    mostly = 2 * maybe[shared].nunique() > stems[stems.duplicated()].nunique()
    if mostly and maybe.nunique() >= _FEWEST_VISITED:
        # Visits are few and recur. The numbers of a cage's mice are as many as the cages, or more.
        recur = 3 * rest[shared].nunique() <= maybe.nunique()
        if recur or sure[shared].notna().mean() > 0.5 or _are_alike(study, name, maybe):
            return pd.factorize(maybe)[0]
    sizes = stems.map(stems.value_counts())
    usual = sizes[~stems.duplicated()].median()
    # Among patients' visits, HC_001 and HC_002 are two healthy controls.
    stems = stems.where(stems.str.contains(r"\d") | (sizes <= 3 * usual))
    if are_sized_like_subjects(stems.count(), stems.nunique()) and _are_alike(study, name, stems):
        return pd.factorize(stems)[0]
    return None


def _followed_by(marks: str, stems: pd.Series, rest: pd.Series) -> pd.Series:
    """The stems most of whose rows go on with such a mark, or end, as a first visit's may."""
    marked = rest.str.fullmatch(f"((?:{marks})(_.*)?)?")
    return stems.where(marked.groupby(stems).transform("mean") > 0.5)


def _are_alike(study: Study, name: str, stems: pd.Series) -> bool:
    codes, texts = pd.factorize(stems)
    small = np.median(np.bincount(codes[codes >= 0])) <= _SMALL
    return are_alike(study, name, codes, texts, by_outcome=bool(small))

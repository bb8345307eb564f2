"""Which features are sequencing counts or relative abundances, and so depend on depth."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.tables.checks.association import centred_ranks
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.matrix import StoredMatrix
from fanfold.tables.names import listed, matching, words_of
from fanfold.tables.questions import Remarks
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.screening import InputColumn

Evidence = Literal["none", "some", "plain"]

_CLINICAL = re.compile(
    "clin|clinical|age|sex|gender|male|female|bmi|weight|height|stage|grade|smoker|smoking|visit|"
    "year|years|month|months|day|days|time|dose|score|batch|site|plate|depth|reads|total|library"
)
_FEWEST_COLUMNS = 15
_PLAIN_COLUMNS = 30
_SAMPLED = 300
_TOTALS = (1, 100, 1e6)
"""What relative abundances sum to."""


def mark_counts(
    tables: Sequence[AlignedTable],
    features: Sequence[InputColumn],
    matrix: StoredMatrix,
    remarks: Remarks,
) -> None:
    """Sets `counts` on the features that `data.counts` names or, without it, that plainly are."""
    setting = tables[0].data.counts
    if setting is False:
        return
    numeric = {
        table.key or "path": [e for e in features if e.view is table and _is_numeric(e)]
        for table in tables
    }
    possible = {key: _possible(entries) for key, entries in numeric.items()}
    if isinstance(setting, tuple):
        chosen = [entry for name in setting for entry in _named(name, possible, features)]
    else:
        position = {entry: number for number, entry in enumerate(features)}
        evidence = {
            key: _evidence(entries, len(numeric[key]), matrix, [position[e] for e in entries])
            for key, entries in possible.items()
        }
        keys = [key for key, found in evidence.items() if found == "plain"]
        doubtful = [key for key, found in evidence.items() if found == "some"]
        if setting:
            keys = keys + doubtful or [k for k in list(possible)[len(tables) > 1 :] if possible[k]]
        for key in () if setting else doubtful:
            names = [entry.name for entry in possible[key]]
            remarks.caution(
                f"{listed(names, 3)} may be sequencing counts, which differ with each sample's "
                "depth. If they are, set counts = true; if not, counts = false.",
                names[:20],
            )
        chosen = [entry for key in keys for entry in possible[key]]
    if setting and len(chosen) < 2:
        raise InputError(
            "data.counts: no table has columns of counts or relative abundances, which are never "
            "negative. If the values are logged or normalised already, remove the setting."
        )
    for entry in chosen:
        entry.counts = True
    for table in tables:
        entries = numeric[table.key or "path"]
        if count := sum(entry.counts for entry in entries):
            others = [entry.name for entry in entries if not entry.counts]
            remarks.note(
                f"{table.title}: {counted(count, 'feature')} are sequencing counts or relative "
                "abundances, and are adjusted for each sample's depth"
                + (f"; {listed(others)} not among them." if others else ".")
                + " If they are something else, set counts = false." * (not setting)
            )


def _is_numeric(entry: InputColumn) -> bool:
    return entry.type is ColumnType.NUMERIC


def _named(
    name: str, possible: dict[str, list[InputColumn]], features: Sequence[InputColumn]
) -> list[InputColumn]:
    if name in possible:
        return possible[name]
    usable = {e.name: e for e in features if _is_numeric(e) and e.summary.minimum >= 0}
    if found := matching(name, usable):
        return [usable[column] for column in found]
    raise InputError(
        f'data.counts names "{name}", which is neither a table ({listed(list(possible))}) nor a '
        "pattern for columns of numbers that are never negative."
    )


def _possible(numeric: Sequence[InputColumn]) -> list[InputColumn]:
    """A table's numeric columns, less clinical ones and those that are unlike nearly all others."""
    entries = [entry for entry in numeric if entry.summary.minimum >= 0]
    if len(entries) < 0.8 * len(numeric):
        return []
    entries = [e for e in entries if not any(map(_CLINICAL.fullmatch, words_of(e.column)))]
    # A count varies at least as much as its mean, unlike a sex coded 1 and 2.
    entries = [
        e
        for e in entries
        if not e.summary.whole or e.summary.mean < max(0.5, 2 * e.summary.variance)
    ]
    if len(whole := [entry for entry in entries if entry.summary.whole]) >= 0.8 * len(entries):
        return whole
    shares = [entry for entry in entries if entry.summary.maximum <= 1]
    if len(shares) >= 0.9 * len(entries):
        return [entry for entry in shares if not entry.summary.whole]
    return entries


def _evidence(
    entries: Sequence[InputColumn], numeric: int, matrix: StoredMatrix, columns: Sequence[int]
) -> Evidence:
    if len(entries) < max(_FEWEST_COLUMNS, numeric / 2):
        return "none"
    means, variances, maxima, distinct, whole = np.array(
        [(s.mean, s.variance, s.maximum, s.distinct, s.whole) for s in (e.summary for e in entries)]
    ).T
    strength: Evidence = "plain" if len(entries) >= _PLAIN_COLUMNS else "some"
    if not whole.all():
        total = next((total for total in _TOTALS if 0.7 < means.sum() / total < 1.01), 0)
        rows = np.arange(0, matrix.rows, 1 + matrix.rows // 50)
        fits = total and np.nansum(matrix.take(columns, rows), axis=1).max() < 1.01 * total
        return strength if fits else "none"
    # Genotypes and questionnaires have few values under a shared ceiling. Measurements of the
    # body vary little around their means.
    common = np.flatnonzero(means >= max(1, np.median(means)))
    if not (
        len(common)
        and maxima.max() > 100
        and np.quantile(maxima, 0.9) > 1.3 * np.quantile(maxima, 0.1)
        and distinct.max() >= min(30, 0.5 * matrix.rows)
        and np.median(variances[common] / means[common]) > 1.5
        and np.median(np.sqrt(variances[common]) / means[common]) > 0.2
    ):
        return "none"
    rows = np.arange(0, matrix.rows, 1 + matrix.rows // 1000)
    sample = matrix.take(np.take(columns, common[:: 1 + len(common) // _SAMPLED]), rows)
    smallest = min(max(1, entry.summary.minimum) for entry in entries)
    if smallest > 1000 or sample[sample > 0].min() > 10_000:
        return "none"
    if (
        smallest <= 10
        and len(entries) >= 100
        and np.quantile(means, 0.9) > 20 * np.quantile(means, 0.1)
    ):
        return "plain"
    # Depth makes the columns rise and fall together.
    ranks = centred_ranks(sample)
    shared = ranks.mean(axis=1).var() / ranks.var(axis=0).mean() - 1 / ranks.shape[1]
    return "none" if shared < 0.05 else strength if smallest <= 10 else "some"

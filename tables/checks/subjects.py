"""Rows that must stay together, and columns that give away repeated subjects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fanfold.tables.checks.association import Codes, least_p_value, outcome_scores
from fanfold.tables.names import quoted
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.study import Study
from fanfold.tables.types.columns import Column, as_labels, as_spelled_alike
from fanfold.tables.types.name_hints import (
    codes_subjects,
    may_name_serials,
    names_batches,
    names_subjects,
)
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.screening import InputColumn

_LARGEST_SUBJECT = 50
_FEWEST_SUBJECTS = 10
_MOST_VISITS = 8
_TOGETHER = "To keep each subject's rows together"
_CANDIDATES = 30
_WITNESSES = 300
_PAIRS = 500


def label_codes(column: Column, exact: bool = False) -> Codes:
    """A code for each label, and −1 for none.

    Unless `exact`, `p07` and `P07` are one subject, and so are `007` and a spreadsheet's `7`.
    """
    if exact:
        return pd.factorize(as_labels(column))[0]
    labels = pd.Series(as_spelled_alike(column), dtype="str")
    return pd.factorize(labels.str.replace(r"^0+(\d+)$", r"\1", regex=True))[0]


def identical_rows(fingerprints: NDArray[np.uint64], features: Sequence[InputColumn]) -> Codes:
    """A code for each set of rows that agree in every feature, and −1 where that is mere chance.

    With a few yes-or-no features most rows have a twin, and are different people all the same.
    """
    rows = len(fingerprints)
    chance = np.prod([entry.summary.coincidence for entry in features])
    if rows * chance >= 5:
        return np.full(rows, -1)
    codes = pd.factorize(fingerprints)[0]
    # Nor is a common pattern one subject: all zeros, or nothing measured.
    return np.where(np.bincount(codes)[codes] > max(10, rows // 20), -1, codes)


def linked(keys: Sequence[Codes], rows: int) -> Codes:
    """Groups in which rows that share any key are together, numbered in order of appearance."""
    firsts = [first for key in keys if (first := _first_alike(key)) is not None]
    if len(firsts) > 1:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        ends = (np.tile(np.arange(rows), len(firsts)), np.concatenate(firsts))
        links = coo_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(rows, rows))
        firsts = [connected_components(links, directed=False)[1]]
    return pd.factorize(firsts[0])[0].astype(np.int64) if firsts else np.arange(rows)


def _first_alike(key: Codes) -> Codes | None:
    """For each row, the first with its key. None if no key repeats."""
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    own = np.arange(len(key))
    alike = np.where(key < 0, own, first[inverse])
    return None if np.array_equal(alike, own) else alike


def check_hidden_subjects(
    study: Study, entries: Sequence[InputColumn], offer_batch: bool, remarks: Remarks
) -> Study:
    """Asks about a column whose rows belong together and could fall on both sides of a split.

    A name can put a column under suspicion, and only its values can clear it. The study that
    comes back has those rows together, for the checks that follow.
    """
    repeating = sorted(filter(_repeats, entries), key=lambda entry: entry.name)
    named = [entry for entry in repeating if names_subjects(entry.column)]
    sized = [
        e for e in repeating if are_sized_like_subjects(e.summary.observed, e.summary.distinct)
    ]
    others = sorted(sized, key=_unlikeliness)[:_CANDIDATES]
    for entry in named + others:
        column = entry.view.column(entry.column)
        ordered = entry.type is ColumnType.NUMERIC or column.text is None
        codes = pd.factorize(column.numbers, sort=True)[0] if ordered else label_codes(column)
        if (split := split_pair(study, codes)) is None:
            continue
        texts = () if ordered else column.words.texts
        if _is_named_for_subjects(column):
            answers = {_TOGETHER: config_lines(group=column.name)}
        elif entry in others and are_alike(study, entry.name, codes, texts, ordered=ordered):
            answers = _answers(study, column.name, codes, offer_batch)
        else:
            continue
        if not answers:
            remarks.note(
                f"Rows with the same {quoted(entry.name)} resemble each other, but not in their "
                "outcome, and were taken as independent. If it names subjects, set data.group."
            )
            continue
        earlier, row = split
        remarks.question(
            f"{column.at(row)} seems to identify repeated subjects: it repeats "
            f"{entry.view.where(earlier)}, and {(codes >= 0).sum():,} rows have "
            f"{codes.max() + 1:,} values. A subject on both sides of a split makes the results "
            "look better than they are.",
            answers | {"If the rows are independent": config_lines(group=False)},
        )
        return replace(study, groups=linked([study.groups, codes], study.rows))
    return study


def _answers(study: Study, name: str, codes: Codes, offer_batch: bool) -> dict[str, str]:
    """Large sets of alike rows may be sites, which are harmless if unrelated to the outcome."""
    together = {_TOGETHER: config_lines(group=name)}
    large = np.median(np.bincount(codes[codes >= 0])) > _MOST_VISITS
    if large and study.outcome and least_p_value(codes, outcome_scores(study.outcome)) > 0.01:
        return {}
    if study.batch or not offer_batch:
        return together
    as_batch = {"If it is a site or a plate": config_lines(batch=name)}
    return as_batch | together if large and names_batches(name) else together | as_batch


def split_pair(study: Study, codes: Codes) -> tuple[int, int] | None:
    """An earlier and a later row that share a code but not a group, if there are any."""
    first = _first_alike(codes)
    if first is None or not (apart := study.groups[first] != study.groups).any():
        return None
    row = int(apart.argmax())
    return int(first[row]), row


def are_sized_like_subjects(rows: int, distinct: int) -> bool:
    return distinct >= _FEWEST_SUBJECTS and 1.15 <= rows / distinct <= _LARGEST_SUBJECT


def _repeats(entry: InputColumn) -> bool:
    summary = entry.summary
    if not 2 < summary.distinct < summary.observed:
        return False
    if summary.whole or entry.type is not ColumnType.NUMERIC:
        return True
    # Such as 101.07, for a site and its patient.
    sized = are_sized_like_subjects(summary.observed, summary.distinct)
    return sized and may_name_serials(entry.column)


def _unlikeliness(entry: InputColumn) -> tuple[bool, float]:
    """Text and names of codes first. Then 1 where all values are equally common, as visits are."""
    plain_number = entry.type is ColumnType.NUMERIC and not may_name_serials(entry.column)
    return plain_number, entry.summary.coincidence * entry.summary.distinct


def _are_codes(texts: Sequence[str] | pd.Index) -> bool:
    sample = texts[:200]
    return sum(any(map(str.isdigit, text)) for text in sample) >= 0.9 * len(sample)


def _is_named_for_subjects(column: Column) -> bool:
    """`sample` may hold blood, urine and saliva, and `donor` living or deceased."""
    return codes_subjects(column.name) or (
        names_subjects(column.name)
        and column.distinct >= (5 if _are_codes(column.words.texts) else _FEWEST_SUBJECTS)
    )


def are_alike(
    study: Study,
    name: str,
    codes: Codes,
    texts: Sequence[str] | pd.Index,
    *,
    ordered: bool = False,
    by_outcome: bool = True,
) -> bool:
    """Whether rows with one code resemble each other far more than rows with another.

    The codes stand for `texts` in the column `name`. Those that are `ordered` are each compared
    with the next: people of one height are alike, but no more than those a millimetre taller.
    With `by_outcome`, it is enough that they always share the outcome.
    """
    # Words such as tissues have alike rows too, but more than a few rows each.
    if not (_are_codes(texts) or codes.max() >= max(25, len(codes) / 6)):
        return False
    differences, distinct = _differences(study, name, np.vstack(_pairs(codes, ordered)))
    within, across = np.split(differences, 2)
    rises, falls = (across > 0).sum(axis=0), (across < 0).sum(axis=0)
    # What only rises or only falls with a number is that number in other units.
    telling = (rises + falls >= 10) & (rises * falls > 0) & ((~np.isnan(within)).sum(axis=0) >= 15)
    near, far = (np.nanmean(np.abs(pairs[:, telling]), axis=0) for pairs in (within, across))
    ratios = near / far
    fixed_outcome = study.outcome is not None and telling[-1] and ratios[-1] == 0
    # A stage fixes a few coarse columns, such as T and N. A subject fixes an age or a height too.
    fixed = distinct[telling][ratios < 0.05]
    return bool(
        (by_outcome and fixed_outcome and len(within) >= 25)
        or (len(fixed) >= 2 and fixed.max() >= min(codes.max() / 3, 10))
        or (ratios < 0.5).sum() >= max(3, len(ratios) / 4)
        or ((ratios < 0.8).sum() >= max(3, len(ratios) / 2) and not ordered and len(within) >= 100)
    )


def _pairs(codes: Codes, ordered: bool) -> tuple[Codes, Codes]:
    """Pairs of rows with the same code, and pairs with the next code or, unordered, any other.

    Both come from the same codes, and no code gives most of them. Counts repeat where they are
    small, and rows of small counts, like all the non-smokers, are alike without being one subject.
    """
    generator = np.random.default_rng(0)
    shuffled = generator.permutation(np.flatnonzero(codes >= 0))
    by_code = shuffled[np.argsort(codes[shuffled], kind="stable")]
    ascending, sizes = codes[by_code], np.bincount(codes[by_code])
    starts = np.cumsum(sizes) - sizes
    early = np.arange(len(by_code)) - starts[ascending] < 2 * np.median(sizes)
    usable = (np.diff(ascending) == 0) & early[:-1] & (ascending[:-1] < len(sizes) - 1)
    firsts = generator.permutation(np.flatnonzero(usable))[:_PAIRS]
    own = ascending[firsts]
    steps = 1 if ordered else generator.integers(1, len(sizes), len(firsts))
    other = (own + steps) % len(sizes)
    others = starts[other] + (firsts - starts[own]) % sizes[other]
    return by_code[firsts[:, None] + (0, 1)], by_code[np.column_stack([firsts, others])]


def _differences(
    study: Study, name: str, pairs: Codes
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Pairs × (other features, and the outcome), in ranks. Categories differ by 1 at most.

    Also the number of different values in each of those columns.
    """
    step = 1 + len(study.features) // _WITNESSES
    columns = [n for n in range(0, len(study.features), step) if study.features[n].name != name]
    values, unordered = study.values(columns, pairs.ravel()), study.levels[columns] > 0
    if study.covariate_values is not None:
        others = [n for n, covariate in enumerate(study.covariates) if covariate.name != name]
        values = np.column_stack([values, study.covariate_values[pairs.ravel()][:, others]])
        unordered = np.append(unordered, [bool(study.covariates[n].levels) for n in others])
    if outcome := study.outcome:
        values = np.column_stack([values, outcome.values[pairs.ravel()]])
        unordered = np.append(unordered, bool(outcome.classes))
    # One outlier would otherwise decide the mean difference of every feature at once.
    ranks = pd.DataFrame(values).rank().to_numpy()
    distinct = 1 + np.count_nonzero(np.diff(np.sort(ranks, axis=0), axis=0) > 0, axis=0)
    differences = ranks[0::2] - ranks[1::2]
    return np.where(unordered, np.sign(differences), differences), distinct

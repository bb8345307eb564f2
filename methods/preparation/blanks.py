"""What a blank says. It may mean "below the limit of detection", or nothing at all."""

import numpy as np
from scipy.special import logsumexp, softmax

from fanfold.methods.common.arrays import Floats, Mask

WINDOW = 1000
"""Absent blocks are sought among this many neighbouring columns."""
BLANK_ROWS = 1000
"""A table's blanks are judged on about this many rows."""
_MOST_ROWS = 2000
# A block must hold this share of a feature's blanks, and this many rows.
_MATERIAL, _FEWEST_ROWS = 0.2, 3
# The rows that are blank in three columns of an absent block are nearly all blank in six.
# Where each column has many blanks of its own, it takes five and ten to see that.
_COMPARED_SIZES, _SHARP = ((3, 6), (5, 10)), 0.94
# Prior chances that a table's blanks lie mostly in the middle, at the bottom or at the top.
_PLACES = np.array([0.6, 0.35, 0.05])
# The chance that a feature's blanks lie elsewhere than most of the table's do.
_EXCEPTION = 0.03
# A feature that matters is expected to have about this chi-square.
_EFFECT = 16.0
# A chi-square this far above its expectation shows that an absent block goes with the outcome.
_TELLING, _CLEARLY_TELLING = 3.0, 10.0


def in_absent_blocks(missing: Mask) -> Mask:
    """For each column of rows × columns: whether it is blank wherever a block of others is.

    Such blanks mean that a source or a modality is absent. Values below a limit of detection are
    blank together too, but each further column leaves fewer rows that are blank in all.
    """
    rows = missing[:: len(missing) // _MOST_ROWS + 1]
    windows = np.array_split(rows, missing.shape[1] // WINDOW + 1, axis=1)
    return np.concatenate([_in_absent_blocks(window) for window in windows])


def _in_absent_blocks(missing: Mask) -> Mask:
    counts = missing.sum(axis=0)
    gappy = np.flatnonzero((counts >= _FEWEST_ROWS) & (counts < len(missing)))
    absent = np.zeros(missing.shape[1], dtype=bool)
    if len(gappy) < 3:
        return absent
    blanks, counts = missing[:, gappy], counts[gappy]
    numbers = blanks.astype(np.float32)
    shared = numbers.T @ numbers
    overlap = shared / (counts[:, None] + counts - shared).astype(np.float32)
    count = min(_COMPARED_SIZES[-1][1], len(gappy))
    nearest = np.argpartition(-overlap, count - 1, axis=1)[:, :count]
    nearest = np.take_along_axis(nearest, np.argsort(-np.take_along_axis(overlap, nearest, 1)), 1)
    together = np.logical_and.accumulate(blanks[:, nearest], axis=2).sum(axis=0)
    same = together[:, 2] >= 0.98 * np.maximum(counts, counts[nearest[:, 1:3]].max(axis=1))
    sharp = np.zeros(len(gappy), dtype=bool)
    for fewer, more in (sizes for sizes in _COMPARED_SIZES if sizes[1] <= count):
        # Columns that are mostly blank overlap by chance.
        by_chance = len(missing) * (counts[nearest[:, :more]] / len(missing)).prod(axis=1)
        least = np.maximum(_MATERIAL * counts, _FEWEST_ROWS + 1.5 * by_chance)
        # A column that has values where all its partners have none only overlaps their block.
        least = np.maximum(least, _SHARP * blanks[:, nearest[:, 1:more]].all(axis=2).sum(axis=0))
        sharp |= together[:, more - 1] >= np.maximum(_SHARP * together[:, fewer - 1], least)
    cores = (same & (len(missing) - counts >= _FEWEST_ROWS)) | sharp
    # A column with further blanks of its own still lies in the block that it contains.
    inside = (shared[:, cores] == counts[cores]) & (counts[cores] >= _MATERIAL * counts[:, None])
    absent[gappy] = cores | inside.any(axis=1)
    return absent


def _low_and_high_blanks(values: Floats) -> tuple[int, int]:
    """How many columns are blank where related columns foretell a low value, and a high one.

    The outcome plays no part. If blanks fall at random, the two counts are about equal.
    """
    missing = np.isnan(values)
    counts = missing.sum(axis=0)
    gappy = (counts >= _FEWEST_ROWS) & (len(values) - counts >= 3 * _FEWEST_ROWS)
    if not gappy.any():
        return 0, 0
    scores = np.where(
        missing, 0, (_ranks(values) + 0.5) / np.maximum(len(values) - counts, 1) - 0.5
    )
    similarity = scores @ scores.T
    np.fill_diagonal(similarity, 0)
    foretold = (similarity @ scores[:, gappy] * missing[:, gappy]).sum(axis=0)
    return int((foretold < 0).sum()), int((foretold > 0).sum())


def plainly_low(values: Floats) -> bool:
    """Whether the blanks in these columns of a table show a limit of detection."""
    low, high = _low_and_high_blanks(values)
    return low > 1.5 * high and low - high > 4 * np.sqrt(low + high)


def blank_places(values: Floats, typical: Floats, residuals: Floats, known_low: bool) -> Floats:
    """For each numeric feature, what a blank stands for: `typical`, its minimum or its maximum.

    The place is the one that relates the feature best to `residuals`, which is responses × rows
    with unit length. Features share their evidence, so weak ones follow the strong, unless the
    table's blanks are `known_low` already.
    """
    missing = np.isnan(values)
    ranks = _ranks(values)
    known = (~missing).sum(axis=0)
    ends = ((known - 1) / 2, -(len(values) - known + 1) / 2, (len(values) + known - 1) / 2)
    squares = np.array([_chi_squares(np.where(missing, end, ranks), residuals) for end in ends])
    slab = (squares * _EFFECT / (1 + _EFFECT) - len(residuals) * np.log1p(_EFFECT)) / 2
    share = min(0.3, 10 / max(missing.any(axis=0).sum(), 1))
    evidence = np.logaddexp(np.log1p(-share), np.log(share) + slab)
    # Tables × places × features.
    priors = np.log(np.where(np.eye(3), 1 - _EXCEPTION, _EXCEPTION / 2))
    joint = priors[:, :, None] + evidence
    tables = softmax(np.log(_PLACES) + logsumexp(joint, axis=1).sum(axis=1))
    tables = np.array([0.0, 1.0, 0.0]) if known_low else tables
    place = np.tensordot(tables, softmax(joint, axis=1), 1).argmax(axis=0)
    return np.choose(place, [typical, np.nanmin(values, axis=0), np.nanmax(values, axis=0)])


def telling_blanks(missing: Mask, filled: Floats, residuals: Floats, width: int) -> Mask:
    """The features whose being blank says clearly more than their filled value does."""
    indicators = missing - missing.mean(axis=0)
    lines = filled - filled.mean(axis=0)
    lines /= np.maximum(np.linalg.norm(lines, axis=0), 1e-300)
    beyond = indicators - lines * (lines * indicators).sum(axis=0)
    return _chi_squares(beyond, residuals) - len(residuals) > 2 * np.log(width) + 3


def disguised(
    values: Floats, neutral: Mask, residuals: Floats, generator: np.random.Generator
) -> Floats:
    """Where an absent block goes with the outcome, its blanks take values drawn from other rows.

    A forest would otherwise recognise the source by its rows all lying at the median.
    """
    features = np.flatnonzero(neutral)
    missing = np.isnan(values[:, features])
    telling = _chi_squares(missing.astype(float), residuals) > _TELLING + len(residuals)
    values = values.copy() if telling.any() else values
    # Each row copies one donor as far as it can, so that the features stay correlated.
    donors = generator.random(len(values))
    for feature, blank in zip(features[telling], missing.T[telling], strict=True):
        known = values[~blank, feature]
        values[blank, feature] = known[(donors[blank] * len(known)).astype(np.intp)]
    return values


def telling_source(missing: Mask, residuals: Floats) -> Mask:
    """The rows that lack the block that goes most clearly with the outcome, if any does.

    `missing` has the columns of absent blocks, and `residuals` is centred.
    """
    lengths = np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-300)
    squares = _chi_squares(missing.astype(float), residuals / lengths)
    return missing[:, squares.argmax()] & (squares.max() > _CLEARLY_TELLING + len(residuals))


def _ranks(values: Floats) -> Floats:
    """From 0 in each column, with blanks last. Tied values share their mean rank."""
    forward, backward = (
        np.argsort(np.argsort(each, axis=0, kind="stable"), axis=0)
        for each in (values, values[::-1])
    )
    return (forward + backward[::-1]).astype(np.float32) / 2


def _chi_squares(columns: Floats, residuals: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    lengths = np.maximum((centred**2).sum(axis=0), 1e-9)
    return len(columns) * ((residuals @ centred) ** 2).sum(axis=0) / lengths

"""Orthonormal columns from the ranks of features, for any subset of the rows."""

import math

import numpy as np

from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.compiled import kernel

BLANK = 8
"""The order of the column that says whether a value is blank."""
FEWEST_BLANKS = 3
# A column is dropped when no more than this share of its variance is new.
REDUNDANT = 1e-3


@kernel(fastmath=True, error_model="numpy")
def fill_columns(
    ranks: Ints,
    rows: Ints,
    levels: Ints,
    neutral_blanks: Mask,
    curves: Floats,
    work: Ints,
    table: Floats,
    columns: Floats,
    labels: Ints,
) -> int:
    """Writes `columns`, and each one's feature and order into `labels`. Returns their count.

    `ranks` is features × rows of dense ranks from 1, with 0 for a blank. A column takes one value
    for each distinct rank, so Gram–Schmidt works on a `table` of those values. The table depends
    only on the pattern of ties, and is kept for as long as that stays the same.
    """
    tally, sizes, places, orders = work[0], work[1], work[2], work[3]
    weights = table[-1]
    written = kept = distinct = 0
    for feature in range(len(ranks)):
        for rank in range(ranks.shape[1] + 1):
            tally[rank] = 0
        for row in rows:
            tally[ranks[feature, row]] += 1
        same = feature > 0 and levels[feature] == levels[feature - 1]
        count = 0
        for rank in range(ranks.shape[1] + 1):
            size = tally[rank]
            tally[rank] = count
            if size > 0 or rank == 0:
                same &= sizes[count] == size
                sizes[count] = size
                count += 1
        blanks, present = sizes[0], len(rows) - sizes[0]
        if not (same and count == distinct):
            distinct, kept = count, 0
            for place in range(distinct):
                weights[place] = sizes[place] if place else 0
            for order in range(distinct - 2 if levels[feature] else min(len(curves), distinct - 2)):
                new, below, mean, variance = table[kept], 0, 0.0, 0.0
                for place in range(1, distinct):
                    share = (below + sizes[place] / 2) / present
                    below += sizes[place]
                    if levels[feature]:
                        new[place] = place == order + 1
                    else:
                        new[place] = curves[order, int(share * curves.shape[1])]
                    mean += weights[place] * new[place] / present
                new[0] = mean
                for place in range(distinct):
                    new[place] -= mean
                    variance += weights[place] * new[place] ** 2
                for earlier in range(kept + 1):
                    product = np.float32(0)
                    for place in range(distinct):
                        product += weights[place] * new[place] * table[earlier, place]
                    if earlier < kept:
                        for place in range(distinct):
                            new[place] -= product * table[earlier, place]
                    elif product > REDUNDANT * variance + 1e-6:
                        for place in range(distinct):
                            new[place] /= np.float32(math.sqrt(product))
                        orders[kept] = 0 if levels[feature] else order
                        kept += 1
        indicated = min(blanks, present) >= FEWEST_BLANKS and not neutral_blanks[feature]
        if indicated:
            for place in range(distinct):
                table[kept, place] = -math.sqrt(blanks / present / len(rows))
            table[kept, 0], orders[kept] = math.sqrt(present / blanks / len(rows)), BLANK
        for position in range(len(rows)):
            places[position] = tally[ranks[feature, rows[position]]]
        for column in range(kept + indicated):
            for position in range(len(rows)):
                columns[written, position] = table[column, places[position]]
            labels[0, written], labels[1, written] = feature, orders[column]
            written += 1
    return written

"""Orthonormal columns from the ranks of features, for any subset of the rows."""

import math

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.compiled import kernel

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
    tally, sizes, places, orders, last_sizes = work[0], work[1], work[2], work[3], work[4]
    weights = table[-1]
    written = kept = distinct = 0
    for feature in range(len(ranks)):
        own, count, changes = ranks[feature], 0, 0
        for rank in range(len(own) + 1):
            tally[rank] = 0
        for position in range(len(rows)):
            places[position] = own[rows[position]]
            tally[places[position]] += 1
        for rank in range(len(own) + 1):
            size, tally[rank] = tally[rank], count
            # Without a branch, which would be mispredicted at every row that is left out.
            occurs = (size > 0) | (rank == 0)
            changes += occurs & (last_sizes[count] != size)
            sizes[count] = size
            count += occurs
        for position in range(len(rows)):
            places[position] = tally[places[position]]
        blanks, present = sizes[0], len(rows) - sizes[0]

        if changes or count != distinct or levels[feature] != levels[feature - 1]:
            distinct, kept, below, step = count, 0, 0, curves.shape[1] / max(present, 1)
            for place in range(1, distinct):
                weights[place], tally[place] = sizes[place], step * (below + sizes[place] / 2)
                below += sizes[place]
            for place in range(distinct):
                last_sizes[place] = sizes[place]
            for order in range(distinct - 2 if levels[feature] else min(len(curves), distinct - 2)):
                new, curve = table[kept], curves[min(order, len(curves) - 1)]
                for place in range(distinct):
                    new[place] = curve[tally[place]]
                for place in range(distinct if levels[feature] else 0):
                    new[place] = place == order + 1
                mean = variance = np.float32(0)
                for place in range(distinct):
                    mean += weights[place] * new[place]
                new[0] = mean = mean / np.float32(present)
                for place in range(distinct):
                    new[place] -= mean
                    variance += weights[place] * new[place] * new[place]
                for earlier in range(kept + 1):
                    old, product = table[earlier], np.float32(0)
                    for place in range(distinct):
                        product += weights[place] * new[place] * old[place]
                    if earlier < kept:
                        for place in range(distinct):
                            new[place] -= product * old[place]
                    elif product > REDUNDANT * variance + 1e-6:
                        factor = np.float32(1 / math.sqrt(product))
                        for place in range(distinct):
                            new[place] *= factor
                        orders[kept] = 0 if levels[feature] else order
                        kept += 1

        indicated = min(blanks, present) >= FEWEST_BLANKS and not neutral_blanks[feature]
        if indicated:
            for place in range(distinct):
                table[kept, place] = -math.sqrt(blanks / present / len(rows))
            table[kept, 0], orders[kept] = math.sqrt(present / blanks / len(rows)), BLANK
        for column in range(kept + indicated):
            values, into = table[column], columns[written]
            for position in range(len(rows)):
                into[position] = values[places[position]]
            labels[0, written], labels[1, written] = feature, orders[column]
            written += 1
    return written

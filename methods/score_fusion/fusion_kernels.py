"""Inner loops of pairwise fusion. In every row the controls come first, then the cases.

Ranks are doubled and count from zero, so that the mean rank of a tie is a whole number.
Indices are made unsigned because numba would otherwise test each for wrapping around.
"""

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Numbers
from fanfold.methods.common.compiled import kernel

POSITION_BITS = 30


@kernel
def unpack_ranks(keys: Ints, ranks: Ints) -> None:
    """Fills `ranks` from sorted keys that hold a score above the bits of its position."""
    size = keys.shape[1]
    for system in range(len(keys)):
        row, ranked, start = keys[system], ranks[system], 0
        for last in range(size):
            ranked[np.uint64(row[last] & (2**POSITION_BITS - 1))] = 2 * last
            if last + 1 == size or row[last + 1] >> POSITION_BITS != row[last] >> POSITION_BITS:
                if start < last:
                    for tied in range(start, last + 1):
                        ranked[row[tied] & (2**POSITION_BITS - 1)] = start + last
                start = last + 1


@kernel
def add_correlations(values: Numbers, pairs: Ints, start: int, stop: int, totals: Floats) -> None:
    """Adds each pair's Pearson correlation over one class: nothing, if either is constant."""
    for pair in range(len(pairs)):
        first, second = values[pairs[pair, 0]], values[pairs[pair, 1]]
        # Measuring from the first case keeps the sums small, and a constant's exactly zero.
        origin_a, origin_b = np.float64(first[start]), np.float64(second[start])
        sum_a = sum_b = square_a = square_b = product = 0.0
        for case in range(np.uint64(start), np.uint64(stop)):
            a, b = first[case] - origin_a, second[case] - origin_b
            sum_a += a
            sum_b += b
            square_a += a * a
            square_b += b * b
            product += a * b
        size = stop - start
        spread = (square_a - sum_a * sum_a / size) * (square_b - sum_b * sum_b / size)
        if spread > 0:
            totals[pair] += (product - sum_a * sum_b / size) / np.sqrt(spread)


@kernel
def count_rank_wins(ranks: Ints, pairs: Ints, controls: int, wins: Ints) -> None:
    """Twice the Mann-Whitney U of each pair's rank sum, by counting in place of sorting."""
    size = ranks.shape[1]
    below = np.empty(4 * size, np.int32)
    for pair in range(len(pairs)):
        first, second = ranks[pairs[pair, 0]], ranks[pairs[pair, 1]]
        # Without ties every doubled rank is even, and half of the counters will do.
        bits = 0
        for case in range(size):
            bits |= first[case] + second[case]
        shift = 1 - (bits & 1)
        length = (4 * size) >> shift
        below[:length] = 0
        for case in range(controls):
            below[np.uint64(((first[case] + second[case]) >> shift) + 1)] += 1
        running = 0
        for level in range(length):
            running += below[level]
            below[level] = running
        total = 0
        for case in range(np.uint64(controls), np.uint64(size)):
            level = (first[case] + second[case]) >> shift
            total += below[np.uint64(level)] + below[np.uint64(level + 1)]
        wins[pair] = total


@kernel
def pack_sums(scores: Floats, pairs: Ints, controls: int, steps: float, keys: Ints) -> None:
    """Fills `keys` with 2 × each pair's summed score, in whole steps, + 1 for a case."""
    for pair in range(len(pairs)):
        first, second, row = scores[pairs[pair, 0]], scores[pairs[pair, 1]], keys[pair]
        for case in range(len(row)):
            level = keys.dtype.type((first[case] + second[case]) * steps + 0.5)
            row[case] = 2 * level + (case >= controls)


@kernel
def count_sorted_wins(keys: Ints, wins: Ints) -> None:
    """Twice the Mann-Whitney U, from the keys of `pack_sums` once they are sorted."""
    size = keys.shape[1]
    for pair in range(len(keys)):
        row = keys[pair]
        cases = positions = tied = 0
        for position in range(size):
            cases += row[position] & 1
            positions += (row[position] & 1) * position
        for position in range(size - 1):
            tied += (row[position] ^ row[position + 1]) == 1
        total = 2 * positions - cases * (cases - 1)
        if tied:
            level = -1
            equal_controls = 0
            for key in row:
                if key >> 1 != level:
                    level, equal_controls = key >> 1, 0
                total -= (key & 1) * equal_controls
                equal_controls += 1 - (key & 1)
        wins[pair] = total


@kernel
def interpolate_rows(points: Floats, table: Floats, rows: Floats, limit: float) -> None:
    """Replaces points by the table's values: its columns span ± limit; `rows` are fractional."""
    steps = table.shape[1] - 1
    scale = steps / (2 * limit)
    curve = np.empty(steps + 1, np.float32)
    for system in range(len(points)):
        lower = min(int(rows[system]), len(table) - 2)
        below, above, share = table[lower], table[lower + 1], np.float32(rows[system] - lower)
        for step in range(steps + 1):
            curve[step] = below[step] + (above[step] - below[step]) * share
        row = points[system]
        for case in range(len(row)):
            place = (row[case] + limit) * scale
            step = min(max(int(place), 0), steps - 1)
            left, right = curve[np.uint64(step)], curve[np.uint64(step + 1)]
            row[case] = left + (right - left) * (place - step)

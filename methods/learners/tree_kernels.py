"""Growing and walking trees. On a few hundred rows, libraries spend most of their time on set-up.

Scalar loops on arrays that the caller allocates: NumPy calls are what make numba slow to compile.
"""

from numba import uint64

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.compiled import kernel

BINS = 32


@kernel(error_model="numpy")
def grow_tree(
    columns: Floats,
    ranks: Ints,
    targets: Floats,
    rows: Ints,
    tried: int,
    leaf: int,
    seed: int,
    order: Ints,
    bins: Floats,
    counts: Ints,
    filled: Ints,
    nodes: Ints,
    threshold: Floats,
    value: Floats,
) -> int:
    """Grows a least-squares tree on `rows`, and returns its number of nodes.

    `columns` and `ranks` are features × rows. A node tries `tried` random features, and more until
    one can be split, each cut into at most `BINS` even ranges of rank. `order` holds each feature
    once. `bins` (BINS × targets), `counts` and `filled` (BINS each) are zeros to work in. `nodes`
    receives the feature, the left child (the right one follows it; 0 at a leaf), and the start and
    stop of the node's rows.

    The first target is kept out of the loops over targets, whose set-up costs more than its sums.
    """
    width = targets.shape[1]
    nodes[0, 3] = len(rows)
    count = 1
    for node in range(len(nodes)):
        if node == count:
            break
        start, stop = nodes[node, 2], nodes[node, 3]
        size = stop - start
        mixed = False
        own = rows[start:stop]
        for k in range(width):
            total = 0.0
            for i in range(size):
                total += targets[own[i], k]
                mixed |= targets[own[i], k] != targets[own[0], k]
            value[node, k] = total / size
        if not mixed or size < 2 * leaf:
            continue

        best, feature, cut = -1.0, 0, 0
        for attempt in range(len(order)):
            if attempt >= tried and best >= 0:
                break
            # Park and Miller's generator: passing NumPy's costs more than growing a small tree.
            seed = seed * 48271 % 2147483647
            other = attempt + seed % (len(order) - attempt)
            j = order[other]
            order[other], order[attempt] = order[attempt], j
            ranked = ranks[j]
            low = high = ranked[own[0]]
            for i in range(size):
                rank = ranked[own[i]]
                low = rank if rank < low else low
                high = rank if rank > high else high
            shift = 0
            while (high - low) >> shift >= len(bins):
                shift += 1
            for i in range(size):
                row = own[i]
                b = uint64((ranked[row] - low) >> shift)
                counts[b] += 1
                bins[b, 0] += targets[row, 0]
                for k in range(1, width):
                    bins[b, k] += targets[row, k]
            # Listing the filled bins first spares a branch that cannot be predicted.
            used = 0
            for b in range(1, ((high - low) >> shift) + 1):
                filled[uint64(used)] = b
                used += counts[uint64(b)] > 0
            # Bin 0 is never empty, and gathers the others in turn: it is the left side of the cut.
            left, first = counts[0], bins[0, 0]
            for place in range(used):
                b = filled[place]
                excess = first - left * value[node, 0]
                gain = excess * excess
                first += bins[b, 0]
                bins[b, 0] = 0
                for k in range(1, width):
                    excess = bins[0, k] - left * value[node, k]
                    gain += excess * excess
                    bins[0, k] += bins[b, k]
                    bins[b, k] = 0
                gain /= left * (size - left)
                if gain > best and leaf <= left <= size - leaf:
                    best, feature, cut = gain, j, low + (b << shift)
                left += counts[b]
                counts[b] = 0
            counts[0] = 0
            for k in range(width):
                bins[0, k] = 0
        if best < 0:
            continue

        middle, below, above = start, -1e300, 1e300
        for i in range(start, stop):
            row = rows[i]
            x = columns[feature, row]
            if ranks[feature, row] < cut:
                rows[i], rows[middle] = rows[middle], row
                middle += 1
                below = x if x > below else below
            elif x < above:
                above = x
        threshold[node] = (below + above) / 2
        nodes[node, 0], nodes[node, 1] = feature, count
        nodes[count, 2], nodes[count, 3] = start, middle
        nodes[count + 1, 2], nodes[count + 1, 3] = middle, stop
        count += 2
    return count


@kernel
def add_leaves(
    design: Floats,
    roots: Ints,
    steps: Ints,
    threshold: Floats,
    value: Floats,
    counted: Mask,
    walking: Ints,
    total: Floats,
) -> None:
    """Adds to `total` the value of the leaf that each row reaches in each tree.

    `steps` is nodes × (feature, left, right, whether it splits), and a leaf leads to itself.
    `counted` is trees × rows, or empty if all count. `walking` is 2 × rows, to work in.
    The rows take each step together, with no branch to mispredict and no wait for one row's load.
    """
    rows, nodes = walking[0], walking[1]
    for tree in range(len(roots)):
        left = 0
        for row in range(len(design)):
            nodes[row], rows[uint64(left)] = roots[tree], row
            left += len(counted) == 0 or counted[tree, row]
        while left:
            count, left = left, 0
            for place in range(count):
                row = rows[place]
                node = nodes[row]
                goes_right = not design[row, steps[node, 0]] < threshold[node]
                nodes[row] = node = steps[node, uint64(1 + goes_right)]
                rows[uint64(left)] = row
                left += steps[node, 3]
        for row in range(len(design)):
            if len(counted) == 0 or counted[tree, row]:
                total[row, 0] += value[nodes[row], 0]
                for k in range(1, value.shape[1]):
                    total[row, k] += value[nodes[row], k]

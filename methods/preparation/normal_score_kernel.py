"""Interpolation with knots of its own for each column, which NumPy does one column at a time."""

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.compiled import kernel


@kernel
def count_knots_passed(values: Floats, middles: Floats, slopes: Floats, passed: Floats) -> None:
    """Replaces each value by how many intervals lie below it, and the share of the one it is in.

    `middles` and `slopes` are intervals × columns. A value that several knots share goes halfway
    through them, as tied ranks do.
    """
    for row in range(len(values)):
        for column in range(len(passed)):
            passed[column] = 0.0
        for interval in range(len(middles)):
            for column in range(len(passed)):
                offset = values[row, column] - middles[interval, column]
                passed[column] += min(max(0.5 + offset * slopes[interval, column], 0.0), 1.0)
        for column in range(len(passed)):
            values[row, column] = passed[column]

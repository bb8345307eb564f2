"""Coordinate descent for a quadratic with an L1 penalty (Friedman, Hastie and Tibshirani 2010)."""

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.compiled import kernel


@kernel
def descend(hessian: Floats, pull: Floats, point: Floats, l1: float, tolerance: float) -> None:
    """Moves `point` to the minimum, and keeps `pull` as the quadratic's negative gradient there.

    The first coordinate is the intercept, which has no penalty.
    """
    for _ in range(1000):
        gained = 0.0
        for j in range(len(point)):
            free = pull[j] + hessian[j, j] * point[j]
            cut = l1 if j else 0.0
            shrunk = free - cut if free > cut else free + cut if free < -cut else 0.0
            moved = shrunk / hessian[j, j]
            step = moved - point[j]
            if step != 0.0:
                point[j] = moved
                gained += hessian[j, j] * step * step
                for k in range(len(point)):
                    pull[k] -= hessian[j, k] * step
        if gained < tolerance:
            return

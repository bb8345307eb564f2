"""k nearest neighbours. Unlike scikit-learn's, the model is plain arrays, and needs no pickle."""

from dataclasses import dataclass

import numpy as np

from fanfold.methods.common.arrays import Floats
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.distances import nearest


@dataclass(frozen=True)
class Neighbours:
    rows: Floats
    targets: Floats
    count: int

    def predict(self, design: Floats) -> Floats:
        return self.targets[nearest(design, self.rows, self.count)].mean(axis=1)


def fit_neighbours(rows: Rows, generator: np.random.Generator) -> Neighbours:
    # Ties are broken by position, and a table is often sorted by its outcome.
    order = generator.permutation(len(rows))
    return Neighbours(rows.values[order], rows.outcome.targets[order], round(len(order) ** 0.5))

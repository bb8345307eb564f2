"""A ridge regression on every feature of a wide table, against which panels are measured."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.baseline import fit_baseline
from fanfold.methods.learners.penalised import calibration_line
from fanfold.methods.preparation.design import fit_preparation

_CELLS_AT_ONCE = 250_000
# Standardised values are clipped here, so that no outlier sets two rows apart.
_FARTHEST = 3.0
# Noise variance over signal variance.
_PENALTIES = np.geomspace(1 / 100, 30, 15)[:, None]
# Scores keep this much where held-out rows see nothing in them, so that they still rank subjects.
_LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class RowKernel:
    """The inner products of some rows' standardised features.

    The table is read once for all splits, so the scaling is shared. It sees no outcome.
    """

    positions: Ints
    """Of those rows in their table, in order."""
    products: NDArray[np.float32]

    @classmethod
    def of(cls, rows: Rows) -> "RowKernel":
        products = np.zeros((len(rows), len(rows)), dtype=np.float32)
        pieces = len(rows) * rows.width // _CELLS_AT_ONCE + 1
        for features in np.array_split(np.arange(rows.width), pieces):
            design = _standardised(rows.columns(features), rows.levels[features])
            products += design @ design.T
        return cls(rows.positions, products)

    def predict(self, training: Rows, held_out: Rows, generator: np.random.Generator) -> Floats:
        """NaN for held-out rows that the kernel lacks."""
        training = training[np.isin(training.positions, self.positions)]
        inside = np.isin(held_out.positions, self.positions)
        predictions = np.full((len(held_out), len(training.outcome.columns)), np.nan)
        if training.subjects > 1:
            predictions[inside] = self._predict(training, held_out[inside], generator)
        return predictions

    def _predict(self, training: Rows, held_out: Rows, generator: np.random.Generator) -> Floats:
        own, new = (np.searchsorted(self.positions, r.positions) for r in (training, held_out))
        baseline = fit_baseline(training)
        context = baseline.context.of_training(training)
        new_context = baseline.context.of_new(np.hstack([held_out.covariates, held_out.depth]))
        # The fit is to what the intercept, covariates, batch and depth leave of the features.
        used = baseline.context.explains_features | (np.arange(context.shape[1]) == 0)
        lines, kernel = context[:, used], self.products[np.ix_(own, own)].astype(np.float64)
        inverse = np.linalg.pinv(lines, rcond=1e-6)
        left = kernel - lines @ (inverse @ kernel)
        left -= left @ inverse.T @ lines.T
        size = max(np.trace(left) / len(left), 1e-12)
        spectrum, vectors = np.linalg.eigh(left / size)
        across = self.products[np.ix_(new, own)] - new_context[:, used] @ (inverse @ kernel)

        offsets, scores = context @ baseline.slopes, new_context @ baseline.slopes
        folds, fixed = training.folds(10, generator), round(np.trace(inverse @ lines))
        for number, response in enumerate(training.outcome.responses(training.batch)):
            _, residual, curvature = response.loss(offsets[:, number])
            step = (residual - lines @ (inverse @ residual)) / max(curvature.mean(), 0.01)
            dual, unseen = _ridge(np.maximum(spectrum, 0), vectors, step, folds, fixed)
            unseen -= lines @ (inverse @ unseen)
            intercept, slope = calibration_line(unseen, response, offsets[:, number])
            slope = max(slope, _LEAST_SLOPE)
            offsets[:, number] += intercept + slope * unseen
            scores[:, number] += intercept + slope * across @ dual / size
        return training.outcome.link(offsets)(scores)


def _ridge(
    spectrum: Floats, vectors: Floats, target: Floats, folds: Ints, fixed: int
) -> tuple[Floats, Floats]:
    """The dual coefficients at the most likely penalty, and each row's fit without its fold.

    `fixed` directions were projected out, and do not count towards the likelihood.
    """
    rotated, variances = vectors.T @ target, spectrum + _PENALTIES
    volumes = np.log(variances).sum(axis=1) - fixed * np.log(_PENALTIES[:, 0])
    misfit = (len(target) - fixed) * np.log((1 / variances) @ rotated**2 + 1e-300)
    precisions = 1 / variances[np.argmin(volumes + misfit)]
    # The projected directions get the precision of an unseen row, or they would give a fold away.
    precisions[:fixed] = precisions[fixed:].mean() if len(target) > fixed else 1.0
    dual, unseen = vectors @ (precisions * rotated), target.copy()
    for fold in np.unique(folds):
        block = vectors[folds == fold]
        unseen[folds == fold] -= np.linalg.solve(block * precisions @ block.T, dual[folds == fold])
    return dual, unseen


def _standardised(values: Floats, levels: Ints) -> NDArray[np.float32]:
    """Positive columns that span more than a factor of ten are logged. Blanks lie at the mean."""
    if levels.any():
        categories = values[:, levels > 0]
        dummies = fit_preparation(categories, levels[levels > 0]).apply(categories)
        numbers = _standardised(values[:, levels == 0], levels[levels == 0])
        return np.hstack([numbers, dummies.astype(np.float32)])
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    logged = (low > 0) & (high > 10 * low)
    # Shifted and scaled first, so that single precision loses nothing that matters.
    values -= np.where(logged, 0, low)
    values /= np.where(high > low, high - low, 1)
    design = values.astype(np.float32)
    design[:, logged] = np.log(np.maximum(design[:, logged], 1e-30))
    blank = np.isnan(design)
    counts = np.maximum(len(design) - blank.sum(axis=0), 1).astype(np.float32)
    design[blank] = 0
    design -= design.sum(axis=0) / counts
    design[blank] = 0
    design /= np.maximum(np.sqrt(np.einsum("ij,ij->j", design, design) / counts), 1e-20)
    return np.clip(design, -_FARTHEST, _FARTHEST, out=design)

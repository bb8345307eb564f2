"""Training rows by modality. What several methods need of them is worked out once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from zlib import crc32

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.common.rows import Rows
from fanfold.methods.fusion.strategy import DIMENSIONS, NEIGHBOURS
from fanfold.methods.learners.baseline import training_context, with_baseline
from fanfold.methods.learners.encoding import Encoding, has_all, prepare
from fanfold.methods.learners.fitting import fit_and_leave_out, fit_learner
from fanfold.methods.learners.learner import Fitted, Learner, Predictor
from fanfold.methods.learners.options import Imputation, Options
from fanfold.methods.learners.stack import Fit, Member
from fanfold.methods.preparation.blanks import in_absent_blocks

# From this many rows, a learner's own held-out predictions or fewer folds set weights as well.
_MANY_ROWS = 400
_INNER_FOLDS, _FEW_INNER_FOLDS = 5, 3
FOREST = "random_forest"


@dataclass(frozen=True)
class Modality:
    columns: Ints
    imputation: Imputation = "auto"
    dimensions: int = DIMENSIONS
    neighbours: int = NEIGHBOURS
    bandwidth: float = 1.0


@dataclass(frozen=True)
class Modalities:
    given: Rows
    settings: Mapping[str, Modality]
    seed: int
    trees: int

    @cached_property
    def rows(self) -> Rows:
        """With the baseline that all modalities share."""
        return with_baseline(self.given)

    @cached_property
    def each(self) -> list["Prepared"]:
        """Each modality, on the rows that have it."""
        return [self._prepare(name, modality) for name, modality in self.settings.items()]

    @cached_property
    def joined(self) -> "Prepared":
        """All modalities side by side, on the rows that have every one."""
        if len(self.each) == 1:
            return self.each[0]
        encoding = replace(
            self.each[0].encoding,
            parts=tuple(each.encoding.parts[0] for each in self.each),
            preparations=tuple(each.encoding.preparations[0] for each in self.each),
        )
        present = np.logical_and.reduce([each.present for each in self.each])
        design = np.hstack([each.design[present[each.present]] for each in self.each])
        return self._prepared(tuple(self.settings), encoding, present, design)

    def _prepare(self, name: str, modality: Modality) -> "Prepared":
        columns, several = modality.columns, len(self.settings) > 1
        present = has_all(self.rows.values, [columns] if several else [])
        rows = self.rows[present].only(columns)
        if several:  # Among the rows that have the modality, its absence explains no blank.
            neutral = rows.neutral_blanks & in_absent_blocks(np.isnan(rows.values))
            rows = replace(rows, neutral_blanks=neutral)
        preparation, design = prepare(
            rows, modality.imputation, seeded(self.seed, "imputation", name)
        )
        context = rows.baseline.context if rows.baseline else None
        encoding = Encoding((columns,), (preparation,), several, context)
        return self._prepared((name,), encoding, present, design)

    def _prepared(
        self, names: tuple[str, ...], encoding: Encoding, present: Mask, design: Floats
    ) -> "Prepared":
        rows = self.rows[present].holding(design)
        return Prepared(names, encoding, present, rows, self.seed, Options(trees=self.trees))


@dataclass(frozen=True)
class Prepared:
    """One modality, or several side by side, ready for the learners."""

    names: tuple[str, ...]
    encoding: Encoding
    present: Mask
    """Which training rows have it."""
    rows: Rows
    """Those rows, holding the design."""
    seed: int
    options: Options
    _learners: dict[str, Fitted] = field(default_factory=dict, init=False)
    _held_out: dict[str, Floats] = field(default_factory=dict, init=False)

    @property
    def design(self) -> Floats:
        return self.rows.values

    def learner(self, choice: str) -> Learner:
        """On the design as it is. Fitted once, for all the methods that ask."""
        return self._fitted(choice)[0]

    def member(self, choice: str = FOREST) -> Member:
        return Member(choice, (Fit(self.encoding, self.learner(choice)),), self.names)

    def held_out(self, choice: str) -> Floats:
        """The same learner's out-of-fold predictions."""
        if choice not in self._held_out:
            self._held_out[choice] = self.validated(choice, self.design, self._fitted(choice))
        return self._held_out[choice]

    def _fitted(self, choice: str) -> Fitted:
        if choice not in self._learners:
            self._learners[choice] = self.fit_all(choice, self.design)
        return self._learners[choice]

    def fit_all(self, choice: str, design: Floats) -> Fitted:
        """A learner on any columns derived from the design."""
        generator = seeded(self.seed, choice, self.names, b"")
        return fit_and_leave_out(choice, self.rows.holding(design), generator, self.options)

    def fit(self, choice: str, design: Floats, chosen: Mask) -> Learner:
        """The same on some of the rows."""
        generator = seeded(self.seed, choice, self.names, chosen.tobytes())
        return fit_learner(choice, self.rows.holding(design)[chosen], generator, self.options)

    def validated(self, choice: str, design: Floats, fitted: Fitted) -> Floats:
        """Held-out predictions for what `fit_all` gave."""
        if fitted[1] and len(design) >= _MANY_ROWS:
            return fitted[1]()
        return self.out_of_fold(design, partial(self.fit, choice, design))

    def out_of_fold(self, design: Floats, fit: Callable[[Mask], Predictor]) -> Floats:
        """Each row's prediction by a fit to the inner folds that it is not in."""
        count = _INNER_FOLDS if len(design) < _MANY_ROWS else _FEW_INNER_FOLDS
        folds = self.rows.folds(count, seeded(self.seed, "inner folds"))
        predictions = np.tile(self.rows.outcome.average, (len(design), 1))
        # Rows that are all of one group have no others to be predicted from.
        for fold in np.unique(folds) if folds.any() else ():
            unseen = folds == fold
            context = training_context(self.rows[unseen]) if self.rows.baseline else None
            predictions[unseen] = fit(~unseen).predict(design[unseen], context)
        return predictions

    def spread_out(self, predictions: Floats) -> Floats:
        """A row for every training row, NaN for those that lack this modality."""
        spread = np.full((len(self.present), predictions.shape[1]), np.nan)
        spread[self.present] = predictions
        return spread


def seeded(seed: int, *purpose: object) -> np.random.Generator:
    """The same draws for the same purpose, whichever other methods are fitted."""
    return np.random.default_rng([seed, crc32(repr(purpose).encode())])

"""From raw values to a design that any learner takes: no gaps, dummies for categories, one scale.

Everything is learnt from the training rows, and a new row's result depends on no other new row.
"""

from dataclasses import dataclass, replace

import numpy as np

from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.learners.options import Imputation
from fanfold.methods.preparation.forest_imputation import ImputingForest, fit_imputing_forests

# A feature's rarer categories go without, so that a column of postcodes cannot exhaust memory.
_MOST_DUMMIES = 100
# Dummies share the spread of an even split. Their own would make a rare category an outlier.
_DUMMY_SPREAD = 0.5

NUMERIC, BLANK = -1, -2


@dataclass(frozen=True)
class Preparation:
    fill: Floats
    """For each feature, what stands in for a missing value."""
    source: Ints
    """For each column of the design, its feature."""
    category: Ints
    """For each column, the code that it is a dummy of, `NUMERIC`, or `BLANK` for an indicator."""
    centre: Floats
    spread: Floats
    """Infinite for a column that did not vary, which is then 0 whatever a new row holds."""
    refills: tuple[ImputingForest, ...] = ()

    @property
    def numeric(self) -> Mask:
        return self.category == NUMERIC

    def apply(self, values: Floats) -> Floats:
        missing = np.isnan(values)
        design = _expand(values, missing, self.fill, self.source, self.category)
        design -= self.centre
        design /= self.spread
        for refill in self.refills:
            refill.apply(design, missing)
        return design


def fit_preparation(
    values: Floats,
    levels: Ints,
    imputation: Imputation = "median",
    generator: np.random.Generator | None = None,
    scale: bool = True,
    indicated: Mask | None = None,
    fill: Floats | None = None,
) -> Preparation:
    """A missing category becomes the commonest one, unless a forest predicts it.

    A feature with two categories gets one dummy, and one with more gets a dummy for each. Each
    `indicated` feature gets one more, for being blank. `fill` replaces the numeric features' own.
    """
    missing = np.isnan(values)
    fill = typical_values(values, imputation == "minimum") if fill is None else fill.copy()
    categories = [np.array([NUMERIC])] * len(levels)
    for feature in np.flatnonzero(levels):
        codes = values[~missing[:, feature], feature].astype(np.intp)
        counts = np.bincount(codes, minlength=levels[feature])
        fill[feature], categories[feature] = counts.argmax(), _dummy_codes(counts)
    for feature in () if indicated is None else np.flatnonzero(indicated):
        categories[feature] = np.append(categories[feature], BLANK)
    source = np.repeat(np.arange(len(levels)), [len(codes) for codes in categories])
    category = np.concatenate([np.arange(0), *categories])

    centre, spread = np.zeros(len(source)), np.ones(len(source))
    if scale:
        design = _expand(values, missing, fill, source, category)
        centre = design.mean(axis=0)
        spread = np.where(category == NUMERIC, design.std(axis=0), _DUMMY_SPREAD)
        spread[(spread == 0) | np.all(design == design[0], axis=0)] = np.inf
    preparation = Preparation(fill, source, category, centre, spread)
    if imputation != "forest":
        return preparation
    generator = generator or np.random.default_rng(0)
    refills = fit_imputing_forests(preparation.apply(values), missing, source, generator)
    return replace(preparation, refills=refills)


def design_width(levels: Ints) -> int:
    """Columns, once categories have become dummies."""
    return int(np.where(levels > 2, levels, 1).sum())


def independent_design(values: Floats, preparation: Preparation) -> tuple[Floats, Ints]:
    """A design whose correlations are not singular, and the feature behind each of its columns.

    It has no constant column, nor the first of a set of dummies.
    """
    design = preparation.apply(values)
    varying = np.flatnonzero(np.ptp(design, axis=0) > 0)
    owners = preparation.source[varying]
    kept = (np.diff(owners, prepend=-1) == 0) | (np.bincount(owners)[owners] == 1)
    return design[:, varying[kept]], owners[kept]


def typical_values(values: Floats, minimum: bool = False) -> Floats:
    """Each feature's median or minimum; 0 if it has no value. Far quicker than `nanmedian`."""
    ascending = np.sort(values, axis=0)
    last = np.maximum(len(values) - 1 - np.isnan(values).sum(axis=0), 0)
    features = np.arange(values.shape[1])
    middle = (ascending[last // 2, features] + ascending[(last + 1) // 2, features]) / 2
    return np.nan_to_num(ascending[0] if minimum else middle).astype(float)


def _dummy_codes(counts: Ints) -> Ints:
    if len(counts) <= 2:
        return np.array([len(counts) - 1])
    commonest = np.argsort(-counts, kind="stable")
    return np.sort(commonest[: np.clip(np.count_nonzero(counts), 1, _MOST_DUMMIES)])


def _expand(values: Floats, missing: Mask, fill: Floats, source: Ints, category: Ints) -> Floats:
    design = np.where(missing, fill, values)
    if (category == NUMERIC).all():
        return np.ascontiguousarray(design)
    design = design.take(source, axis=1)
    design[:, category == BLANK] = missing[:, source[category == BLANK]]
    dummies = category >= 0
    design[:, dummies] = design[:, dummies] == category[dummies]
    return design

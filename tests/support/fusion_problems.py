"""Simulated problems, each built to suit one way of fusing. A problem is (modalities, outcome)."""

import numpy as np

from fanfold.methods.common.rows import Rows
from fanfold.methods.learners.modalities import Modalities, Modality
from fanfold.methods.outcomes import class_outcome
from fanfold.tables.study import Feature, MemoryMatrix, OutcomeColumn, Study


def independent_witnesses(generator, rows):
    """In each of four modalities, two features' signs agree in cases. Each errs on its own."""
    outcome = generator.integers(2, size=rows)
    tables = generator.standard_normal((4, rows, 3))
    agree = (generator.random((4, rows)) < 0.85) == outcome
    tables[:, :, 0] = np.abs(tables[:, :, 0]) * np.sign(tables[:, :, 1]) * np.where(agree, 1, -1)
    return list(tables), outcome


def shared_factors(generator, rows):
    """Every feature is a faint trace of two hidden factors, whose signs together set the class."""
    factors = generator.standard_normal((rows, 2))
    tables = [
        factors @ generator.standard_normal((2, 100)) * 0.4 + generator.standard_normal((rows, 100))
        for _ in range(2)
    ]
    return tables, (factors.prod(axis=1) > 0).astype(int)


def oblique_signal(generator, rows):
    """The class shifts one modality along a minor axis of its variation. Two others are noise."""
    outcome = generator.integers(2, size=rows)
    factors = generator.standard_normal((rows, 8))
    factors[:, 0] = 0.3 * factors[:, 0] + 0.8 * outcome
    signal = factors @ generator.standard_normal((8, 30))
    signal += 0.3 * generator.standard_normal(signal.shape)
    return [signal, *generator.standard_normal((2, rows, 60))], outcome


def shared_curve(generator, rows):
    """Each modality winds one hidden course of disease its own way. Classes alternate along it."""
    course = generator.random(rows)
    tables = []
    for _ in range(3):
        waves = course[:, None] * generator.uniform(2, 9, 40) + generator.uniform(0, 7, 40)
        tables.append(np.sin(waves) + 0.6 * generator.standard_normal((rows, 40)))
    return tables, (course * 6).astype(int) % 2


def one_good_modality(generator, rows):
    """A few markers of a small modality, beside two large modalities of noise."""
    outcome = generator.integers(2, size=rows)
    signal = generator.standard_normal((rows, 10))
    signal[:, :2] += 1.2 * outcome[:, None]
    return [signal, *generator.standard_normal((2, rows, 200))], outcome


def interaction(generator, rows):
    """Neither modality says anything alone."""
    tables = list(generator.standard_normal((2, rows, 2)))
    return tables, (tables[0][:, 0] * tables[1][:, 0] > 0).astype(int)


SUITED = {
    "dd": independent_witnesses,
    "ec": shared_factors,
    "kc": oblique_signal,
    "es": shared_curve,
    "stacking": one_good_modality,
    "concatenation": interaction,
}


def as_study(tables, outcome, groups=None):
    """The modalities are named a, b, c and so on."""
    features = [
        Feature(f"{name}{column:04d}", table=name)
        for name, table in zip("abcdefgh", tables, strict=False)
        for column in range(table.shape[1])
    ]
    return Study(
        features=tuple(features),
        matrix=MemoryMatrix(np.hstack(tables)),
        groups=np.arange(len(outcome)) if groups is None else groups,
        outcome=OutcomeColumn("outcome", outcome, tuple(map(str, range(outcome.max() + 1)))),
    )


def as_training(tables, outcome, rows=None, trees=100, groups=None):
    """Of the first `rows` rows."""
    ends = np.cumsum([0, *(table.shape[1] for table in tables)])
    modalities = {
        name: Modality(np.arange(start, end))
        for name, start, end in zip("abcdefgh", ends[:-1], ends[1:], strict=False)
    }
    every = Rows.of(np.hstack(tables), class_outcome(outcome, int(outcome.max()) + 1), groups)
    return Modalities(every[:rows], modalities, seed=0, trees=trees)

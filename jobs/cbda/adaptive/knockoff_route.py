"""q-values from the knockoff+ filter, whose control of the false discovery rate is a theorem."""

from collections.abc import Sequence

import numpy as np

from fanfold.errors import InputError
from fanfold.jobs.cbda.adaptive.finalists import chain_draws, chain_seconds
from fanfold.jobs.cbda.adaptive.training import Step, Training
from fanfold.jobs.cbda.rows import Rows
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.arrays import Floats
from fanfold.methods.preparation.design import fit_preparation, independent_design
from fanfold.methods.selection.basis import expand, outcome_contrasts
from fanfold.methods.selection.credit import marginal_evidence
from fanfold.methods.selection.discoveries import likeness, near_copies
from fanfold.methods.selection.joint_judgement import Candidates, judge
from fanfold.methods.selection.knockoffs import (
    fixed_x_knockoffs,
    knockoff_q_values,
    lasso_statistics,
    model_x_knockoffs,
)
from fanfold.pipeline.stage import Arrays, Output
from fanfold.tables.study import Study

_MOST_COLUMNS = 3000
_MOST_ROWS, _MOST_CELLS = 50_000, 2_000_000
_CHAINS = 4


def check_knockoffs(study: Study) -> None:
    if _columns(study) > _MOST_COLUMNS:
        raise InputError(
            f'cbda.error_control = "knockoffs" takes at most {_MOST_COLUMNS:,} columns, counting '
            f"each category, and the table has {_columns(study):,}. Remove the setting, or drop "
            "columns without looking at the outcome."
        )


def uses_fixed_x(study: Study) -> bool:
    """Fixed-X knockoffs assume nothing of the features, but need a linear model and many rows."""
    assert study.outcome is not None
    subjects = min(study.groups.max() + 1, _most_rows(study))
    return not study.outcome.classes and subjects > 2 * _columns(study)


def knockoff_seconds(study: Study, finalists: int) -> float:
    columns, rows = _columns(study), min(study.rows, _most_rows(study))
    chains = _CHAINS * chain_seconds(rows, min(finalists, 2 * columns))
    return 4e-10 * columns**2 * (columns + rows) + chains


def knockoff_step(trainings: Sequence[Training], settings: Settings) -> Step[tuple[float, int]]:
    study = trainings[0].study
    dimensions = {"feature": len(study.features)}
    outputs = {"q_value": Output("float64", dimensions), "head": Output("int32", dimensions)}
    inputs = [(settings.copy_correlation, settings.finalists)] * len(trainings)
    seconds = knockoff_seconds(study, settings.finalists)
    return Step("knockoffs", 1, _filter, inputs, outputs, seconds)


def _columns(study: Study) -> int:
    return int(np.maximum(study.levels, 1).sum())


def _most_rows(study: Study) -> int:
    return min(_MOST_ROWS, _MOST_CELLS // _columns(study))


def _filter(
    training: Training, inputs: tuple[float, int], _: int, generator: np.random.Generator
) -> Arrays:
    copies, finalists = inputs
    study = training.study
    sample = _one_row_per_group(training, generator)
    values = sample.values(np.arange(len(study.features)))
    # The guarantee needs hypotheses that were fixed without a look at the outcome.
    heads = near_copies(likeness(values, study.levels), np.zeros(len(study.features)), copies)
    units, unit_of = np.unique(heads, return_inverse=True)
    values, levels = values[:, units], study.levels[units]
    if uses_fixed_x(study) and len(values) > 2 * _columns(study):
        design, source = independent_design(values, fit_preparation(values, levels))
        knockoffs = fixed_x_knockoffs(design, generator, "equi")
        statistics = lasso_statistics(design, knockoffs, sample.outcome[None], generator)
    else:
        basis = expand(values, levels, orders=1)
        design, source = basis.columns.T.astype(np.float64), basis.source
        statistics = _model_x_statistics(design, sample, finalists, generator)
    q_values = knockoff_q_values(np.bincount(source, statistics, len(units)))
    return {"q_value": q_values[unit_of], "head": heads}


def _one_row_per_group(training: Training, generator: np.random.Generator) -> Rows:
    """Both guarantees are for independent rows."""
    drawn = training.draw(_most_rows(training.study), generator, balance=False)
    order = generator.permutation(len(drawn))
    first = np.unique(drawn.groups[order], return_index=True)[1]
    return drawn[np.sort(order[first])]


def _model_x_statistics(
    design: Floats, sample: Rows, finalists: int, generator: np.random.Generator
) -> Floats:
    """Each column's probability in the joint model, less that of its knockoff."""
    width = design.shape[1]
    if not width:
        return np.zeros(0)
    # A knockoff takes its column's own values, or ties and gaps would give the original away.
    ranks = model_x_knockoffs(design, generator, "equi").argsort(axis=0).argsort(axis=0)
    knockoffs = np.take_along_axis(np.sort(design, axis=0), ranks, axis=0)
    order = generator.permutation(2 * width)
    both, levels = np.hstack([design, knockoffs])[:, order], np.zeros(2 * width, dtype=int)
    contrasts = outcome_contrasts(sample.outcome, sample.classes)
    [evidence] = marginal_evidence(both, levels, contrasts[None])
    best = np.argsort(-evidence, kind="stable")[: 2 * finalists]
    candidates = Candidates(both[:, best], levels[best], 2 * width)
    draws = chain_draws(len(both), len(best))
    counts = np.zeros(2 * width)
    for _ in range(_CHAINS):
        judged = judge(candidates, sample.outcome, sample.classes, sample.groups, draws, generator)
        counts[order[best]] += judged.draws.sum(axis=0)
    return (counts[:width] - counts[width:]) / (_CHAINS * draws)

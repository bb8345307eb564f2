"""The cohort described by outcome, as in a paper's Table 1. Nothing here is imputed."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from fanfold.methods.arrays import Floats, Ints
from fanfold.tables.study import Feature, OutcomeColumn, Study

_COLUMNS_AT_ONCE = 1000
_LEAST_EXPECTED = 5
_RESAMPLES = 4999


def baseline_table(
    study: Study, outcome: OutcomeColumn, generator: np.random.Generator
) -> pd.DataFrame:
    """Mean ± SD or count (%). Tests assume independent rows, so grouped rows get none."""
    independent = study.groups.max() + 1 == study.rows
    sides = [
        np.ones(study.rows, dtype=bool),
        *(outcome.values == code for code in range(len(outcome.classes))),
    ]
    rows = []
    for feature, values in _columns(study):
        known = ~np.isnan(values)
        samples = [values[side & known] for side in sides]
        labels, codes = _categories(feature, samples[0])
        if labels:
            counts = np.array([(sample[:, None] == codes).sum(axis=0) for sample in samples])
            cells = [
                [_count(row[level], row.sum()) for row in counts] for level in range(len(labels))
            ]
            test = _categorical_test(counts[1:], generator) if independent else ("", np.nan)
        else:
            labels, cells = [""], [[_mean(sample) for sample in samples]]
            test = _numeric_test(samples[1:]) if independent else ("", np.nan)
        for label, line in zip(labels, cells, strict=True):
            rows.append([feature.name, label, *line, int((~known).sum()), *test])
    headings = [
        f"{name} (n = {side.sum()})"
        for name, side in zip(["all", *outcome.classes], sides, strict=True)
    ]
    return pd.DataFrame(rows, columns=["feature", "level", *headings, "missing", "test", "p_value"])


def _columns(study: Study) -> Iterator[tuple[Feature, Floats]]:
    for start in range(0, len(study.features), _COLUMNS_AT_ONCE):
        features = study.features[start : start + _COLUMNS_AT_ONCE]
        yield from zip(features, study.values(start + np.arange(len(features))).T, strict=True)


def _categories(feature: Feature, values: Floats) -> tuple[Sequence[str], Floats]:
    """Labels and their codes. Numbers that take just two values are categories too."""
    if feature.levels:
        return feature.levels, np.arange(len(feature.levels), dtype=np.float64)
    distinct = np.unique(values)
    return [f"{value:g}" for value in distinct] if len(distinct) <= 2 else [], distinct


def _count(count: int, total: int) -> str:
    return f"{count} ({count / total:.1%})" if total else ""


def _mean(sample: Floats) -> str:
    if len(sample) < 2:
        return "".join(f"{value:g}" for value in sample)
    spread = sample.std(ddof=1)
    # Enough decimals for two digits of the spread.
    decimals = max(1 - int(np.floor(np.log10(spread))), 0) if np.ptp(sample) else 2
    return f"{sample.mean():.{decimals}f} ± {spread:.{decimals}f}"


def _numeric_test(samples: Sequence[Floats]) -> tuple[str, float]:
    """By ranks: laboratory values are skewed, and the rare class is small."""
    seen = [sample for sample in samples if len(sample)]
    if len(seen) < 2:
        return "", np.nan
    return "Kruskal–Wallis", float(stats.kruskal(*seen).pvalue)


def _categorical_test(counts: Ints, generator: np.random.Generator) -> tuple[str, float]:
    table = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
    if min(table.shape) < 2:
        return "", np.nan
    if stats.contingency.expected_freq(table).min() >= _LEAST_EXPECTED:
        return "chi-squared", float(stats.chi2_contingency(table).pvalue)
    if table.shape == (2, 2):
        return "Fisher's exact", float(stats.fisher_exact(table).pvalue)
    method = stats.MonteCarloMethod(n_resamples=_RESAMPLES, batch=500, rng=generator)
    return "Fisher's, simulated", float(stats.fisher_exact(table, method=method).pvalue)

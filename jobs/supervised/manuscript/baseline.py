"""The cohort described by outcome, as in a paper's Table 1. Nothing here is imputed."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from fanfold.methods.common.arrays import Floats, Ints
from fanfold.methods.outcomes import Outcome
from fanfold.phrases import p_text
from fanfold.pipeline.findings import Listing
from fanfold.tables.study import Feature, Study

_CELLS_AT_ONCE = 1_000_000
_LEAST_EXPECTED = 5
_RESAMPLES = 4999
_MEDIAN = "median (Q1 to Q3): "
_HEADINGS = {"feature": "Feature", "level": "Level", "missing": "Missing", "p_value": "p"}


def baseline_table(
    study: Study, outcome: Outcome, features: Ints, generator: np.random.Generator
) -> pd.DataFrame:
    """The covariates and these features. Tests take one row of each subject, drawn at random."""
    order = generator.permutation(study.rows)
    tested = np.sort(order[np.unique(study.groups[order], return_index=True)[1]])
    masks = [
        np.ones(study.rows, dtype=bool),
        *(outcome.strata == code for code in range(len(outcome.statuses))),
    ]
    names = [f"{n} (n = {m.sum()})" for n, m in zip(["all", *outcome.statuses], masks, strict=True)]
    sample = outcome[tested]
    targets = sample.ideal if outcome.classes else sample.working.T
    lines = []
    for described, values in _blocks(study, features):
        ordered = [np.sort(values[mask], axis=0) for mask in masks]
        trends = _rank_tests(values[tested], targets)
        for column, feature in enumerate(described):
            samples = [each[:, column][~np.isnan(each[:, column])] for each in ordered]
            labels, codes = _categories(feature, samples[0])
            test: tuple[str, float] = (
                "Kruskal–Wallis" if outcome.classes else "score",
                trends[column],
            )
            if labels:
                counts = np.array([(each[:, None] == codes).sum(axis=0) for each in samples])
                means = [[_count(row[n], row.sum()) for row in counts] for n in range(len(labels))]
                test = _categorical_test(values[tested, column, None] == codes, sample, generator)
            else:
                means = [list(map(_mean, samples))]
            medians = means if labels else [list(map(_median, samples))]
            shared = study.rows - len(samples[0]), "" if np.isnan(test[1]) else test[0], test[1]
            for label, mean, median in zip(labels or [""], means, medians, strict=True):
                lines.append([feature.name, label, *mean, *shared, *median])
    columns = ["feature", "level", *names, "missing", "test", "p_value"]
    return pd.DataFrame(lines, columns=[*columns, *(_MEDIAN + name for name in names)])


def baseline_listing(study: Study, table: pd.DataFrame, names: Collection[str]) -> Listing:
    """Of the covariates and the named features."""
    shown = table[table["feature"].isin([*names, *(each.name for each in study.covariates)])]
    caption = (
        "Median (quartiles), or count (%) of known values. The p-values describe the cohort, and "
        "are adjusted for nothing: those of features that were selected are too small."
    )
    if study.groups.max() + 1 < study.rows:
        caption += " The tests take one row of each subject."
    caption += " tables/baseline.csv adds means" + ", and more features" * (len(shown) < len(table))
    medians = [name for name in shown if str(name).startswith(_MEDIAN)]
    cells = shown[["feature", "level", *medians]].assign(
        missing=shown["missing"].astype(str), p_value=shown["p_value"].map(p_text)
    )
    cells.loc[cells["feature"].duplicated(), ["feature", "missing", "p_value"]] = ""
    headings = _HEADINGS | {name: name.removeprefix(_MEDIAN) for name in medians}
    return Listing(f"{caption}.", cells.rename(columns=headings))


def _blocks(study: Study, features: Ints) -> Iterator[tuple[Sequence[Feature], Floats]]:
    if study.covariate_values is not None:
        yield study.covariates, study.covariate_values
    for columns in np.array_split(features, study.rows * len(features) // _CELLS_AT_ONCE + 1):
        yield [study.features[column] for column in columns], study.values(columns)


def _categories(feature: Feature, ascending: Floats) -> tuple[Sequence[str], Floats]:
    """Labels and their codes. Numbers that take just two values are categories too."""
    if feature.levels:
        return feature.levels, np.arange(len(feature.levels), dtype=np.float64)
    distinct = ascending[np.diff(ascending, prepend=np.nan) != 0]
    return [f"{value:g}" for value in distinct] if len(distinct) <= 2 else [], distinct


def _count(count: int, total: int) -> str:
    return f"{count} ({count / total:.1%})" if total else ""


def _mean(ascending: Floats) -> str:
    if len(ascending) < 2:
        return "".join(f"{value:g}" for value in ascending)
    spread = ascending.std(ddof=1) if ascending[0] < ascending[-1] else 0.0
    return "{} ± {}".format(*_texts((ascending.mean(), spread), spread))


def _median(ascending: Floats) -> str:
    if len(ascending) < 2:
        return _mean(ascending)
    places = (len(ascending) - 1) * np.array([0.5, 0.25, 0.75])
    middle, low, high = np.interp(places, np.arange(len(ascending)), ascending)
    spread = high - low or ascending[-1] - ascending[0]
    # A skewed value may lie far below its spread, and still needs digits of its own.
    return "{} ({} to {})".format(*_texts((middle, low, high), min(spread, abs(middle) or spread)))


def _texts(values: Sequence[Any], spread: float) -> list[str]:
    """With enough decimals for two digits of the spread."""
    decimals = int(np.clip(1 - np.floor(np.log10(spread)), 0, 15)) if spread else 2
    return [f"{value:z.{decimals}f}" for value in values]


def _rank_tests(values: Floats, targets: Floats) -> Floats:
    """Each column's ranks against class indicators, which is Kruskal and Wallis's test, or against
    one residual, which for a time to event is the log-rank test for a trend."""
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    ranks = np.nan_to_num(pd.DataFrame(values).rank().to_numpy() - (count + 1) / 2)
    sums, squares = targets.T @ ranks, (targets**2).T @ known
    if targets.shape[1] == 1:
        squares -= (targets.T @ known) ** 2 / np.maximum(count, 1)
    freedom = (squares > 1e-12).sum(axis=0) - (targets.shape[1] > 1)
    total = (ranks**2).sum(axis=0)
    explained = (sums**2 / np.maximum(squares, 1e-12)).sum(axis=0) / np.where(total, total, np.nan)
    return chdtrc(np.where(freedom > 0, freedom, np.nan), (count - 1) * explained)


def _categorical_test(
    indicators: Any, outcome: Outcome, generator: np.random.Generator
) -> tuple[str, float]:
    indicators = indicators[:, indicators.any(axis=0)]
    if indicators.shape[1] < 2:
        return "", np.nan
    if not outcome.classes:
        known = indicators.any(axis=1)
        residuals = outcome.working[0, known] - outcome.working[0, known].mean()
        between = ((residuals @ indicators[known]) ** 2 / indicators.sum(axis=0)).sum()
        statistic = (known.sum() - 1) * between / max(residuals @ residuals, 1e-300)
        return "score", float(chdtrc(indicators.shape[1] - 1, statistic))
    from scipy import stats  # Slow to import, and most wide tables have no categories.

    table = (outcome.ideal.T @ indicators).astype(np.intp)
    table = table[table.any(axis=1)]
    if len(table) < 2:
        return "", np.nan
    if stats.contingency.expected_freq(table).min() >= _LEAST_EXPECTED:
        return "chi-squared", float(stats.chi2_contingency(table).pvalue)
    if table.shape == (2, 2):
        return "Fisher's exact", float(stats.fisher_exact(table).pvalue)
    method = stats.MonteCarloMethod(n_resamples=_RESAMPLES, batch=500, rng=generator)
    return "Fisher's, simulated", float(stats.fisher_exact(table, method=method).pvalue)

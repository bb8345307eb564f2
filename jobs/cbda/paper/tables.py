"""The findings as tables. The report draws from these."""

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.features import feature_table
from fanfold.jobs.cbda.paper.mining import Cell, Tally, density, grid, pooled
from fanfold.jobs.cbda.paper.protocol import Analysis
from fanfold.jobs.supervised.model import prediction_table
from fanfold.methods.evaluation.confusion import (
    class_statistics,
    confusion_matrix,
    overall_statistics,
)


def all_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    tables = {
        "features": features(analysis),
        "experiments": experiments(analysis),
        "convergence": convergence(analysis),
        "nested": nested(analysis),
        "learners": learners(analysis),
        "performance": performance(analysis),
        "test_predictions": held_out_predictions(analysis),
        **analysis.final.assessment.tables(),
    }
    if len(analysis.ranking.experiments) > 1:
        tables["experiment_features"] = experiment_features(analysis)
    if analysis.classes:
        tables["confusion"] = confusion(analysis)
    return tables


def leader_count(analysis: Analysis) -> int:
    """The paper's top 15, or half of a narrow table."""
    return int(np.clip(len(analysis.study.features) // 2, 1, 15))


def features(analysis: Analysis) -> pd.DataFrame:
    ranking, tally = analysis.ranking, analysis.ranking.tally
    positions = np.arange(len(tally.counts))
    columns = {
        "score": density(tally.counts),
        "frequency": tally.counts / tally.jobs,
        "q_value": ranking.q_values,
        "selected": ranking.selected,
        "in_model": np.isin(positions, analysis.final.panel),
        "frequency_p_value": tally.p_values,
        "association_p_value": ranking.association,
    }
    for measure in ranking.measures:
        by_measure = pooled(ranking.experiments, Cell(measure))
        columns[f"{measure}_rank"] = by_measure.ranks
        columns[f"{measure}_density"] = density(by_measure.counts)
    drawn = np.sum([experiment.drawn for experiment in ranking.experiments], axis=0)
    if analysis.settings.knockoff_method != "none":
        picked = np.sum([experiment.picked for experiment in ranking.experiments], axis=0)
        columns["knockoff_frequency"] = picked / np.where(drawn, drawn, np.nan)
        columns["knockoff_density"] = density(picked)
    columns |= {"times_drawn": drawn, "position": positions}
    return feature_table(analysis.study, tally.order, columns)


def experiments(analysis: Analysis) -> pd.DataFrame:
    rows = []
    for experiment in analysis.ranking.experiments:
        design, top = experiment.design, experiment.top_jobs[Cell(analysis.settings.rank_by)]
        row = {
            "experiment": design.name,
            "jobs": len(experiment.weights),
            "missing": design.missing,
            **dict(zip(("features_min", "features_max"), design.feature_range, strict=True)),
            **dict(zip(("cases_min", "cases_max"), design.case_range, strict=True)),
            "top": len(top),
        }
        # Not the top jobs' scores: chosen for being the best, they would pass for performance.
        means = {
            f"mean_{name}": experiment.scores[name].mean() for name in analysis.ranking.measures
        }
        rows.append(row | means)
    return pd.DataFrame(rows)


def experiment_features(analysis: Analysis) -> pd.DataFrame:
    ranking = analysis.ranking
    densities = {
        experiment.design.name: density(experiment.tallies[Cell(analysis.settings.rank_by)].counts)
        for experiment in ranking.experiments
    }
    names = analysis.names(np.arange(len(analysis.study.features)))
    return pd.DataFrame({"feature": names, **densities}).iloc[ranking.tally.order]


def convergence(analysis: Analysis) -> pd.DataFrame:
    """Of the leaders of each (first M jobs, top N): how many are final leaders, and true ones."""
    count, true = leader_count(analysis), set(analysis.settings.true_features)
    final = set(analysis.names(analysis.ranking.tally.order[:count]))

    def found(tally: Tally) -> dict[str, int]:
        leaders = tally.order[:count]
        names = set(analysis.names(leaders[tally.counts[leaders] > 0]))
        return {"final_leaders": len(names & final)} | ({"true": len(names & true)} if true else {})

    return pd.DataFrame(
        {
            "experiment": experiment.design.name,
            "measure": measure,
            "combination": number,
            "first_jobs": cell.first(experiment.design.jobs),
            "top": experiment.tallies[cell].jobs,
            **found(experiment.tallies[cell]),
        }
        for experiment in analysis.ranking.experiments
        for measure in analysis.ranking.measures
        for number, cell in enumerate(grid(measure), 1)
    )


def nested(analysis: Analysis) -> pd.DataFrame:
    curve = analysis.curve
    return pd.DataFrame(
        {
            "features": curve.sizes,
            "mse": curve.mse,
            "excess_standard_error": curve.standard_errors,
            **({"accuracy": curve.accuracy} if analysis.classes else {}),
            "chosen": (curve.sizes == len(analysis.final.panel))
            & (not isinstance(analysis.settings.panel, tuple)),
        }
    )


def learners(analysis: Analysis) -> pd.DataFrame:
    mined, final = analysis.ranking.experiments, analysis.final.stack
    every = np.vstack([experiment.weights for experiment in mined], dtype=np.float64)
    cell = Cell(analysis.settings.rank_by)
    top = np.vstack([each.weights[each.top_jobs[cell]] for each in mined], dtype=np.float64)
    return pd.DataFrame(
        {
            "learner": final.labels,
            "weight_in_all_jobs": np.nan_to_num(every).mean(axis=0),
            "weight_in_top_jobs": np.nan_to_num(top).mean(axis=0),
            "weight_in_final_model": final.weights,
            "failed_in_jobs": np.isnan(every).sum(axis=0),
        }
    )


def performance(analysis: Analysis) -> pd.DataFrame:
    """The paper's Table 4, AUROC and the Brier score, on the test rows."""
    test, classes = analysis.final.test, analysis.classes
    by_class = {}
    overall = analysis.final.assessment.scores.performance
    if classes:
        called = analysis.final.predictions.argmax(axis=1)
        overall = overall | overall_statistics(
            test.outcome.strata, called, len(classes), test.groups
        )
        by_class = {
            classes[code]: class_statistics(test.outcome.strata, called, code, test.groups)
            for code in ([1] if len(classes) == 2 else range(len(classes)))
        }
    return pd.DataFrame(
        {"statistic": name, "class": label, **score}
        for label, statistics in [("", overall), *by_class.items()]
        for name, score in statistics.items()
    )


def confusion(analysis: Analysis) -> pd.DataFrame:
    final, classes = analysis.final, analysis.classes
    counts = confusion_matrix(
        final.test.outcome.strata, final.predictions.argmax(axis=1), len(classes)
    )
    observed = {f"observed {name}": column for name, column in zip(classes, counts.T, strict=True)}
    return pd.DataFrame({"predicted": classes, **observed})


def held_out_predictions(analysis: Analysis) -> pd.DataFrame:
    test = analysis.final.test
    ids = np.asarray(analysis.study.ids)[test.positions]
    return prediction_table(test.outcome, analysis.final.predictions, id=ids)

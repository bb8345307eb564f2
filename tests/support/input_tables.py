"""A clean table, and ways to compare what is read from it."""

import numpy as np
import pandas as pd


def clean_table(rows=40, seed=0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"{row:04d}" for row in range(rows)],
            "diagnosis": np.resize(["control", "control", "Ménière case"], rows),
            "age": generator.integers(40, 60, rows).astype(float),
            "crp": generator.normal(size=rows).round(4),
            "site": generator.choice(["Malmö", "São Paulo", "York"], rows),
            "weight kg": generator.normal(70, 9, rows).round(1),
        }
    )
    table.loc[[1, 7], "crp"] = np.nan
    table.loc[3, "site"] = np.nan
    return table


def content(study):
    """Everything that a campaign's results can depend on."""
    outcome = study.outcome and (study.outcome.classes, study.outcome.values.tolist())
    return study.features, study.values().tobytes(), outcome, study.groups.tolist()


def names(study):
    return [feature.name for feature in study.features]


def column(study, name):
    return study.values([names(study).index(name)])[:, 0]


def reasons(study):
    return {entry.name: entry.reason for entry in study.set_aside}


def cautions(study):
    return "\n".join(caution.text for caution in study.cautions)


def notes(study):
    return "\n".join(study.origin.notes())

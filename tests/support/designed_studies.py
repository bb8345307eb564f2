"""Simulated studies with follow-up, covariates, sites or counts, and quick campaigns on them."""

import numpy as np
import pandas as pd

import fanfold

CHEAP = {"learners": ["logistic", "random_forest"]}
QUICK = {
    "cbda": {"validation_folds": 3, "validation_repeats": 1, "permutations": 20, **CHEAP},
    "cbda-paper": {"protocol": "paper", "jobs": 30, "job_folds": 2, "test_share": 0.4, **CHEAP},
    "clinical": {"repeats": 1, "folds": 3, "trees": 20, "top": [3]},
    "multimodal": {"repeats": 1, "folds": 3, "trees": 20},
}


def markers(rows, generator, width=12):
    return pd.DataFrame(generator.standard_normal((rows, width))).add_prefix("m")


def followed_cohort(rows, seed=0):
    """Relapse follows marker 0 and age; death, which competes with it, follows age."""
    generator = np.random.default_rng(seed)
    table = markers(rows, generator).assign(age=generator.normal(60, 10, rows).round())
    ageing = (table["age"].to_numpy() - 60) / 10
    rates = [0.01 + 0 * ageing, 0.02 * np.exp(table["m0"] + 0.5 * ageing), 0.015 * np.exp(ageing)]
    ends = generator.exponential(1 / np.array(rates))
    fates = np.array(["well", "relapse", "death"])[ends.argmin(axis=0)]
    return table.assign(months=ends.min(axis=0).round(), status=fates)


def campaign(name, table, folder, **data):
    """For `multimodal`, the even and the odd markers are the modalities."""
    kind = name.partition("-")[0]
    table = table.assign(id=[f"s{row}" for row in range(len(table))])
    if kind == "multimodal":
        names = list(table.filter(regex=r"^m\d"))
        data["tables"] = {"even": table[["id", *names[::2]]], "odd": table[["id", *names[1::2]]]}
        table = table.drop(columns=names)
    config = {"kind": kind, "data": {"path": table, "id": "id", **data}, kind: QUICK[name]}
    return fanfold.run(config, folder / name, workers=0, quiet=True)

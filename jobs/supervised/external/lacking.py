"""A cohort that lacks some of the model's columns. The user chooses what is done about it."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np

from fanfold.errors import InputError
from fanfold.jobs.supervised.cohort import study_rows
from fanfold.jobs.supervised.model import SavedModel
from fanfold.jobs.supervised.panels import Panels, final_model
from fanfold.methods.learners.auto import fit_auto
from fanfold.methods.learners.modalities import Modalities, Modality
from fanfold.tables.names import listed
from fanfold.tables.study import Caution, MemoryMatrix, Study

Lacking = Literal["blank", "refit"]
_MOST_ROWS, _TREES = 20_000, 100


def lacking_caution(names: Collection[str], choice: Lacking | None) -> Caution:
    opening = f"The table lacks {listed(list(names), 10)}, which the model reads."
    if choice is None:
        raise InputError(
            f"{opening} If the table has another name for a column, rename it. Otherwise choose:\n"
            "  --lacking blank   scores the saved model, treating what it lacks as missing values\n"
            "  --lacking refit   fits a model without those columns to the training rows, and "
            "scores that"
        )
    done = {
        "blank": "As asked, each was treated as missing in every row, which the model fills with "
        "one value. It may do better where they are measured, and its risks may be shifted.",
        "refit": "As asked, a model without them was fitted to the training rows. Every score "
        "here is that model's: it is not the one that `predict` applies.",
    }
    return Caution(f"{opening} {done[choice]}", tuple(names))


def refitted(study: Study | None, model: SavedModel, kept: Collection[str]) -> SavedModel:
    """A blend and an equation on the `kept` columns, from the training rows alone."""
    if study is None:
        raise InputError(
            "--lacking refit needs the training rows, and the campaign has no data folder. "
            "Restore it, or use --lacking blank."
        )
    columns = [n for n, feature in enumerate(study.features) if feature.name in kept]
    known = [n for n, covariate in enumerate(study.covariates) if covariate.name in kept]
    study = replace(
        study,
        features=tuple(study.features[n] for n in columns),
        matrix=MemoryMatrix(study.values(columns)),
        covariates=tuple(study.covariates[n] for n in known),
        covariate_values=None
        if study.covariate_values is None
        else study.covariate_values[:, known],
    )
    read = {feature.name for feature in model.columns[: model.inputs]}
    inputs = np.flatnonzero([feature.name in read for feature in study.features])
    if not len(inputs):
        raise InputError("The table has none of the model's features, so none can be refitted.")
    generator = np.random.default_rng(0)
    rows = study_rows(study).thinned(_MOST_ROWS, generator).only(inputs)
    blend = fit_auto(Modalities(rows, {"all": Modality(np.arange(len(inputs)))}, 0, _TREES))
    counts = np.array([study.features[n].counts for n in inputs])
    fit = Panels((), None, counts, "auto", None).fit(rows, generator)
    return final_model(study, replace(fit, columns=inputs, panel=inputs[fit.panel]), blend, inputs)

"""What the adaptive protocol says of its model: tables, a section and a part of the methods."""

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.adaptive.prediction import MOST_ROWS
from fanfold.jobs.cbda.adaptive.validation import Analysis
from fanfold.jobs.supervised.model import prediction_table
from fanfold.jobs.supervised.titles import IMPUTATIONS, learner_phrase, learner_title
from fanfold.phrases import counted, joined, some_of
from fanfold.pipeline.findings import Listing, Section

_PANEL_NAMED = 12


def prediction_sentences(analysis: Analysis) -> str:
    # The size is given, or the score would be taken for that of the discoveries alone.
    return (
        f"The prediction model uses {counted(len(analysis.panel), 'feature')}. In cross-validation "
        f"that repeats the whole search, it has{',' * bool(analysis.study.batch)} "
        f"{analysis.assessment.phrase}."
    )


def prediction_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    return {
        "predictions": _predictions(analysis),
        "learners": _learners(analysis),
        **analysis.assessment.tables(),
    }


def prediction_sections(analysis: Analysis) -> list[Section]:
    panel, learners = analysis.names(analysis.panel), _learners(analysis)
    learners = learners.assign(learner=learners["learner"].map(learner_title))
    learners = learners if learners["failure"].any() else learners.drop(columns="failure")
    parts = [
        "Each row was predicted by a search and a model that never saw it.",
        *analysis.assessment.parts(),
        f"The final model uses {counted(len(panel), 'feature')} (in_model in tables/features.csv): "
        f"{some_of(panel, _PANEL_NAMED)}. A feature can help to predict without being certain "
        "enough to be a discovery.",
        Listing("The learners in the final model.", learners.rename(columns=str.capitalize)),
    ]
    return [Section("Prediction", parts), *analysis.assessment.batch_sections()]


def prediction_methods(analysis: Analysis) -> str:
    validation = analysis.validation
    learners = joined([learner_phrase(name) for name in analysis.stack.labels[1:]])
    repeated = f", repeated {len(validation.folds)} times" * (len(validation.folds) > 1)
    sentences = [
        f"A super learner ({learners}) was fitted to a panel of "
        f"{counted(len(analysis.panel), 'feature')}, its missing values filled with "
        f"{IMPUTATIONS[analysis.settings.imputation]}.",
        f"Each model was fitted to {MOST_ROWS:,} rows at most." * (len(analysis.rows) > MOST_ROWS),
        f"Performance and stability were estimated by {validation.fold_count}-fold "
        f"cross-validation of the whole procedure, selection included{repeated}.",
        bool(analysis.rows.outcome.risks())
        * f"{analysis.assessment.scores.headline_title} was computed in each fold and averaged.",
        analysis.assessment.methods(),
    ]
    return " ".join(filter(None, sentences))


def _learners(analysis: Analysis) -> pd.DataFrame:
    stack = analysis.stack
    failures = [member.failure for member in stack.members]
    return pd.DataFrame({"learner": stack.labels, "weight": stack.weights, "failure": failures})


def _predictions(analysis: Analysis) -> pd.DataFrame:
    """Each row as predicted by the folds that left it out, averaged over any repeats."""
    scores = analysis.assessment.scores
    return prediction_table(
        scores.outcome,
        np.mean(scores.predictions[scores.recommended], axis=0),
        id=analysis.study.ids[analysis.validation.scored],
        fold=scores.held_out.folds[0] + 1,
    )

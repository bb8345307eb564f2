"""How a cohort differs from the training rows: in its outcome, ranges, units and blanks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fanfold.jobs.supervised.cohort import outcome_of, study_rows
from fanfold.jobs.supervised.external.validation import Validation
from fanfold.methods.common.arrays import Floats
from fanfold.methods.outcomes import Outcome
from fanfold.pipeline.findings import Listing, Section
from fanfold.tables.names import listed
from fanfold.tables.study import Caution, Feature, Study

_MOST_ROWS, _SHOWN, _FEWEST_VALUES = 20_000, 15, 10
_OTHER_UNITS = "other units?"


def difference_table(study: Study, validation: Validation) -> pd.DataFrame:
    """A row for each of the model's inputs, the most different first. Counts are normalised."""
    model = validation.model
    inputs = {feature.name for feature in model.columns[: model.inputs]}
    chosen = [n for n, feature in enumerate(validation.features) if feature.name in inputs]
    features = [validation.features[n] for n in chosen]
    ours = pd.DataFrame(_training_values(study, features))
    theirs = pd.DataFrame(validation.rows.values[:, chosen])
    table = pd.DataFrame({"column": [feature.name for feature in features]})
    for side, values in (("training", ours), ("cohort", theirs)):
        quantiles = values.quantile([0, 0.25, 0.5, 0.75, 1]).T.to_numpy()
        table[[f"{side}_{name}" for name in ("min", "q1", "median", "q3", "max")]] = quantiles
        table[f"{side}_blank"] = values.isna().mean()
    outside = theirs.lt(table["training_min"]) | theirs.gt(table["training_max"])
    table["outside_range"] = outside.sum() / theirs.notna().sum()
    table["standardised_difference"] = _standardised(ours, theirs)
    rescaled = _seem_rescaled(table) & (theirs.notna().sum() >= _FEWEST_VALUES)
    table["remark"] = np.where(rescaled, _OTHER_UNITS, "")
    of_numbers = table.filter(regex="_(min|q1|median|q3|max|range)$").columns
    for row, feature in enumerate(features):
        if levels := feature.levels:
            gaps = _standardised(_indicators(ours[row], levels), _indicators(theirs[row], levels))
            most = int(gaps.abs().fillna(0).argmax())
            table.loc[row, of_numbers] = np.nan
            table.loc[row, "standardised_difference"] = gaps[most]
            table.loc[row, "remark"] = f"most in {levels[most]}"
    order = np.argsort(-table["standardised_difference"].abs().fillna(np.inf), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def difference_cautions(table: pd.DataFrame) -> list[Caution]:
    found = []
    if names := table["column"][table["remark"] == _OTHER_UNITS].tolist():
        text = (
            f"The values of {listed(names)} are on another scale than in training, as after a "
            "change of units or platform. They were used as they stand: if so, convert them."
        )
        found.append(Caution(text, tuple(names)))
    blanker = (table["cohort_blank"] - table["training_blank"] > 0.4) & (table["cohort_blank"] < 1)
    if names := table["column"][blanker].tolist():
        text = f"Far more values of {listed(names)} are blank than in training."
        found.append(Caution(text, tuple(names)))
    return found


def outcome_table(study: Study, validation: Validation) -> pd.DataFrame:
    """The share with each class, or the event by each horizon, or the mean and SD."""
    assert study.outcome
    ours, theirs = map(_described, (outcome_of(study.outcome), validation.rows.outcome))
    return pd.DataFrame({"training": ours, "cohort": theirs}).reset_index(names="quantity")


def difference_section(outcomes: pd.DataFrame, table: pd.DataFrame) -> Section:
    shown = {
        "column": "Column",
        "training_median": "Median in training",
        "cohort_median": "Median here",
        "standardised_difference": "Difference in SDs",
        "outside_range": "Share out of range",
        "training_blank": "Blank in training",
        "cohort_blank": "Blank here",
        "remark": "Remark",
    }
    caption = "The model's columns, the most different first. tables/differences.csv has them all."
    return Section(
        "How this cohort differs from training",
        [
            Listing("The outcome.", outcomes.rename(columns=str.capitalize)),
            Listing(caption, table.head(_SHOWN)[list(shown)].rename(columns=shown)),
        ],
    )


def _described(outcome: Outcome) -> dict[str, float]:
    found = {"Rows": float(len(outcome))}
    if not outcome.statuses:
        return found | {"Mean": outcome.values.mean(), "SD": outcome.values.std(ddof=1)}
    return found | {f"Share with {r.phrase}": outcome.average[r.column] for r in outcome.risks()}


def _training_values(study: Study, features: Sequence[Feature]) -> Floats:

    rows = study_rows(study).thinned(_MOST_ROWS, np.random.default_rng(0))
    places = {each.name: n for n, each in enumerate((*study.features, *study.covariates))}
    columns = np.array([places[feature.name] for feature in features])
    values, own = np.empty((len(rows), len(columns))), columns < rows.width
    values[:, own] = rows.columns(columns[own])
    values[:, ~own] = rows.covariates[:, columns[~own] - rows.width]
    return values


def _seem_rescaled(table: pd.DataFrame) -> pd.Series:
    ours, theirs = (
        table[[f"{side}_q1", f"{side}_q3"]].to_numpy().T for side in ("training", "cohort")
    )
    ratio = table["cohort_median"] / table["training_median"]
    spread = pd.Series(theirs[1] - theirs[0]) / pd.Series(ours[1] - ours[0])
    apart = (theirs[0] > ours[1]) | (theirs[1] < ours[0])
    # A change of units moves the middle and the spread by one factor.
    multiplied = apart & ~ratio.between(0.5, 2) & (spread / ratio).between(0.4, 2.5)
    stretched = np.isfinite(spread) & (spread > 0) & ~spread.between(1 / 8, 8)
    return multiplied | stretched | (table["outside_range"] > 0.5)


def _indicators(codes: pd.Series, levels: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(codes.dropna().to_numpy()[:, None] == np.arange(len(levels))).astype(float)


def _standardised(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.Series:
    return (theirs.mean() - ours.mean()) / np.sqrt((ours.var() + theirs.var()) / 2).clip(1e-12)

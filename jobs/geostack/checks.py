"""Survey rows that cannot be right, that can be read in two ways, or that are suspicious."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.stack import Geometry
from fanfold.jobs.named_columns import (
    code_questions,
    named_table,
    refuse_empty,
    refuse_rows,
    rows_text,
)
from fanfold.methods.common.arrays import Floats, Mask
from fanfold.methods.small_areas.spatial_field import spreads
from fanfold.tables.questions import Question, ask
from fanfold.tables.study import Caution, Study

_NAME_OF_A_SHARE = re.compile(r"%|pct|perc|prev|share|prop|frac|(?<![a-z])rate", re.IGNORECASE)
FAR_SPREADS = 5


def positives(study: Study, settings: Settings) -> Floats:
    """The people found positive in each row, once every row has been checked."""
    table = named_table(study)
    refuse_empty(study, settings.position)
    positive, tested = table[settings.positive], table[settings.tested]
    if settings.units == "degrees":
        remedy = 'Name the longitude first, or set geostack.units = "metres", or correct it'
        longitude, latitude = settings.position[:2]
        refuse_rows(study, latitude, table[latitude].abs() > 90, "is no latitude", remedy)
        refuse_rows(study, longitude, table[longitude].abs() > 360, "is no longitude", remedy)
    for name in (settings.positive, settings.tested):
        refuse_rows(study, name, table[name] < 0, "is negative")
    refuse_rows(study, settings.tested, tested.isna() & positive.notna(), "is empty", "Fill it in")
    coded = code_questions(study, settings.predictors[2:], settings.as_given, "geostack")
    ask([*_count_questions(study, settings), *coded])
    whole = {"percent": 100, "share": 1}.get(settings.positive_as or "count")
    if whole:
        refuse_rows(study, settings.positive, positive > whole, f"is more than {whole}")
        return (positive * tested / whole).to_numpy(float)
    problem = f'is more than the people tested in "{settings.tested}"'
    refuse_rows(study, settings.positive, positive > tested, problem)
    return positive.to_numpy(float)


def _count_questions(study: Study, settings: Settings) -> Iterator[Question]:
    table = named_table(study)[[settings.positive, settings.tested]].dropna()
    positive, tested = table[table[settings.tested] > 0].to_numpy(float).T
    if settings.positive_as or not positive.any() or positive.max() > 100 or tested.max() <= 1:
        return
    if (positive % 1 > 0).any():
        sign = f"it has fractions, such as {positive[positive % 1 > 0][0]:g}"
    elif (positive > tested).sum() > 2:
        sign = "it often exceeds the people tested"
    elif _NAME_OF_A_SHARE.search(settings.positive):
        sign = "its name suggests so"
    elif positive.max() > 1 and _ignores_size(positive, tested):
        sign = "it does not grow with the people tested"
    else:
        return
    answers = {"If it counts people": "count", "If it is a percentage": "percent"}
    if positive.max() <= 1:
        answers["If it is a share of 1"] = "share"
    yield Question(
        f'Column "{settings.positive}" may hold prevalences, not counts of people: {sign}.',
        {reading: f'positive_as = "{value}"' for reading, value in answers.items()},
        "geostack",
    )


def _ignores_size(positive: Floats, tested: Floats) -> bool:
    """Whether the column grows clearly less than in proportion to the people tested."""
    size = np.log(tested) - np.log(tested).mean()
    if size.std() < 0.1:
        return False
    relative = positive / positive.mean() - 1
    slope = size @ relative / (size @ size)
    error = np.linalg.norm(size * (relative - slope * size)) / (size @ size)
    return bool(slope < 0.4 and slope + 4 * error < 1)


def placeholders(coordinates: Floats) -> Mask:
    """The rows at (0, 0), which devices write for no position, unless it lies among the sites."""
    at_origin = ~coordinates.any(axis=1)
    sites, repeats = np.unique(coordinates[~at_origin], axis=0, return_counts=True)
    if not at_origin.any() or len(sites) < 2:
        return np.zeros(len(coordinates), dtype=bool)
    tree = KDTree(sites)
    apart = tree.query([0, 0])[0] > 2 * np.quantile(tree.query(sites, 2)[0][:, 1], 0.95)
    return at_origin & (apart or at_origin.sum() > 2 * repeats.max())


def position_cautions(
    study: Study, settings: Settings, geometry: Geometry, unplaced: Mask
) -> Iterator[Caution]:
    columns = tuple(settings.coordinates)
    if unplaced.any():
        yield Caution(
            f"The coordinates (0, 0) were taken to mean that the place is unknown, so these "
            f"surveys were left out: {rows_text(study, unplaced)}. Fill in {columns[0]} and "
            f"{columns[1]} to use them.",
            columns,
        )
    places = geometry.places(named_table(study)[settings.position].to_numpy(float))
    distances = np.linalg.norm(places[:, :-1] - np.median(places[~unplaced, :-1], axis=0), axis=1)
    far = ~unplaced & (distances > FAR_SPREADS * spreads(places[~unplaced])[0])
    if far.any():
        yield Caution(
            f"Some sites lie far from the others: {rows_text(study, far)}. Check {columns[0]} and "
            f"{columns[1]} for a lost sign, or for values that were swapped.",
            columns,
        )

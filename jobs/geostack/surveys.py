"""The point surveys, refusing the rows that cannot be right."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fanfold.errors import InputError
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.stack import Geometry
from fanfold.jobs.named_columns import named_table, refuse_empty, refuse_rows
from fanfold.methods.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.tables.study import Study

FEWEST_SITES = 20


@dataclass(frozen=True)
class Surveys:
    geometry: Geometry
    values: Floats
    positive: Floats
    tested: Floats
    groups: Ints
    """Surveys of one site, or of one `data.group`, share one and are held out together."""

    def only(self, rows: Mask) -> "Surveys":
        return replace(
            self,
            values=self.values[rows],
            positive=self.positive[rows],
            tested=self.tested[rows],
            groups=dense_codes(self.groups[rows]),
        )

    @property
    def observed(self) -> Floats:
        return self.positive / self.tested


def read_surveys(study: Study, settings: Settings) -> Surveys:
    _check_rows(study, settings)
    table = named_table(study)
    used = (table[settings.positive].notna() & (table[settings.tested] > 0)).to_numpy()
    values = table[settings.predictors].to_numpy(float)[used]
    groups = _joined_by_site(study.groups[used], values[:, :2])
    positive, tested = table[[settings.positive, settings.tested]].to_numpy(float)[used].T
    fewest = max(FEWEST_SITES, 2 * settings.folds)
    if (count := len(np.unique(groups))) < fewest:
        raise InputError(
            f"geostack.coordinates: there are results for {count} separate sites or groups, and "
            f"fitting and validating a map needs at least {fewest}. Add surveys."
        )
    if positive.sum() in (0, tested.sum()):
        raise InputError(
            f'geostack.positive: by column "{settings.positive}", everyone tested had the same '
            "result, so there is nothing to map. Check that it is the right column."
        )
    for name, column in zip(settings.predictors[2:], values.T[2:], strict=True):
        if len(np.unique(column[~np.isnan(column)])) < 2:
            key = "time" if name == settings.time else "covariates"
            raise InputError(
                f'geostack.{key}: column "{name}" has fewer than two different values among the '
                "surveys, so it can explain nothing. Remove it."
            )
    origin = float(values[:, 2].min()) if settings.time else 0.0
    geometry = Geometry(settings.units == "degrees", bool(settings.time), origin)
    return Surveys(geometry, values, positive, tested, groups)


def _joined_by_site(groups: Ints, coordinates: Floats) -> Ints:
    groups = dense_codes(groups)
    sites = len(groups) + np.unique(coordinates, axis=0, return_inverse=True)[1]
    links = sparse.coo_array((np.ones(len(groups)), (groups, sites)), (2 * len(groups),) * 2)
    return dense_codes(connected_components(links, directed=False)[1][groups])


def _check_rows(study: Study, settings: Settings) -> None:
    table = named_table(study)
    refuse_empty(study, settings.position)
    positive, tested = table[settings.positive], table[settings.tested]
    for name in (settings.positive, settings.tested):
        refuse_rows(study, name, table[name] < 0, "is negative")
    refuse_rows(study, settings.tested, tested.isna() & positive.notna(), "is empty", "Fill it in")
    problem = f'is more than the people tested in "{settings.tested}"'
    refuse_rows(study, settings.positive, positive > tested, problem)
    if positive.max() < 1 and (positive > 0).any():
        remedy = "Give the number of people found positive"
        refuse_rows(study, settings.positive, positive > 0, "is a share, not a count", remedy)
    if settings.units == "degrees":
        remedy = 'Name the longitude first, or set geostack.units = "metres", or correct it'
        longitude, latitude = settings.position[:2]
        refuse_rows(study, latitude, table[latitude].abs() > 90, "is no latitude", remedy)
        refuse_rows(study, longitude, table[longitude].abs() > 360, "is no longitude", remedy)

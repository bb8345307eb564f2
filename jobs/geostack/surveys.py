"""The point surveys, refusing the rows that cannot be right."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from fanfold.errors import InputError
from fanfold.jobs.geostack.checks import placeholders, positives
from fanfold.jobs.geostack.settings import Settings
from fanfold.jobs.geostack.stack import Geometry
from fanfold.jobs.named_columns import named_table
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.methods.small_areas.hierarchy import sum_by
from fanfold.methods.small_areas.spatial_field import choose_knots, spreads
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

    @property
    def reach(self) -> float:
        """In kilometres. A cell that is further than this from every knot is extrapolated."""
        places = self.geometry.places(self.values)
        sites = np.unique(choose_knots(places)[:, :-1], axis=0)
        gaps = KDTree(sites).query(sites, 2)[0][:, 1]
        return max(2 * float(np.quantile(gaps, 0.9)), spreads(places)[0] / 3)


def read_surveys(study: Study, settings: Settings) -> Surveys:
    table, positive = named_table(study), positives(study, settings)
    tested, values = table[settings.tested].to_numpy(float), site_values(study, settings)
    used = ~np.isnan(positive + values[:, 0]) & (tested > 0)
    # People listed one to a row share their site's own variation, so they are one survey.
    sites = pd.DataFrame(values[used])
    survey = sites.groupby(list(sites), dropna=False, sort=False).ngroup().to_numpy()
    first = np.unique(survey, return_index=True)[1]
    groups = _joined_by_site(study.groups[used], values[used, :2])[first]
    values = values[used][first]
    positive, tested = (sum_by(survey, each[used], len(first)) for each in (positive, tested))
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


def site_values(study: Study, settings: Settings) -> Floats:
    """Every row's predictors. Coordinates that only stand for an unknown place are NaN."""
    values = named_table(study)[settings.predictors].to_numpy(float, copy=True)
    values[placeholders(values[:, :2]), :2] = np.nan
    return values


def _joined_by_site(groups: Ints, coordinates: Floats) -> Ints:
    groups = dense_codes(groups)
    sites = len(groups) + np.unique(coordinates, axis=0, return_inverse=True)[1]
    links = sparse.coo_array((np.ones(len(groups)), (groups, sites)), (2 * len(groups),) * 2)
    return dense_codes(connected_components(links, directed=False)[1][groups])

from functools import cache

import pytest
from cohorts import OUTCOMES, cohort

import fanfold

QUICK = {"folds": 2, "repeats": 1, "trees": 10, "top": []}


@pytest.fixture(scope="session")
def campaign_of(tmp_path_factory):
    """A finished campaign for each type of outcome, with age as a covariate."""

    @cache
    def finished(outcome):
        data = {**OUTCOMES[outcome], "id": "patient", "covariates": ["age"]}
        config = {"kind": "clinical", "data": data, "clinical": QUICK}
        if outcome == "continuous":
            config = {"kind": "cbda", "data": data, "cbda": {"validation_folds": 2, "panel": 5}}
        out = tmp_path_factory.mktemp(outcome) / "campaign"
        return fanfold.run(config, out, data=cohort(outcome), workers=0, quiet=True)

    return finished

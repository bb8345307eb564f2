"""Wrong calls of gain or loss in real samples of 70 subjects, some of them full of ties.

python benchmarks/dirac_small.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fanfold.jobs.dirac import campaign
from fanfold.jobs.dirac.settings import Settings
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays

OUTCOMES = {
    "colon_alon": "tissue",
    "srbct_khan": "tumor",
    "beer_lung": "event",
    "csf_bader": "AD",
    "crc_5cohorts": "y",
    "rnaseq_montpick": "y",
    "onset_of_labor": "y",
    "ansur2": "weightkg",
    "bodyfat_women": "BFat",
}
SAMPLES, SUBJECTS, COLUMNS = 3, 70, 60


def wrong_calls(table, outcome, generator, levels):
    table = table.sample(min(len(table), SUBJECTS), random_state=generator)
    target = table.pop(outcome)
    is_case = target == target.mode()[0] if target.nunique() < 8 else target > target.median()
    scores = table.select_dtypes("number").drop(columns=["id", "time"], errors="ignore")
    scores = scores.loc[:, scores.notna().all() & (scores.nunique() > 1)]
    scores = scores.sample(min(COLUMNS, scores.shape[1]), axis=1, random_state=generator)
    if levels:
        scores = ((scores - scores.mean()) / scores.std()).round().clip(-2, 2)
    study = study_from_arrays(scores.to_numpy(float), is_case.to_numpy(int), 2)
    findings = campaign.analyse(study, campaign.plan(study, Settings()).settings, MemoryRun(1))
    calls = findings.summary["calls"]["rank"]
    ties = findings.tables["pairs"]["ties_a"].mean()
    return {"ties": ties, "model": calls["wrong_model"], "LOWESS": calls["wrong_lowess"]}


if __name__ == "__main__":
    generator, rows = np.random.default_rng(1), {}
    for name, outcome in OUTCOMES.items():
        table = pd.read_csv(Path(sys.argv[1], f"{name}.csv.gz")).dropna(subset=outcome)
        for levels in (False, True)[: 1 + (name in ("ansur2", "bodyfat_women"))]:
            samples = [wrong_calls(table, outcome, generator, levels) for _ in range(SAMPLES)]
            rows[name + ", rounded to five levels" * levels] = pd.DataFrame(samples).mean()
    print(pd.DataFrame(rows).T.round(3).to_string())

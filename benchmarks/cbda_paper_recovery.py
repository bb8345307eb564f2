"""The paper's protocol on its simulated data: true features in the top 15, and honesty on noise.

python benchmarks/cbda_paper_recovery.py --features 100 --seeds 3
python benchmarks/cbda_paper_recovery.py --null --seeds 20 --jobs 300 --learners logistic
"""

import argparse
import time

import numpy as np
import pandas as pd

from fanfold.jobs.cbda.campaign import plan
from fanfold.jobs.cbda.paper.protocol import run_protocol
from fanfold.jobs.cbda.settings import Settings
from fanfold.methods.learners.options import DEFAULT_LEARNERS
from fanfold.methods.selection.synthetic import binomial_data, null_data
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays


def trial(simulate, features, seed, settings):
    data = simulate(300, features, np.random.default_rng([seed, features]))
    study = study_from_arrays(data.values, data.outcome, 2)
    start = time.process_time()
    analysis = run_protocol(study, plan(study, settings).settings, MemoryRun(seed))
    ranking, true = analysis.ranking, data.true_features
    performance = analysis.final.assessment.summary()["performance"]
    knockoff_order = np.argsort(-ranking.experiments[0].picked, kind="stable")
    return {
        "true_in_top_15": np.isin(ranking.tally.order[:15], true).sum(),
        "by_knockoffs": np.isin(knockoff_order[:15], true).sum(),
        "true_selected": ranking.selected[true].sum(),
        "false_selected": ranking.selected.sum() - ranking.selected[true].sum(),
        "frequency_alone": (ranking.tally.p_values <= 0.05 / features).sum(),
        "in_model": len(analysis.final.panel),
        "nested_accuracy": analysis.curve.accuracy.mean(),
        "test_accuracy": performance["accuracy"]["estimate"],
        "test_auroc": performance["auroc"]["estimate"],
        "cpu_seconds": time.process_time() - start,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--learners", nargs="+", default=DEFAULT_LEARNERS)
    parser.add_argument("--null", action="store_true")
    options = parser.parse_args()
    settings = Settings(protocol="paper", jobs=options.jobs, learners=options.learners)
    simulate = null_data if options.null else binomial_data
    trials = pd.DataFrame(
        trial(simulate, options.features, seed, settings) for seed in range(options.seeds)
    )
    print(pd.concat([trials, trials.mean().to_frame("mean").T]).round(3).to_string())

"""Comparisons in which there is nothing to find: every AUROC should be 0.5, and nothing claimed."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from comparison_data import config, frames

from fanfold.jobs.clinical import campaign as clinical
from fanfold.jobs.clinical.settings import Settings as ClinicalSettings
from fanfold.jobs.multimodal import campaign as multimodal
from fanfold.jobs.multimodal.settings import Settings as MultimodalSettings
from fanfold.pipeline.memory_run import MemoryRun

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from fusion_problems import as_study

CAMPAIGNS = {
    "brca": (multimodal, MultimodalSettings(repeats=2)),
    "pbc": (clinical, ClinicalSettings(folds=3, repeats=2)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--shuffles", type=int, default=20)
    arguments = parser.parse_args()
    for name, (kind, settings) in CAMPAIGNS.items():
        tables, outcome = frames(config(name, arguments.data))
        aurocs, above_chance, differences, kruskal = [], 0, 0, 0
        for seed in range(arguments.shuffles):
            shuffled = np.random.default_rng(seed).permutation(outcome.to_numpy())
            study = as_study([table.to_numpy(float) for table in tables.values()], shuffled)
            findings = kind.analyse(study, kind.plan(study, settings).settings, MemoryRun(seed))
            aurocs.append(findings.tables["comparison"].set_index("method")["auroc"])
            above_chance += findings.summary["performance"]["auroc"]["low"] > 0.5
            differences += (findings.tables["pairwise"]["p_holm"] < 0.05).any()
            kruskal += findings.summary["kruskal_wallis"]["p_value"] < 0.05
        print(pd.DataFrame(aurocs).agg(["mean", "sem"]).T.round(3).rename_axis(name).to_string())
        print(
            f"Of {arguments.shuffles} shuffles: auto above chance in {above_chance}, a clear "
            f"difference in {differences}, Kruskal–Wallis below 0.05 in {kruskal}.\n",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""On noise, how often a panel size, the equation or a threshold seems better than chance.

A 95% interval allows 2.5% of each. A threshold seems so if its PPV clearly exceeds the prevalence,
or if its sensitivity and specificity clearly sum to more than 1.
"""

import argparse

import numpy as np
import pandas as pd

from fanfold.jobs.cbda import campaign
from fanfold.jobs.cbda.settings import Settings
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.tables.study import study_from_arrays


def seems_better(seed, subjects, visits, features=150):
    generator, groups = np.random.default_rng(seed), np.repeat(np.arange(subjects), visits)
    values = generator.normal(size=(subjects, features))[groups]
    values += 0.5 * generator.normal(size=values.shape)
    study = study_from_arrays(values, groups % 2, 2, groups)
    settings = Settings(
        threshold=0.5, sensitivity=(0.5, 0.9), learners=["logistic"], validation_repeats=1
    )
    findings = campaign.analyse(study, campaign.plan(study, settings).settings, MemoryRun(seed))
    sizes, calls = findings.tables["panel_sizes"], findings.tables["thresholds"]
    errors = [calls[name] - calls[f"{name}_low"] for name in ("sensitivity", "specificity")]
    youden = calls["sensitivity"] + calls["specificity"] - 1 > np.hypot(*errors)
    rules = (
        calls["model"]
        + " at "
        + calls["target_sensitivity"].map("{:g}".format).replace("nan", "risk 0.5")
    )
    return {
        **dict(zip("size " + sizes["size"], sizes["low"] > 0.5, strict=True)),
        "equation": findings.summary["equation"]["performance"]["auroc"]["low"] > 0.5,
        "too spread": findings.summary["too_spread_for_a_panel"],
        **dict(zip(rules, youden | (calls["ppv_low"] > 0.5), strict=True)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100)
    count = parser.parse_args().cohorts
    designs = {"80 subjects": (80, 1), "40 subjects × 3": (40, 3)}
    rates = {
        name: pd.DataFrame([seems_better(seed, *design) for seed in range(count)]).mean()
        for name, design in designs.items()
    }
    print(pd.DataFrame(rates).to_string())

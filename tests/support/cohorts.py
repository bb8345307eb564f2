"""Simulated cohorts of every type of outcome, and a printed equation worked without fanfold."""

import numpy as np
import pandas as pd

OUTCOMES = {
    "binary": {"outcome": "ill", "positive": "yes"},
    "classes": {"outcome": "grade"},
    "continuous": {"outcome": "score"},
    "survival": {"outcome": "relapsed", "time": "months", "horizons": [6, 12]},
    "competing": {
        "outcome": "fate",
        "time": "months",
        "positive": "relapse",
        "competing": ["death"],
        "horizons": [12],
    },
}


def cohort(outcome, rows=160, seed=0, noise=6, prefix="P", marker_effect=1.0):
    """The outcome follows age, smoking, `marker` (skewed, with blanks) and `enzyme`."""
    generator = np.random.default_rng(seed)
    age, marker, enzyme = generator.normal(size=(3, rows))
    smoking = generator.choice(["never", "former", "current"], rows)
    score = 0.7 * age + marker_effect * marker - enzyme + 1.5 * (smoking == "current") - 0.5
    table = pd.DataFrame(generator.normal(size=(rows, noise)).round(4)).add_prefix("noise")
    table = table.assign(
        patient=[f"{prefix}{row:04d}" for row in range(rows)],
        age=(60 + 10 * age).round(),
        smoking=smoking,
        marker=np.where(generator.random(rows) < 0.08, np.nan, np.exp(3 + marker).round(2)),
        enzyme=(5 + enzyme).round(3),
    )
    latent = score + generator.logistic(size=rows)
    times = generator.exponential(size=(3, rows)) * [
        12 * np.exp(-score),
        0 * score + 30,
        0 * score + 30,
    ]
    first = times[: 3 if outcome == "competing" else 2]
    months, fate = first.min(axis=0).round(2) + 0.01, first.argmin(axis=0)
    return table.assign(
        **{
            "binary": {"ill": np.where(latent > 0, "yes", "no")},
            "classes": {"grade": np.array(["low", "mid", "high"])[np.digitize(latent, [-1, 1])]},
            "continuous": {"score": (50 + 4 * latent).round(2)},
            "survival": {"months": months, "relapsed": (fate == 0).astype(int)},
            "competing": {"months": months, "fate": np.array(["relapse", "alive", "death"])[fate]},
        }[outcome]
    )


def worked_scores(equation, table):
    """A column for each response, by the steps of docs/validation.md."""
    scores = {}
    for term in equation.itertuples():
        if term.transform == "intercept":
            value = 1.0
        elif term.transform == "blank":
            value = table[term.feature].isna()
        elif term.transform == "category":
            value = table[term.feature] == term.level
        else:
            value = table[term.feature].clip(term.low, term.high)
            value = (np.log(value) if term.transform == "log" else value).fillna(0)
        scores[term.response] = scores.get(term.response, 0) + term.coefficient * value
    return pd.DataFrame(scores)


def worked_risks(scores, baseline):
    """The risk of the first response by each time of baseline_hazard.csv that is `in_risk`."""
    free, risk, risks = 1.0, 0.0, {}
    for time, interval in baseline.groupby("time"):
        hazards = np.exp(scores[interval["response"]].to_numpy()) * interval["hazard"].to_numpy()
        total = hazards.sum(axis=1)
        spared = np.exp(-total)
        if "event_times" in interval:
            steps = interval["event_times"].iloc[0]
            spared = np.maximum(1 - total / steps, 0) ** steps
        risk = risk + free * (1 - spared) * hazards[:, 0] / np.maximum(total, 1e-300)
        free = free * spared
        if interval["in_risk"].iloc[0]:
            risks[time] = risk
    return pd.DataFrame(risks)

"""Which topics of TRIPOD+AI (Collins et al. 2024) a campaign answers, and where."""

from collections.abc import Collection

import pandas as pd

# Item, topic, the files that bear on it, and what only the authors can add.
_TOPICS = [
    ("1–4", "Title, abstract, background and objectives", "", "All of it"),
    ("5", "Sources and dates of the data", "campaign.json", "The study's design and dates"),
    ("6", "Participants", "", "Setting, eligibility and treatments"),
    ("7", "Preparation of the data", "report.html columns", "What was done before export"),
    ("8", "Outcome", "report.html", "How and when it was assessed, and any blinding"),
    ("9", "Predictors", "columns features", "How and when they were measured, and any blinding"),
    ("10", "Sample size", "flow", "Why it was thought enough"),
    ("11", "Missing data", "report.html columns baseline", "Why values are missing"),
    ("12", "Analytical methods", "report.html campaign.json batches", ""),
    ("13", "Class imbalance", "report.html campaign.json", ""),
    ("14", "Fairness", "", "The groups to compare; `fanfold evaluate --by` scores each"),
    ("15", "Model output and thresholds", "report.html thresholds", "Why those thresholds"),
    ("16", "Training against evaluation data", "", "Needs a second cohort: `fanfold evaluate`"),
    ("17", "Ethical approval", "", "All of it"),
    ("18", "Open science", "campaign.json", "Funding, conflicts, protocol, registration, sharing"),
    ("19", "Patient and public involvement", "", "All of it"),
    ("20", "Flow and characteristics of participants", "flow baseline", "Exclusions before export"),
    ("21", "Numbers in each analysis", "flow", ""),
    ("22", "The model in full", "equation baseline_hazard model.json", "Any limits on its use"),
    ("23", "Performance", "summary.json panel_sizes thresholds decision_curves batches", ""),
    ("24", "Model updating", "", "If it was recalibrated; `fanfold evaluate` gives the figures"),
    ("25–27", "Interpretation, limitations and use in care", "", "All of it; see the cautions"),
]


def tripod_table(tables: Collection[str]) -> pd.DataFrame:
    """`tables` are the names of those that the campaign wrote."""
    lines = []
    for item, topic, files, left in _TOPICS:
        written = [name for name in files.split() if "." in name or name in {*tables, "columns"}]
        where = ", ".join(name if "." in name else f"tables/{name}.csv" for name in written)
        answered = "no" if not where else "partly" if left else "yes"
        lines.append((item, topic, answered, where, left))
    return pd.DataFrame(lines, columns=["item", "topic", "answered", "where", "left_to_authors"])

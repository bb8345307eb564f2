"""`evaluate` beside R's pROC, survival and riskRegression, on three real second cohorts."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

import fanfold

SCORES = Path(__file__).parents[1] / "tests" / "reference" / "external_scores.R"


def studies(folder):
    """The training table, the second cohort, `[data]` and the options of `evaluate`."""

    def read(name):
        return pd.read_csv(folder / f"{name}.csv.gz")

    data = {"outcome": "event", "time": "time", "id": "sample_id", "horizons": [1825]}
    yield "Rotterdam → GBSG", read("rotterdam"), read("gbsg"), data, {"lacking": "blank"}
    table = read("csf_bader")
    data = {
        "outcome": "AD",
        "positive": "AD",
        "id": "id",
        "batch": "site",
        "covariates": ["age", "sex"],
    }
    swedish = table["site"] == "Sweden"
    yield "csf_bader → Sweden", table[~swedish], table[swedish], data, {"threshold": 0.5}
    table, data = read("onset_of_labor"), {"outcome": "y", "id": "sample_id", "group": "subject"}
    later = table.pop("cohort") == "validation"
    yield "onset_of_labor", table[~later], table[later], data, {}


def figures(found):
    """Every estimate of an evaluation, by the name that R's script gives it."""
    [calibration] = found.summary["calibration"].values()
    scores = {
        name: each["estimate"]
        for name, each in (found.summary["performance"] | calibration).items()
    }
    return (
        found.tables["thresholds"].iloc[0].to_dict() if "thresholds" in found.tables else {}
    ) | scores


def in_r(found, rscript, file):
    table, positive = found.tables["predictions"], found.summary["positive"]
    table = (
        table.assign(observed=(table["observed"] == positive).astype(int)) if positive else table
    )
    table.to_csv(file, index=False)
    code = "a <- commandArgs(TRUE); source(a[1]); cat(jsonlite::toJSON(as.list(scores(read.csv(a[2]))), auto_unbox = TRUE, digits = 12))"  # noqa: E501
    return json.loads(subprocess.check_output([rscript, "-e", code, SCORES, file]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    arguments = parser.parse_args()
    for name, training, second, data, options in studies(arguments.data):
        with tempfile.TemporaryDirectory() as scratch:
            config, out = {"kind": "cbda", "data": data}, Path(scratch, "out")
            found = fanfold.run(config, out, data=training, workers=0, quiet=True).evaluate(
                second, **options
            )
            theirs = in_r(found, arguments.rscript, Path(scratch, "predictions.csv"))
        table = pd.DataFrame({"R": theirs}).assign(fanfold=pd.Series(figures(found)))
        print(name, found, table.assign(gap=table["fanfold"] - table["R"]), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()

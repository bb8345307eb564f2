"""What `fanfold evaluate` calls: the recommended fusion and the single score, in a new cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.dirac.recommendation import Saved, features, fused_scores
from fanfold.jobs.supervised.external.overlap import SharedIds, cohort_groups, unseen_rows
from fanfold.jobs.supervised.external.subgroups import MOST_SUBGROUPS
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.evaluation.held_out import HeldOut
from fanfold.methods.evaluation.intervals import Interval, interval
from fanfold.methods.evaluation.resampling import dense_codes
from fanfold.methods.outcomes import Binary
from fanfold.phrases import counted, joined, with_interval
from fanfold.pipeline.evaluation import Evaluation
from fanfold.pipeline.findings import Findings, Listing, Section
from fanfold.tables.study import Feature, OutcomeColumn

OPTIONS = ("by", "shared_ids")
_TITLES = {"auroc": "AUROC", "single_auroc": "Best single score", "gain_over_single": "Gain"}


def evaluate(
    source: Evaluation, by: str | Sequence[str] = (), shared_ids: SharedIds | None = None
) -> Findings:
    if "fusion" not in source.model:
        raise InputError(
            "This campaign holds no fusion to score: it has no data, or is from an earlier "
            "release. With data, `fanfold redo` makes one that does."
        )
    fusion = source.model["fusion"]
    columns, count = _columns(source, fusion), len(fusion["scores"])
    outcome = OutcomeColumn(fusion["target"], np.empty(0), tuple(fusion.get("classes", ())))
    cohort = source.read(columns, outcome)
    unseen, cautions = unseen_rows(source.study, columns, cohort, shared_ids)
    highest_control, lowest_case = fusion.get("cuts", (0, 1))
    is_case = cohort.outcome.values >= lowest_case
    kept = unseen & (is_case | (cohort.outcome.values <= highest_control))
    kept &= ~np.isnan(cohort.values[:, :count]).all(axis=1)
    if is_case[kept].all() or not is_case[kept].any():
        raise InputError(
            f"{counted(int(kept.sum()), 'row')} can be scored, after {int((~unseen).sum()):,} of "
            "training subjects were left out. An AUROC needs both cases and controls."
        )

    single = [each.name for each in columns].index(fusion["single"][0]["name"])
    fused = fused_scores(fusion["scores"], cohort.values[:, :count])
    scores = np.array([fused, fused_scores(fusion["single"], cohort.values[:, [single]])])
    groups = cohort_groups(cohort, columns)

    def scored(rows: Mask) -> dict[str, Interval]:
        return _performance(scores[:, rows], is_case[rows], groups[rows])

    performance = scored(kept)
    lines = _lines(performance, "", "all", kept)
    for name in [by] if isinstance(by, str) else by:
        labels = source.read(columns, outcome, name).subgroups
        assert labels is not None
        if len(distinct := np.unique(labels[kept])) > MOST_SUBGROUPS:
            raise InputError(f'--by: "{name}" has over {MOST_SUBGROUPS} values. Name another.')
        for label in distinct:
            rows = kept & (labels == label)
            lines += _lines(scored(rows), name, label or "(blank)", rows)
    table = pd.DataFrame(lines)
    predictions = pd.DataFrame({"case": is_case, "fused_score": fused})
    if cohort.ids is not None:
        predictions.insert(0, "id", cohort.ids)
    return Findings(
        answer=_answer(fusion, performance, int(kept.sum())),
        sections=[Section("Performance in this cohort", [_listing(table)])],
        methods=_methods(fusion),
        tables={"performance": table, "predictions": predictions[kept]},
        summary={
            "rows": int(kept.sum()),
            "rows_in_training": int((~unseen).sum()),
            "performance": performance,
            "internal": {"auroc": {"estimate": fusion["held_out_auroc"]}},
        },
        cautions=[*cohort.cautions, *cautions],
    )


def _columns(source: Evaluation, fusion: Saved) -> list[Feature]:
    """The fused scores, the single one, and any others that help to recognise training subjects."""
    needed = list(dict.fromkeys(features([*fusion["scores"], *fusion["single"]])))
    names, known = {each.name for each in needed}, source.study.features if source.study else ()
    others = (each for each in known[:200] if each.name not in names)
    return [*needed, *(replace(each, table="", optional=True) for each in others)]


def _performance(scores: Floats, is_case: Mask, groups: Ints) -> dict[str, Interval]:
    if is_case.all() or not is_case.any():
        return dict.fromkeys(_TITLES, interval(np.nan, np.nan, np.nan))
    zeros = np.zeros(len(is_case), dtype=np.intp)
    cohort = HeldOut(
        Binary(is_case.astype(np.intp)), dense_codes(groups), zeros, zeros[None], False
    )
    auroc = cohort.measures["auroc"]
    fused, single = (cohort.estimates(auroc, np.column_stack([1 - x, x])[None]) for x in scores)
    gain = cohort.difference(fused, single)
    return {
        "auroc": cohort.interval(auroc, fused),
        "single_auroc": cohort.interval(auroc, single),
        "gain_over_single": interval(gain.estimate, gain.low, gain.high),
    }


def _lines(found: dict[str, Interval], column: str, value: str, rows: Mask) -> list[dict[str, Any]]:
    keys = {"column": column, "value": value, "rows": int(rows.sum())}
    return [{**keys, "measure": measure, **ends} for measure, ends in found.items()]


def _listing(table: pd.DataFrame) -> Listing:
    lines: dict[str, dict[str, Any]] = {}
    for row in table.to_dict("records"):
        name = f"{row['column']}: {row['value']}" if row["column"] else "All"
        text = with_interval(row["estimate"], row["low"], row["high"])
        line = lines.setdefault(name, {"Subjects": name, "Rows": row["rows"]})
        line[_TITLES[row["measure"]]] = "undefined" if np.isnan(row["estimate"]) else text
    return Listing("AUROCs, with 95% intervals.", pd.DataFrame(lines.values()))


def _answer(fusion: Saved, performance: dict[str, Interval], rows: int) -> str:
    auroc, single, gain = (with_interval(**performance[name]) for name in _TITLES)
    names = joined([each["name"] for each in fusion["scores"]])
    is_fused = len(fusion["scores"]) > 1
    answer = (
        f"For {fusion['analysis']} in {counted(rows, 'new row')}, {'the fusion of ' * is_fused}"
        f"{names} has an AUROC of {auroc}. The campaign's own estimate was "
        f"{fusion['held_out_auroc']:.3f}."
    )
    alone = f" {fusion['single'][0]['name']} alone has {single}: a gain of {gain}."
    return answer + alone * is_fused


def _methods(fusion: Saved) -> str:
    cuts = ""
    if "cuts" in fusion:
        low, high = fusion["cuts"]
        cuts = f" Controls had {fusion['target']} of at most {low:g}, and cases at least {high:g}."
    return (
        "Each score was ranked among the training subjects, with their direction, and the ranks "
        f"were averaged; a missing score took the middle rank.{cuts} Subjects found in the "
        "training data, and rows with none of the scores, were left out. The 95% intervals counted "
        "subjects."
    )

"""The compared methods' names as a reader knows them."""

from collections.abc import Collection

from fanfold.jobs.comparison.design import AUTO
from fanfold.jobs.supervised.assessment import REFERENCE_TITLES
from fanfold.jobs.supervised.cross_validation import PREVALENCE
from fanfold.jobs.supervised.titles import learner_title

_SHARED = {AUTO: "Recommended (auto)", PREVALENCE: "Prevalence alone", **REFERENCE_TITLES}
_FUSIONS = {
    "concatenation": "Concatenation",
    "stacking": "Stacking",
    "dd": "Decision product (DD)",
    "ec": "Consensus embedding (EC)",
    "kc": "Kernel embedding (KC)",
    "es": "Aligned embedding (ES)",
}


def method_titles(methods: Collection[str]) -> dict[str, str]:
    """`methods` are all those of one comparison. Names that the user chose stay as they are."""
    modalities = [name for name in methods if f"{AUTO}_{name}" in methods]
    if not modalities:
        return {name: _SHARED.get(name) or _learner(name) for name in methods}
    titles = {name: fusion_title(name) for name in methods}
    for name in modalities:
        titles |= {name: f"Forest on {name}", f"{AUTO}_{name}": f"Auto on {name}"}
    return titles


def fusion_title(method: str) -> str:
    return (_SHARED | _FUSIONS).get(method, method)


def _learner(method: str) -> str:
    if method == "cox":
        return "Cox regression"
    if method == "logistic":
        return "Logistic regression"
    learner, _, kept = method.partition("_top")
    return f"{learner_title(learner)}, top {kept}" if kept else learner_title(learner)

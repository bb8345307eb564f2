"""The labels of an outcome: finding the one that a setting names, merging, and the positive one."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fanfold.errors import InputError
from fanfold.tables.formats.spelling import Notation, read_cell
from fanfold.tables.names import folded, listed, number_label, quoted
from fanfold.tables.questions import Remarks, config_lines

Coded = tuple[NDArray[np.float64], tuple[str, ...]]
"""A code for each row, and the label of each code."""

_AFFECTED = re.compile(
    r"1|1[:=].*|true|yes|y|\+|cases?|pos(itive)?|affected|event|dead|died|death|deceased|"
    "relapsed?|recurr(ed|ence)|progress(ed|ion)|tumou?r|cancer|malignant|diseased?"
)
_UNAFFECTED = re.compile(
    r"0|0[:=].*|-|false|n|no|none|(no|not|non)[-_ ].*|non(respon|case|surviv|smok|event).*|"
    r"(.*[-_ ])?(controls?|ctrl|ctl|normal|healthy|free)|hc|benign|neg(ative)?|unaffected|absent|"
    "alive|living|survived|survivor|censor(ed)?"
)


def plain_label(label: str) -> str:
    """A label from the settings as the reader writes it: `1.0` is the class `1`."""
    meaning = read_cell(label, Notation())
    return number_label(meaning) if isinstance(meaning, float) else label


def class_named(label: str, classes: Sequence[str], setting: str) -> int:
    if label in classes:
        return classes.index(label)
    for code, name in enumerate(classes):
        if folded(name) in (folded(plain_label(label)), folded(label)):
            return code
    raise InputError(
        f"{setting}: the outcome has no class {quoted(label)}. Choose from {listed(classes, 10)}."
    )


def merged(coded: Coded, merge: Mapping[str, Sequence[str]], remarks: Remarks) -> Coded:
    values, classes = coded
    becomes: dict[int, str] = {}
    for name, members in merge.items():
        for member in members:
            code = class_named(member, classes, f"data.merge.{name}")
            if becomes.setdefault(code, name) != name:
                raise InputError(f"data.merge has {quoted(member)} in two classes. Keep it in one.")
        remarks.note(f"The class {quoted(name)} is made of {listed(members, 10)}.")
    new_names = {folded(name): name for name in merge}
    labels = [
        becomes.get(code, new_names.get(folded(old), old)) for code, old in enumerate(classes)
    ]
    joined = sorted(set(labels), key=lambda label: (folded(label), label))
    codes = np.array([joined.index(label) for label in labels], dtype=float)
    return codes[values.astype(int)], tuple(joined)


def affectedness(label: str) -> int:
    """1 for a label such as `case` or `dead`, −1 for `control` or `alive`, and otherwise 0."""
    word = label.lower().rpartition(": ")[2]
    return -1 if _UNAFFECTED.fullmatch(word) else int(bool(_AFFECTED.fullmatch(word)))


def customary_positive(classes: Sequence[str]) -> int | None:
    """Which of two classes is the positive one, if their labels say.

    Of 1 and 2 they do not: PLINK and R's survival data mean 2, and most questionnaires 1.
    """
    first, second = map(affectedness, classes)
    return None if first == second or set(classes) == {"1", "2"} else int(second > first)


def ask_for_positive(where: str, classes: Sequence[str], role: str, remarks: Remarks) -> None:
    remarks.question(
        f"{where} is coded {listed(classes[::-1])}, which does not say which is {role}.",
        {f"If it is {quoted(label)}": config_lines(positive=label) for label in classes[::-1]},
    )

"""The columns that settings name: their roles, and the patterns that stand for several."""

from collections.abc import Collection
from itertools import chain

from fanfold.errors import InputError
from fanfold.tables.names import listed, matching, quoted, suggestion, tidy
from fanfold.tables.needs import Needs
from fanfold.tables.settings import Data

_ROLE_KEYS = ("id", "group", "batch", "time", "outcome")
COLUMN_LISTS = ("drop", "categorical", "numeric", "covariates")
PREDICTION_KEYS = ("time", "competing", "horizons", "covariates", "batch", "counts")
"""The keys that only kinds with `Needs.prediction` take."""


def named_by(needs: Needs) -> tuple[list[str], list[str]]:
    """The columns that a kind wants as numbers, and the others that it wants as labels."""
    numbers = list(chain(*needs.numbers.values()))
    return numbers, [name for name in chain(*needs.labels.values()) if name not in numbers]


def column_roles(data: Data, needs: Needs) -> dict[str, str]:
    """The columns that are no predictors because a setting names them, and such a setting."""
    for key in () if needs.prediction else PREDICTION_KEYS:
        if getattr(data, key):
            raise InputError(
                f"data.{key} has no effect in this kind of campaign. Remove it, or use the kind "
                "cbda, clinical or multimodal."
            )
    measured = map(tidy, named_by(needs)[0])
    if needs.outcome == "none" and data.outcome and tidy(data.outcome) not in measured:
        raise InputError(
            "data.outcome has no effect here, because the kind's own settings name the columns "
            "to analyse. Remove it."
        )
    roles = {name: f"data.{key}" for key in _ROLE_KEYS if (name := data.column(key))}
    for setting, names in (*needs.numbers.items(), *needs.labels.items()):
        roles |= {tidy(name): setting for name in names if tidy(name) not in roles}
    for name in roles.keys() & map(tidy, data.covariates):
        raise InputError(f"{quoted(name)} is in data.covariates and {roles[name]}. Keep one.")
    return roles


def with_exact_names(data: Data, known: Collection[str], title: str) -> Data:
    """The settings with each pattern replaced by the `known` columns that it matches."""

    def matched(key: str, pattern: str) -> list[str]:
        if found := matching(pattern, known):
            return found
        raise no_column(f"data.{key}", pattern, title, known)

    lists = {
        key: tuple(name for pattern in getattr(data, key) for name in matched(key, pattern))
        for key in COLUMN_LISTS
    }
    taken = set(map(data.column, _ROLE_KEYS))
    lists["covariates"] = tuple(name for name in lists["covariates"] if name not in taken)
    # A column that one list names exactly is not taken by a pattern in the list that opposes it.
    for key, opposite in (("numeric", "categorical"), ("covariates", "drop")):
        for exact, other in ((key, opposite), (opposite, key)):
            named = set(map(tidy, getattr(data, exact)))
            lists[other] = tuple(name for name in lists[other] if name not in named)
    for pattern in data.missing_in:
        matched("missing_in", pattern)
    return with_exact_codes(data, known).model_copy(update=lists)


def with_exact_codes(data: Data, known: Collection[str]) -> Data:
    """The settings with the codes of `missing_in` under the name of each column they apply to."""
    codes: dict[str, tuple[str, ...]] = {}
    for pattern, own in data.missing_in.items():
        for name in matching(pattern, known):
            codes[name] = (*codes.get(name, ()), *own)
    return data.model_copy(update={"missing_in": codes})


def no_column(setting: str, name: str, title: str, names: Collection[str]) -> InputError:
    if not name:
        return InputError(
            f"The setting {setting} is blank. Fill it in with a column of {title}: "
            f"{listed(list(names), 20)}."
        )
    return InputError(
        f"{title} has no column {quoted(name)}, which the setting {setting} names. "
        f"{suggestion(name, names)}"
    )

"""The commented config that `fanfold init` writes for a user's own table."""

import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from fanfold.phrases import counted, joined
from fanfold.pipeline.reporting.terminal import printable
from fanfold.pipeline.settings import KindSettings, Needs
from fanfold.tables.formats.choice import reader_of
from fanfold.tables.names import listed, number_label, quoted
from fanfold.tables.questions import toml_value
from fanfold.tables.settings import Data
from fanfold.tables.suggestions.answers import likely_answers
from fanfold.tables.suggestions.guesses import (
    ColumnPreview,
    columns_for,
    guess_drop,
    guess_group,
    guess_id,
    guess_positive,
    has_fixed_horizon,
    likely_outcomes,
    preview,
)
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.roles import PREDICTION_KEYS

_GUESSED = "Guessed from the table: check it."
_BLANK = "Fill this in."
_MODALITIES = f"""[data.tables]
# A file for each modality, joined to `path` on `id`. {_BLANK}
# rna = "rna.csv"
# protein = "protein.csv"

"""
_ABOUT_FILES = {"path", "missing", "missing_in", "header", "sheet", "decimal", "encoding"}
_FORMAT_KEYS = {
    "header": ("delimited", "workbook"),
    "sheet": ("workbook", "annotated", "r_objects"),
    "decimal": ("delimited",),
    "encoding": ("delimited", "packages"),
}
_ABOUT_OUTCOMES = {"outcome", "positive", "outcome_type", "quantile", "merge"}

Filled = dict[str, tuple[Any, str]]
"""By key: a value, and a remark to go above it."""


def starter_config(kind: str, settings: type[KindSettings], table: Path, folder: Path) -> str:
    """A config for `table`, to be saved in `folder`. What is commented out is the default."""
    columns = preview(table)
    own = _kind_values(settings, columns)
    outcomes = likely_outcomes(columns, _needs(settings, own).outcome == "classes")
    data = {"path": (_path_from(folder, table), "")} | _data_values(
        columns, outcomes, _needs(settings, own).prediction
    )
    if outcomes and outcomes[0].continuous and (key := _in_place_of_outcome(settings, own)):
        name, remark = data.pop("outcome")
        own[key] = ([name], remark)
    needs = _needs(settings, own)
    guessed = {key: value for key, (value, _) in data.items() if _applies(key, needs)}
    if all(value for value, _ in own.values()):
        answers = likely_answers(table, guessed, needs)
        data |= {key: (value, f"{asked} {_GUESSED}") for key, (value, asked) in answers.items()}
    unused = _unused_keys(table, data, columns)
    fields = {
        key: field
        for key, field in Data.model_fields.items()
        if _applies(key, needs) and (key in data or key not in unused)
    }
    tables = ""
    if "modalities" in settings.model_fields:
        tables = _MODALITIES
        del fields["tables"]
    written = {f"data.{key}": data[key] for key in fields if key in data}
    written |= {f"{kind}.{key}": filled for key, filled in own.items()}
    blank = [key for key, (_, remark) in written.items() if remark.startswith(_BLANK)]
    blank += ["[data.tables]"] if tables else []
    lines = [
        *_comment(f"A {kind} campaign for {quoted(table.name)}. Check it with `fanfold plan`."),
        *_comment(f"First fill in {joined(blank)}." if blank else ""),
        *_comment("A setting that is commented out has its default."),
        "",
        f"kind = {toml_value(kind)}",
        "seed = 1",
        "",
        *_survey(columns, needs),
        "[data]",
        *_settings(fields, data),
        f"{tables}[{kind}]",
        *_settings(settings.model_fields, own),
    ]
    return "\n".join(lines)


def _path_from(folder: Path, table: Path) -> str:
    """Relative where the two are near, and so are likely to move together."""
    relative = Path(os.path.relpath(table, folder))
    near = relative.parts.count("..") < 2 and (folder / relative).resolve() == table.resolve()
    return (relative if near else table.absolute()).as_posix()


def _needs(settings: type[KindSettings], values: Filled) -> Needs:
    return settings.model_construct(**{key: value for key, (value, _) in values.items()}).needs()


def _in_place_of_outcome(settings: type[KindSettings], own: Filled) -> str | None:
    """The kind's list of numeric columns that, once it is filled, takes the outcome's place."""
    if _needs(settings, own).outcome != "none":
        for key, field in settings.model_fields.items():
            if field.annotation in (tuple[str, ...], list[str]):
                needs = _needs(settings, own | {key: (["column"], "")})
                if needs.outcome == "none" and needs.numbers:
                    return key
    return None


def _applies(key: str, needs: Needs) -> bool:
    if not needs.features:
        return key in _ABOUT_FILES
    if key in PREDICTION_KEYS:
        return needs.prediction
    return needs.outcome != "none" or key not in _ABOUT_OUTCOMES


def _unused_keys(table: Path, data: Filled, columns: Sequence[ColumnPreview]) -> set[str]:
    """Keys that have no effect on this table and outcome, or that only a message calls for."""
    unused = {"zero", "names_from", "values_from", "unmatched"}
    reader = reader_of(table)
    unused |= {key for key, readers in _FORMAT_KEYS.items() if reader not in readers}
    outcome = next((c for c in columns if c.name == data.get("outcome", ("",))[0]), None)
    if data.get("time", (False,))[0]:
        return unused | {"outcome_type", "quantile"}
    if outcome and outcome.continuous:
        return unused | {"time", "competing", "horizons", "positive", "merge"}
    worded = outcome and outcome.type is not ColumnType.NUMERIC
    return unused | {"competing", "horizons"} | ({"outcome_type", "quantile"} if worded else set())


def _data_values(
    columns: Sequence[ColumnPreview], outcomes: Sequence[ColumnPreview], takes_time: bool
) -> Filled:
    guesses = {"id": guess_id(columns), "group": guess_group(columns)}
    values: Filled = {key: (name, _GUESSED) for key, name in guesses.items() if name}
    if not outcomes:
        return values | {"outcome": ("", _BLANK)}
    best, *others = (column.name for column in outcomes)
    values["outcome"] = (best, _guessed(others))
    if positive := guess_positive(outcomes[0]):
        values["positive"] = (positive, _GUESSED)
    if has_fixed_horizon(best):
        values["time"] = (False, f"{_GUESSED} The outcome's name gives it a fixed horizon.")
    if drop := guess_drop(columns, best, takes_time and "time" not in values):
        values["drop"] = (drop, f"{_GUESSED} Add whatever defines the outcome or came after it.")
    return values


def _guessed(rivals: Sequence[str]) -> str:
    return f"{_GUESSED} It could also be {listed(rivals, 4)}." if rivals else _GUESSED


def _kind_values(settings: type[KindSettings], columns: Sequence[ColumnPreview]) -> Filled:
    """Values for the settings that name columns: a guess, or a blank where one is required."""
    fields = settings.model_fields
    values: Filled = {
        key: (_as_field([], field), _BLANK) for key, field in fields.items() if field.is_required()
    }
    # An optional setting shows that it names a column only once it is set.
    optional = {key: (key, "") for key, field in fields.items() if field.annotation == str | None}
    needs = _needs(settings, optional | values)
    taken: set[str] = set()
    # Longer keys first, so that `all_deaths` has its column before `deaths` looks for one.
    for key in sorted(fields.keys() & {*needs.numbers, *needs.labels}, key=lambda k: (-len(k), k)):
        field = fields[key]
        if found := columns_for(key, columns, taken):
            best = [names[0] for names in found]
            values[key] = (_as_field(best, field), _guessed([n for ns in found for n in ns[1:]]))
            taken.update(best)
        elif key not in values and field.default:
            named = {*needs.numbers.get(key, ()), *needs.labels.get(key, ())}
            if not named <= {column.name for column in columns}:
                values[key] = (field.default, f"{_BLANK} The table has no such column.")
    return values


def _as_field(names: list[str], field: FieldInfo) -> Any:
    if get_origin(field.annotation) is dict:
        return {name: {} for name in names}
    return names if get_origin(field.annotation) in (list, tuple) else "".join(names[:1])


def _survey(columns: Sequence[ColumnPreview], needs: Needs) -> Iterator[str]:
    yield from _comment(f"The table has {counted(len(columns), 'column')}. By its first rows:")
    for kind in ColumnType:
        if names := [column.name for column in columns if column.type is kind]:
            unused = needs.features and kind not in (ColumnType.NUMERIC, ColumnType.CATEGORICAL)
            remark = ", so no predictor" if unused else ""
            yield from _comment(f"- {kind.value}{remark}: {listed(names, 20)}")
    if suspect := [column for column in columns if column.suspects]:
        codes = sorted({code for column in suspect for code in column.suspects})
        yield from _comment(
            f"- values that look like missing codes: {', '.join(map(number_label, codes))} in "
            f"{listed([column.name for column in suspect])}. If they are, list them in `missing`."
        )
    yield ""


def _settings(fields: Mapping[str, FieldInfo], values: Filled) -> Iterator[str]:
    for key, field in sorted(fields.items(), key=lambda item: item[0] not in values):
        yield from _comment(field.description or "")
        if key in values:
            value, remark = values[key]
            yield from _comment(remark)
            yield f"{key} = {toml_value(value)}"
        else:
            default = to_jsonable_python(field.get_default(call_default_factory=True))
            yield f"# {key} =" if default is None else f"# {key} = {toml_value(default)}"
        yield ""


def _comment(text: str) -> list[str]:
    words = printable(" ".join(text.split()))
    return textwrap.wrap(words, 100, initial_indent="# ", subsequent_indent="# ")

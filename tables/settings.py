"""The `[data]` table of a config."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fanfold.config_table import Table

IN_MEMORY = "<a table from Python>"
"""What saved settings hold in place of a DataFrame or an array."""


def is_placeholder(source: object) -> bool:
    return isinstance(source, str) and source == IN_MEMORY


def _source(value: Any, info: ValidationInfo) -> Any:
    if is_placeholder(value) or hasattr(value, "shape"):
        return value
    if not isinstance(value, str | os.PathLike):
        raise ValueError("must be the path of a file, in quotes")
    folder = Path((info.context or {}).get("folder") or ".")
    return (folder / Path(value).expanduser()).absolute()


def _sources(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, list | tuple):
        return _source(value, info)
    if not value:
        raise ValueError("must name at least one file")
    return [_source(item, info) for item in value]


def _saved(value: Any) -> Any:
    if isinstance(value, list):
        return [_saved(item) for item in value]
    return str(value) if isinstance(value, Path) else IN_MEMORY


def _label(value: Any) -> Any:
    """TOML users write `positive = 1` as readily as `positive = "1"`."""
    if hasattr(value, "item"):
        value = value.item()
    return str(value) if isinstance(value, bool | int | float) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


_SAVED = PlainSerializer(_saved, when_used="json")
TableInput = Annotated[Any, PlainValidator(_source, json_schema_input_type=str), _SAVED]
TableInputs = Annotated[
    Any, PlainValidator(_sources, json_schema_input_type=str | list[str]), _SAVED
]
Label = Annotated[str, BeforeValidator(_label)]
Labels = Annotated[tuple[Label, ...], BeforeValidator(_listed)]


class Data(Table):
    """Where the data is, and what its columns mean."""

    path: TableInputs
    """The table: CSV or TSV (compressed too), Excel, Parquet, SPSS, Stata or SAS. A list of paths
    stacks cohorts. From Python, also a DataFrame or an array."""
    outcome: Label | None = None
    """The column to predict. Rows that have no value in it are left out."""
    positive: Label | None = None
    """The class whose probability is reported. Default: 1, true or yes; otherwise the rarer."""
    id: Label | None = None
    """The column that names each row. Tables are joined on it, and rows that share one stay on one
    side of every split."""
    group: Literal[False] | str | None = None
    """The column whose rows never straddle a split, such as the patient. `false` declares that rows
    are independent, although a column looks like repeated subjects."""
    drop: Labels = ()
    """Columns that must not be predictors."""
    categorical: Labels = ()
    """Columns to read as categories, whatever they look like."""
    numeric: Labels = ()
    """Columns to read as measurements, although they look like identifiers or dates."""
    missing: Labels = ()
    """Codes that mean a missing value in every column, beyond blanks and the usual spellings."""
    missing_in: dict[str, Labels] = Field(default_factory=dict)
    """Codes that mean a missing value in one column only: `{ smoker = [9] }`."""
    tables: dict[str, TableInput] = Field(default_factory=dict)
    """More tables by name, joined on `id`. For `multimodal`, the modalities."""
    outcome_type: Literal["auto", "classes", "continuous"] = "auto"
    """How to read an outcome of numbers. `auto` takes two values, or up to ten whole numbers, as
    classes."""
    quantile: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Cuts a continuous outcome into `high` (above this quantile) and `low`: 0.9 gives the top
    decile."""
    merge: dict[str, Labels] = Field(default_factory=dict)
    """New classes, each made of several of the outcome's: `{ impaired = ["MCI", "AD"] }`."""
    features_in_rows: bool | Labels = False
    """For omics matrices with a row per feature and a column per sample: the names of such
    `tables`, or `true` for all of them (for `path`, if there are no `tables`)."""
    sheet: str | None = None
    """The sheet to read in a workbook that has several. Default: the first that has the columns
    named here."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in text files. Once it is set, the other mark separates thousands. Default:
    what the file's own numbers show."""
    encoding: str | None = None
    """The encoding of text files that are neither Unicode nor Western Windows, such as `cp932`."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError('is not a known encoding; "cp1251" and "gbk" are examples') from None
        return encoding

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.tables and self.id is None:
            raise ValueError("data.tables are joined on data.id: name the column that they share")
        if "" in self.tables:
            raise ValueError("each of data.tables needs a name")
        if self.outcome is not None and self.outcome in (self.id, self.group):
            raise ValueError("data.outcome must be another column than data.id and data.group")
        if self.quantile is not None and self.merge:
            raise ValueError("set either data.quantile or data.merge, not both")
        if self.outcome_type == "continuous" and (self.merge or self.positive or self.quantile):
            raise ValueError(
                "data.positive, data.merge and data.quantile are about classes: "
                'remove them, or remove outcome_type = "continuous"'
            )
        if both := sorted(set(self.categorical) & set(self.numeric)):
            raise ValueError(f'"{both[0]}" is in data.categorical and data.numeric: keep one')
        listed = self.features_in_rows if isinstance(self.features_in_rows, tuple) else ()
        if unknown := sorted(set(listed) - {"path", *self.tables}):
            raise ValueError(
                f'data.features_in_rows names "{unknown[0]}": use "path" or a name in data.tables'
            )
        return self

    def cohorts(self) -> dict[str, Any]:
        """The sources of the main table, by their key in the config."""
        if isinstance(self.path, list):
            return {f"data.path[{number}]": source for number, source in enumerate(self.path)}
        return {"data.path": self.path}

    def sources(self) -> dict[str, Any]:
        """Every source, by its key in the config."""
        return self.cohorts() | {f"data.tables.{key}": table for key, table in self.tables.items()}

    def is_transposed(self, table: str) -> bool:
        """Whether one of `tables`, or the main table (""), has its features in rows."""
        if isinstance(self.features_in_rows, tuple):
            return (table or "path") in self.features_in_rows
        return self.features_in_rows and bool(table or not self.tables)

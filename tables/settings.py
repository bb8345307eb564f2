"""The `[data]` table of a config."""

import os
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fanfold.config_table import Table
from fanfold.tables.names import tidy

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
    """The table: CSV or TSV (compressed too), Excel, Parquet, SPSS, Stata, SAS, R, AnnData or a GEO
    series matrix. A list of paths stacks cohorts. From Python, also a DataFrame, an array or an
    AnnData."""
    outcome: Label | None = None
    """The column to predict. Rows that have no value in it are left out."""
    positive: Label | None = None
    """The class whose probability is reported or, with `time`, the event. Default: what the labels
    say, such as 1, yes or case, or the one that is not the controls; otherwise the rarer."""
    time: Literal[False] | str | None = None
    """The column of follow-up times, which makes the outcome a time to event. `false` declares that
    the outcome is classes, although a column looks like its follow-up."""
    competing: Labels | None = None
    """With `time`, the values of the outcome that prevent the event, as death prevents relapse. Any
    other value is censored."""
    horizons: Annotated[tuple[Annotated[float, Field(gt=0)], ...], BeforeValidator(_listed)] = ()
    """With `time`, the times at which risks are given, in its units. Default: from follow-up."""
    id: Label | None = None
    """The column that names each row. Tables are joined on it, and rows that share one stay on one
    side of every split."""
    group: StrictBool | str | None = None
    """The column whose rows never straddle a split, such as the patient. `false` declares that rows
    are independent, although a column looks like repeated subjects. `true` declares that ids start
    with their subject."""
    covariates: Labels = ()
    """Known predictors, such as age and stage. They are always in the model and never discoveries,
    and the features are judged by what they add to them."""
    batch: Literal[False] | str | None = None
    """The column that names the site, plate or run. It is never a predictor, and nothing is learned
    from it. `false` declares that there is none, although a column looks like one."""
    counts: StrictBool | Labels | None = None
    """`true` if the features are sequencing counts or relative abundances, or the names of such
    `tables` or patterns for such columns. Default: those that plainly are."""
    drop: Labels = ()
    """Columns that must not be predictors. In any list of columns, `*` is any text."""
    categorical: Labels = ()
    """Columns to read as categories, whatever they look like."""
    numeric: Labels = ()
    """Columns to read as measurements, although they look like identifiers or dates."""
    missing: Labels = ()
    """Codes that mean a missing value in every column, beyond blanks and the usual spellings."""
    missing_in: dict[str, Labels] = Field(default_factory=dict)
    """Codes that mean a missing value in some columns only: `{ smoker = [9] }`."""
    zero: Labels = ()
    """Words that mean 0 among numbers, such as `None` for cigarettes a day."""
    tables: dict[str, TableInput] = Field(default_factory=dict)
    """More tables by name, joined on `id`. For `multimodal`, the modalities."""
    unmatched: Literal["keep", "drop"] | None = None
    """What becomes of rows that one of `tables` lacks. Default: they stay, with blanks,
    unless being absent goes with the outcome, which is asked about."""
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
    names_from: Literal[False] | Labels | None = None
    """For a long table: the columns that say which assay or event a row holds. The table is
    reshaped to one row for each `id`. `false` declares that a table only looks long."""
    values_from: Labels = ()
    """With `names_from`, the columns that hold the results. Default: all that vary within an id."""
    header: PositiveInt | dict[str, PositiveInt] | None = None
    """The number of the row that names the columns, in `path`, or by the names of `tables`:
    `{ path = 5, olink = 4 }`. Default: the row that has the columns named here."""
    sheet: str | None = None
    """The sheet of a workbook, the object of an .RData file or the layer of an AnnData. Default:
    the one that has the columns named here, or `X`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in text files. Once it is set, the other mark separates thousands. Default:
    what the file's own numbers show."""
    encoding: str | None = None
    """The encoding of text, SPSS, Stata and SAS files, such as `cp1250`. Default: detected."""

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
        if self.names_from and self.id is None:
            raise ValueError(
                "data.names_from reshapes to one row for each data.id: name that column"
            )
        if self.values_from and not self.names_from:
            raise ValueError("data.values_from needs data.names_from, the column that names them")
        if "" in self.tables:
            raise ValueError("each of data.tables needs a name")
        for key, other in product(("outcome", "time"), ("time", "id", "group", "batch")):
            if key != other and self.column(key) and self.column(key) == self.column(other):
                raise ValueError(f"data.{key} must be another column than data.{other}")
        if (self.competing or self.horizons) and not self.time:
            raise ValueError(
                "data.competing and data.horizons are about a time to event: name the column of "
                "follow-up times in data.time"
            )
        if self.time and (self.quantile or self.outcome_type == "continuous"):
            raise ValueError(
                "with data.time the outcome is a status: remove data.quantile and data.outcome_type"
            )
        if self.quantile is not None and self.merge:
            raise ValueError("set either data.quantile or data.merge, not both")
        if self.outcome_type == "continuous" and (
            self.merge or (self.positive and not self.quantile)
        ):
            raise ValueError(
                "data.positive and data.merge are about classes: "
                'remove them, or remove outcome_type = "continuous"'
            )
        for key, other in (("categorical", "numeric"), ("covariates", "drop")):
            if both := sorted(set(getattr(self, key)) & set(getattr(self, other))):
                raise ValueError(f'"{both[0]}" is in data.{key} and data.{other}: keep one')
        for key in ("features_in_rows", "header"):
            listed = value if isinstance(value := getattr(self, key), tuple | dict) else ()
            if unknown := sorted(set(listed) - {"path", *self.tables}):
                raise ValueError(
                    f'data.{key} names "{unknown[0]}": use "path" or a name in data.tables'
                )
        return self

    def column(self, key: str) -> str:
        """The column that a setting such as `id` or `time` names. Empty if it names none."""
        name = getattr(self, key)
        return tidy(name) if isinstance(name, str) else ""

    def cohorts(self) -> dict[str, Any]:
        """The sources of the main table, by their key in the config."""
        if isinstance(self.path, list):
            return {f"data.path[{number}]": source for number, source in enumerate(self.path)}
        return {"data.path": self.path}

    def sources(self) -> dict[str, Any]:
        """Every source, by its key in the config."""
        return self.cohorts() | {f"data.tables.{key}": table for key, table in self.tables.items()}

    def header_row(self, table: str) -> int | None:
        """Of one of `tables`, or of the main table ("")."""
        rows = self.header if isinstance(self.header, dict) else {"path": self.header}
        return rows.get(table or "path")

    def is_transposed(self, table: str) -> bool:
        """Whether one of `tables`, or the main table (""), has its features in rows."""
        if isinstance(self.features_in_rows, tuple):
            return (table or "path") in self.features_in_rows
        return self.features_in_rows and bool(table or not self.tables)

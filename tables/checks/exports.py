"""Marks that exporting leaves on a table: repeated or mangled names, and forms nobody filled in."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fanfold.phrases import counted
from fanfold.tables.joins.aligned import AlignedTable
from fanfold.tables.names import as_written, is_unnamed, listed, quoted
from fanfold.tables.questions import Remarks
from fanfold.tables.types.columns import as_labels
from fanfold.tables.types.recognition import ColumnType
from fanfold.tables.types.screening import InputColumn

_MANGLED_GENE = re.compile(
    r"(\d\d?-(Mar|Sept?|Oct|Dec)(-\d+)?|(Mar|Sep|Oct|Dec)-\d\d|"
    r"\d{4}-(03|09|10|12)-\d\d( 00:00:00)?)( \(\d+\))?"
)
_DAY_NUMBER = re.compile(r"[34]\d{4}")
_CHECKBOX = re.compile(r".+___\w+")


def check_exports(
    views: Sequence[AlignedTable], entries: Sequence[InputColumn], remarks: Remarks
) -> None:
    for view in views:
        own = [entry for entry in entries if entry.view is view]
        used = [entry for entry in own if not entry.reason]
        _check_repeated_names(view, used, remarks)
        _check_gene_symbols(used, remarks)
        _check_forms(view, own, remarks)
        for entry in (entry for entry in own if entry.reason == ColumnType.MIXED_KEYS.value):
            keys = sorted(
                {text.partition(": ")[0] for text in view.column(entry.column).words.texts}
            )
            remarks.caution(
                f"{quoted(entry.name)} holds key: value text with {len(keys)} different keys, "
                f"{listed(keys)}, and was set aside. Values have slipped between columns, as they "
                "do where a GEO sample lacks one. Give each key a column of its own, or read the "
                "series matrix itself.",
                [entry.name],
            )
        if rising := [entry.name for entry in used if entry.rises]:
            remarks.caution(
                f"{listed(rising)} rises from each row to the next. If it numbers the rows and is "
                "no measurement, add it to data.drop.",
                rising,
            )


def _check_repeated_names(
    view: AlignedTable, used: Sequence[InputColumn], remarks: Remarks
) -> None:
    plain = Counter(as_written(e.column, view.names) for e in used if e.column.endswith(")"))
    if names := [name for name in plain if not is_unnamed(name) and f"{name} (2)" in view.names]:
        remarks.caution(
            f"{view.title} has several columns named {listed(names)}. The second is called "
            f"{quoted(names[0] + ' (2)')}, and `predict` can match them only by their order. Give "
            "each a name of its own.",
            names[:20],
        )


def _check_gene_symbols(used: Sequence[InputColumn], remarks: Remarks) -> None:
    names = [entry.name for entry in used if _MANGLED_GENE.fullmatch(entry.column)]
    if sum(entry.column.isdigit() for entry in used) < len(used) / 10:
        names += [entry.name for entry in used if _DAY_NUMBER.fullmatch(entry.column)]
    if 0 < len(names) < len(used) / 2:
        remarks.caution(
            f"Some feature names look like gene symbols that a spreadsheet turned into dates, as "
            f"it does MARCH1 and SEPT2: {listed(names)}. Restore them from the original file.",
            names,
        )


def _check_forms(view: AlignedTable, entries: Sequence[InputColumn], remarks: Remarks) -> None:
    """REDCap exports the checkboxes of a form that was never opened as 0, and then its status."""
    boxes: list[InputColumn] = []
    for entry in entries:
        if _CHECKBOX.fullmatch(entry.column) and not entry.reason:
            boxes.append(entry)
        elif entry.column.endswith("_complete") and boxes:
            empty = np.isin(as_labels(view.column(entry.column)), ["0", "Incomplete"])
            for box in boxes:
                empty &= np.isin(as_labels(view.column(box.column)), ["0", "Unchecked"])
            if empty.any():
                names = [box.name for box in boxes]
                remarks.caution(
                    f"The checkboxes {listed(names)} read as not ticked in "
                    f"{counted(int(empty.sum()), 'row')} whose form seems never to have been "
                    f"filled in ({quoted(entry.name)} is incomplete). Blank them there, or they "
                    "count as no.",
                    names,
                )
            boxes = []

"""Tables as text."""

import re

import pandas as pd


def cell_text(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value:.3g}"
    return printable(str(value))


def printable(text: str) -> str:
    """Without control characters, which would command a terminal or break an SVG file."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", text)


def table_text(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "(none)"
    return printable(rows.astype(object).map(cell_text).to_string(index=False))

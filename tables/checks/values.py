"""Values that were read as missing or as another spelling, and values that perhaps should be."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fanfold.phrases import counted
from fanfold.tables.formats.spelling import MAYBE_ZERO
from fanfold.tables.names import folded, listed, number_label, quoted
from fanfold.tables.questions import Remarks, config_lines
from fanfold.tables.types.missing_codes import suspected_codes
from fanfold.tables.types.recognition import could_be_day_counts
from fanfold.tables.types.screening import InputColumn

_SHOWN = 5
_FEWEST_WITH_ZEROS = 5


def check_values(
    predictors: Sequence[InputColumn], named: pd.DataFrame | None, remarks: Remarks
) -> None:
    """`named` has the columns that a kind reads by name."""
    _check_blanked(predictors, remarks)
    if respelled := [entry for entry in predictors if entry.respelled]:
        examples = (f"{listed(e.respelled, 3)} in {quoted(e.name)}" for e in respelled[:_SHOWN])
        remarks.note(
            f"Labels that differ only in case or spacing are one category, in "
            f"{counted(len(respelled), 'column')}. The rarer spellings are {'; '.join(examples)}."
        )
    if days := [e.name for e in predictors if could_be_day_counts(e.summary) and not e.counts]:
        remarks.note(
            f"{listed(days)} could be dates as a spreadsheet counts them, and were read as "
            "measurements. Add any date to data.drop."
        )
    _clear_chance_suspects(predictors)
    suspects = {e.name: e.suspects for e in predictors if e.suspects and not e.levels}
    for name, column in () if named is None else named.select_dtypes(float).items():
        if codes := suspected_codes(column.to_numpy()):
            suspects[str(name)] = list(map(number_label, codes))
    if suspects:
        shown = [f"{', '.join(own)} in {quoted(name)}" for name, own in suspects.items()][:_SHOWN]
        more = f", and others in {len(suspects) - _SHOWN:,} more" * (len(suspects) > _SHOWN)
        remarks.caution(
            f"Values that look like missing codes were read as measurements: {'; '.join(shown)}"
            f"{more}. If they are codes, list them in data.missing, or in data.missing_in.",
            suspects,
        )
    _check_zeros([e for e in predictors if e.summary.minimum == 0 and not e.counts], remarks)


def _clear_chance_suspects(predictors: Sequence[InputColumn]) -> None:
    """A read count may well be 77 or 97, and among thousands of columns some end in a stray 9."""
    uses = Counter(code for entry in predictors for code in entry.suspects)
    for entry in (entry for entry in predictors if entry.suspects and not entry.levels):
        entry.suspects = [
            code
            for code in (() if entry.counts else entry.suspects)
            if not 0 < float(code) < 100 or uses[code] >= len(predictors) / 300
        ]


def _check_blanked(predictors: Sequence[InputColumn], remarks: Remarks) -> None:
    columns = defaultdict(list)
    for entry in predictors:
        for word in entry.blanked:
            columns[word].append(entry)
    for word, entries in sorted(columns.items()):
        amounts = [e for e in entries if folded(word) in MAYBE_ZERO and _could_be_zero(e)]
        names = [entry.name for entry in amounts]
        if not amounts or (len(amounts) < len(entries) and not word.isalpha()):
            remarks.note(
                f"{quoted(word)} was read as missing in {listed([e.name for e in entries])}."
            )
            continue
        seen = f"{quoted(word)} stands among the numbers of {listed(names)}, and may mean 0."
        if word.isalpha() and len(amounts) == len(entries) and all(map(_has_no_zero, amounts)):
            answers = {
                "If it means 0": config_lines(zero=[word]),
                "If it means that the value is unknown": config_lines(missing=[word]),
            }
            remarks.question(seen, answers)
        else:
            remarks.caution(
                f"{seen} It was read as missing. Say which it is, with "
                f"{config_lines(zero=[word])} or {config_lines(missing=[word])}.",
                names,
            )


def _could_be_zero(entry: InputColumn) -> bool:
    """As in a count of cigarettes, and unlike an adult's age."""
    return not entry.levels and 0 <= entry.summary.minimum <= entry.summary.maximum / 3


def _has_no_zero(entry: InputColumn) -> bool:
    return entry.summary.minimum > 0


def _check_zeros(with_zeros: Sequence[InputColumn], remarks: Remarks) -> None:
    """One such column is listed with the suspected codes. Many are a table's way to say absent."""
    remote = [entry for entry in with_zeros if entry.summary.remote_zeros]
    measured = np.count_nonzero([entry.summary.distinct > 15 for entry in with_zeros])
    if len(remote) < measured / 2:
        return
    for entry in remote:
        entry.suspects = [*entry.suspects, "0"]
    if len(remote) >= _FEWEST_WITH_ZEROS:
        key = remote[0].view.key
        pattern = f"{key}:*" if key else "PATTERN*"
        remarks.caution(
            f"Zeros lie far below every other value in {listed([e.name for e in remote], 3)}, and "
            "were read as measurements. If they mean not detected, set "
            f"{config_lines(missing_in={pattern: [0]})}.",
            [entry.name for entry in remote[:20]],
        )

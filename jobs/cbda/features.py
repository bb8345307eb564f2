"""`features.csv`, the same for both protocols."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fanfold.methods.common.arrays import Ints, Numbers
from fanfold.tables.study import Study

_FIXED = ["feature", "rank", "score", "frequency", "q_value", "selected", "in_model"]


def feature_table(study: Study, order: Ints, columns: Mapping[str, Numbers]) -> pd.DataFrame:
    """A row per input column, best first. Columns that were set aside come last, with the reason.

    `order` lists every feature's position in the study, best first. Each of `columns` has a value
    per feature, in the study's order: `score`, `frequency`, `q_value`, `selected`, `in_model`, and
    any of the protocol's own.
    """
    names = [feature.name for feature in study.features]
    mined = pd.DataFrame({"feature": names, **columns, "set_aside": ""}).iloc[order]
    # Nullable integers, or the blanks below would turn a count into a float.
    mined = mined.astype(dict.fromkeys(mined.select_dtypes("integer"), "Int64"))
    unmined = {"frequency": 0.0, "q_value": 1.0, **dict.fromkeys(mined.select_dtypes(bool), False)}
    aside = [
        {"feature": column.name, **unmined, "set_aside": column.reason}
        for column in sorted(study.set_aside, key=lambda column: column.name)
    ]
    table = pd.concat([mined, pd.DataFrame(aside)] if aside else [mined], ignore_index=True)
    table["rank"] = np.arange(1, len(table) + 1)
    return table[_FIXED + [name for name in table if name not in _FIXED]]

"""Array types, and the conventions that all methods follow.

- `values` is rows × features, NaN where missing. A categorical feature is one column of codes.
- `levels` gives each feature's number of categories, 0 for a numeric one.
- `outcome` holds class codes from 0 to `classes` − 1, or numbers when `classes` is 0.
  Of two classes, 1 is the positive one.
- `groups` holds a code per row. Rows that share one never straddle a split.
- `predictions` is rows × classes of probabilities, or rows × 1 for a continuous outcome.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[Any]

"""Writes cells.h5ad. It needs anndata, in an environment of its own."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

matrix = (np.arange(60).reshape(20, 3) * 7 % 11).astype(np.float32)
samples = {
    "diagnosis": pd.Categorical(["control", "case"] * 10),
    "age": pd.array([None, *range(41, 60)], "Int64"),
    "smoker": pd.array([True, None, False, False] * 5, "boolean"),
}
cells = anndata.AnnData(
    sparse.csr_matrix(matrix),
    obs=pd.DataFrame(samples, index=[f"S{n}" for n in range(20)]),
    var=pd.DataFrame(index=["A1", "B2", "C3"]),
    layers={"by_column": sparse.csc_matrix(2 * matrix), "dense": 3 * matrix},
)
cells.raw = cells
cells.write_h5ad("cells.h5ad")

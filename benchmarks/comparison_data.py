"""The example campaigns on public data, for the comparison benchmarks."""

import tomllib
from pathlib import Path

import pandas as pd

CONFIGS = {"brca": "multimodal-brca", "ssi": "multimodal-ssi", "pbc": "clinical-pbc"}


def config(name, folder, **settings):
    """The example's config, reading its tables from `folder`."""
    path = Path(__file__).parents[1] / "configs" / f"{CONFIGS[name]}.toml"
    loaded = tomllib.loads(path.read_text())
    data = loaded["data"]
    data["path"] = str(folder.resolve() / Path(data["path"]).name)
    for key, table in data.get("tables", {}).items():
        data["tables"][key] = str(folder.resolve() / Path(table).name)
    return {**loaded, loaded["kind"]: settings}


def frames(loaded):
    """The modalities by name and the outcome, for the subjects who have them all."""
    data = loaded["data"]

    def read(path):
        return pd.get_dummies(pd.read_csv(path, dtype={"id": str}).set_index("id"), dtype=float)

    main = pd.read_csv(data["path"], dtype={"id": str}).set_index("id")
    outcome = main.pop(data["outcome"]).dropna()
    tables = {name: read(path) for name, path in data.get("tables", {}).items()}
    tables = tables or {"all": pd.get_dummies(main.drop(columns=data["drop"]), dtype=float)}
    shared = pd.concat([outcome, *tables.values()], axis=1, join="inner").index
    cases = outcome[shared] == outcome.value_counts().idxmin()
    return {name: table.loc[shared] for name, table in tables.items()}, cases.astype(int)

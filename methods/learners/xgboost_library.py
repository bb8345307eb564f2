"""Importing xgboost, whose compiled part needs an OpenMP runtime that pip does not install."""

import sys
from types import ModuleType

_REMEDIES = {
    "darwin": "On macOS it needs libomp: run `brew install libomp`.",
    "win32": "On Windows it needs the Microsoft Visual C++ Redistributable.",
}
_REINSTALL = "Install it again: `pip uninstall xgboost xgboost-cpu`, then `pip install xgboost`."


def import_xgboost() -> ModuleType:
    """Raises `OSError`, which stops a campaign and is charged to no job."""
    try:
        import xgboost
    except ImportError as error:
        raise OSError(f"xgboost cannot be imported ({error}). {_REINSTALL}") from None
    except ValueError as error:  # XGBoostError is a ValueError.
        remedy = _REMEDIES.get(sys.platform, _REINSTALL)
        raise OSError(f"xgboost cannot be loaded. {remedy}\n{str(error).strip()}") from None
    return xgboost

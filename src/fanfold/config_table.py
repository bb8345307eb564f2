"""The base of every table in a config."""

from pydantic import BaseModel, ConfigDict


class Table(BaseModel):
    """One table of a config. A field's docstring is its entry in the settings reference.

    A validator that reads a file finds the config's folder in `info.context["folder"]`.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

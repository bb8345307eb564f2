"""Campaigns from Python."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fanfold.pipeline.config import campaign_folder, read_config, read_profile
from fanfold.pipeline.driver import Execution, redo_campaign, resume_campaign, run_campaign
from fanfold.pipeline.status import status
from fanfold.pipeline.storage.folder import Folder, folder_at
from fanfold.pipeline.storage.record import read_record
from fanfold.pipeline.storage.verify import finished_state
from fanfold.pipeline.validation import TomlSource

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from fanfold.pipeline.evaluation import Evaluated


@dataclass(frozen=True)
class Campaign:
    """A campaign folder. All but `status` and `settings` need it to have finished."""

    _folder: Folder

    def __repr__(self) -> str:
        return f"<fanfold campaign {self.path}: {self.status['state']}>"

    @property
    def path(self) -> Path:
        """The campaign folder."""
        return self._folder.path

    @property
    def report(self) -> Path:
        """The path of `report.html`."""
        finished_state(self._folder)
        return self._folder.report

    @property
    def status(self) -> dict[str, Any]:
        """The state and the jobs done, as `fanfold status --json` gives them."""
        return status(self._folder)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, with the defaults filled in."""
        return read_record(self._folder).settings

    @property
    def summary(self) -> dict[str, Any]:
        """The headline results, from `summary.json`."""
        finished_state(self._folder, "summary.json")
        return json.loads((self.path / "summary.json").read_bytes())

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The findings, by the names of their files."""
        from fanfold.tables.spreadsheet import read_own_csv

        text_columns = finished_state(self._folder).text_columns
        finished_state(self._folder, *(f"tables/{name}.csv" for name in text_columns))
        return {
            name: read_own_csv(self.path / "tables" / f"{name}.csv", columns)
            for name, columns in text_columns.items()
        }

    @cached_property
    def results(self) -> dict[str, xr.Dataset]:
        """Every job's outputs by stage, read when they are used."""
        from fanfold.pipeline.storage.store import open_stage

        return {s: open_stage(self._folder, s) for s in finished_state(self._folder).stages}

    def predict(self, table: Any, **options: Any) -> pd.DataFrame:
        """The rows of a DataFrame or a file, in their order, with the predicted columns added.

        `equation=True` applies the printed equation in place of the blend.
        A prevalence map also takes `by`, `population`, `above` and `draws`, as the command does.
        """
        import pandas as pd

        from fanfold.pipeline.prediction import predicted_pieces

        table = Path(table) if isinstance(table, str) else table
        return pd.concat(predicted_pieces(self._folder, table, **options))

    def evaluate(self, table: Any, out: str | Path | None = None, **options: Any) -> Evaluated:
        """Scores the final model on a DataFrame or a file whose outcomes are known.

        The result has a `summary` and `tables`, which with `out` are written there beside a
        report. The options are the command's: `by`, `equation`, `lacking`, `shared_ids`,
        `threshold`, `sensitivity` and `prevalence`.
        """
        from fanfold.pipeline.evaluation import evaluate_campaign

        table = Path(table) if isinstance(table, str) else table
        return evaluate_campaign(
            self._folder, table, folder_at(out).path if out else None, **options
        )


def run(
    config: TomlSource,
    out: str | Path | None = None,
    *,
    data: Any = None,
    workers: int | None = None,
    cluster: TomlSource | None = None,
    client: Any = None,
    quiet: bool = False,
) -> Campaign:
    """Runs a campaign, or resumes the one in `out`.

    `config` is a TOML file, or a dict of the same shape. `data` is a DataFrame or a file that takes
    the place of `data.path`. Jobs run on `workers` local processes (0: in this one), on the cluster
    of a profile, or through a Dask `client`.
    """
    parsed = read_config(config, data)
    folder = campaign_folder(out, config, parsed)
    run_campaign(parsed, folder, Execution(read_profile(cluster, workers), client, quiet))
    return Campaign(folder)


def resume(
    path: str | Path,
    *,
    workers: int | None = None,
    cluster: TomlSource | None = None,
    client: Any = None,
    quiet: bool = False,
) -> Campaign:
    """Carries a campaign on from its stored settings."""
    folder = folder_at(path)
    resume_campaign(folder, Execution(read_profile(cluster, workers), client, quiet))
    return Campaign(folder)


def redo(
    path: str | Path,
    out: str | Path,
    *,
    config: TomlSource | None = None,
    workers: int | None = None,
    cluster: TomlSource | None = None,
    client: Any = None,
    quiet: bool = False,
) -> Campaign:
    """Analyses the data stored in `path` again, in the folder `out`, with this release's methods.

    `config` may change any setting but those of `[data]`. By default it is the stored one.
    """
    execution = Execution(read_profile(cluster, workers), client, quiet)
    parsed = None if config is None else read_config(config)
    redo_campaign(folder_at(path), folder_at(out), parsed, execution)
    return Campaign(folder_at(out))


def open(path: str | Path) -> Campaign:
    """Opens a campaign folder. No code of its author's is run."""
    folder = folder_at(path)
    read_record(folder)
    return Campaign(folder)

"""Folding the draws into estimates for each row, totals, and changes between years."""

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.codem.changes import Changes, compared_years
from fanfold.jobs.codem.intervals import DrawSummary
from fanfold.jobs.codem.reading import MortalityTable
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.totals import Totals, age_weights
from fanfold.pipeline.prediction import with_columns
from fanfold.pipeline.stage import Results

MOST_SAVED = 50_000_000


def check_outputs(mortality: MortalityTable, settings: Settings) -> None:
    """Refuses, before the first job, settings that could only fail after the last."""
    age_weights(mortality.table[mortality.in_panel], settings)
    compared_years(mortality, settings)
    if settings.save_draws and len(mortality.table) * settings.draws > MOST_SAVED:
        raise InputError(
            f"codem.save_draws: the file would hold more than {MOST_SAVED:,} numbers. Lower "
            "codem.draws, or read them from results.zarr."
        )


def fold_draws(
    mortality: MortalityTable, settings: Settings, draws: Results
) -> dict[str, pd.DataFrame]:
    totals, rows = Totals(mortality, settings), len(mortality.table)
    changes = Changes(totals, mortality, settings)
    rate, deaths, summed = (
        DrawSummary(count, settings.draws) for count in (rows, rows, totals.matrix.shape[0])
    )
    for block in draws.blocks("rate", "deaths"):
        for rates, counts in zip(block["rate"], block["deaths"], strict=True):
            rate.add(rates)
            deaths.add(counts)
            sums = totals.matrix @ rates[mortality.in_panel]
            summed.add(sums)
            changes.add(sums)
    keys = mortality.table[settings.keys]
    tables = {
        "estimates": with_columns(keys, _estimates(mortality, settings, rate, deaths)),
        **totals.tables(summed),
        "change": changes.table(summed.mean),
    }
    if settings.save_draws:
        names = [f"draw_{number + 1}" for number in range(settings.draws)]
        tables["draws"] = with_columns(
            keys, pd.DataFrame(np.hstack(list(draws["rate"])), None, names)
        )
    return tables


def _estimates(
    mortality: MortalityTable, settings: Settings, rate: DrawSummary, deaths: DrawSummary
) -> pd.DataFrame:
    table, parts = mortality.table, mortality.parts
    return pd.DataFrame(
        {
            "rate": rate.mean,
            "rate_low": rate.low,
            "rate_high": rate.high,
            "deaths_low": deaths.low,
            "deaths_high": deaths.high,
            "expected_deaths": rate.mean * table[settings.population],
            "extrapolated": parts @ mortality.extrapolated > 0,
            "observed_deaths": table[settings.deaths],
            "outlier": parts @ (mortality.use[mortality.in_panel] == "shock").to_numpy() > 0,
            "used_as": mortality.use,
        }
    )

"""From the named columns to a panel. Each reading is certain, asked about or cautioned."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fanfold.jobs.codem.checks import check_enough, check_rows, repeated_cells
from fanfold.jobs.codem.counts import read_counts, suppression_questions
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.panel_building import build_panel, with_covariates
from fanfold.jobs.codem.registration import (
    Departure,
    YearlyDeaths,
    declared_completeness,
    matching,
    shortfall_question,
)
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.codem.shocks import Shocks
from fanfold.jobs.codem.total_rows import TotalRows
from fanfold.jobs.named_columns import code_questions, named_table, rows_text
from fanfold.methods.common.arrays import Mask
from fanfold.phrases import some_of
from fanfold.tables.questions import Question, ask
from fanfold.tables.study import Caution, Study


@dataclass(frozen=True)
class MortalityTable:
    table: pd.DataFrame
    in_panel: Mask
    """The rows of the table that are no totals of other rows."""
    parts: sparse.csr_array
    """Rows of the table × rows of the panel that they add up."""
    panel: MortalityPanel
    shocks: Shocks
    use: pd.Series
    """How each row's count was used."""
    extrapolated: Mask
    """Rows of the panel that have a covariate, or a year, outside the range of the data."""
    cautions: list[Caution]


def read_mortality(study: Study, settings: Settings) -> MortalityTable:
    check_rows(study, settings)
    table = named_table(study).reset_index(drop=True)
    if (table[settings.year] % 1 == 0).all():
        table = table.astype({settings.year: np.int64})
    totals = TotalRows(table, settings)
    kept = ~totals.is_total
    cells = table[kept].reset_index(drop=True)
    counts = [read_counts(study, name, settings) for name in (settings.deaths, settings.all_deaths)]
    completeness, answered = declared_completeness(cells, settings)
    registered = build_panel(
        cells, settings, counts[0].only(kept), counts[1].only(kept), completeness
    )

    silent = list(YearlyDeaths(registered, cells, settings, all_causes=True).zeros())
    panel = registered.without(_rows_of(silent, len(cells)))
    declared = _declared_shocks(cells, settings)
    in_shock = np.any([np.zeros(len(cells), dtype=bool), *declared], axis=0)
    doubts = [
        *totals.questions,
        *repeated_cells(study, cells, settings),
        *suppression_questions(study, settings),
        *code_questions(study, sorted(settings.covariates), settings.as_given, "codem"),
        *_shortfalls(panel, cells, settings, ~answered & ~in_shock),
    ]
    ask(each for each in doubts if isinstance(each, Question))

    outliers = []
    if settings.find_outliers:
        outliers = list(YearlyDeaths(panel, cells, settings).outliers(~in_shock))
    shocks = _shocks(panel, [*declared, *(each.rows for each in outliers)])
    check_enough(panel, settings)
    with_data = panel.years[panel.year[panel.observed]]
    panel, held = with_covariates(panel, cells, sorted(settings.covariates))

    use = np.where(panel.deaths_width > 0, "range", "count").astype(object)
    use[~panel.observed], use[shocks.rows] = "not used", "shock"
    uses = pd.Series("total", table.index, dtype=object)
    uses[kept] = np.where(np.isnan(counts[0].least[kept]), "no data", use)
    outside = ~cells[settings.year].between(with_data.min(), with_data.max()).to_numpy()
    cautions = [
        *totals.cautions(),
        *(each for each in doubts if isinstance(each, Caution)),
        *_registration_cautions(silent, outliers, settings),
    ]
    for name, rows in held.items():
        where = rows_text(study, np.isin(np.arange(len(table)), np.flatnonzero(kept)[rows]))
        text = (
            f"{name} is far outside the values that it has beside data, in {where}. It was held at "
            "the end of their range, and those rows are marked as extrapolated. Check its units."
        )
        cautions.append(Caution(text, (name,)))
    return MortalityTable(
        table,
        kept,
        totals.parts,
        panel.without(use == "shock"),
        shocks,
        uses,
        np.any([outside, *held.values()], axis=0),
        cautions,
    )


def _rows_of(departures: list[Departure], count: int) -> Mask:
    return np.any([np.zeros(count, dtype=bool), *(each.rows for each in departures)], axis=0)


def _declared_shocks(cells: pd.DataFrame, settings: Settings) -> list[Mask]:
    """Each year of an entry is a shock of its own."""
    years = cells[settings.year].to_numpy()
    entries = [matching(cells, entry, settings, "shocks") for entry in settings.shocks]
    return [rows & (years == year) for rows in entries for year in np.unique(years[rows])]


def _shocks(panel: MortalityPanel, shocks: list[Mask]) -> Shocks:
    number = np.full(len(panel.cell), -1)
    for position, own in enumerate(shocks):
        number[own & panel.observed] = position
    rows = np.flatnonzero(number >= 0)
    deaths = (panel.deaths + panel.deaths_width / 2)[rows]
    return Shocks(
        rows, np.unique(number[rows], return_inverse=True)[1], deaths, panel.exposure[rows]
    )


def _shortfalls(
    panel: MortalityPanel, cells: pd.DataFrame, settings: Settings, open_rows: Mask
) -> Iterator[Question]:
    if not settings.find_outliers:
        return
    # A trough in the deaths from all causes is hardly ever real, and shows even for a rare cause.
    everything = YearlyDeaths(panel, cells, settings, all_causes=True)
    found = list(everything.shortfalls(open_rows, any_trough=True))
    cause = YearlyDeaths(panel, cells, settings)
    found += cause.shortfalls(open_rows & ~_rows_of(found, len(cells)), any_trough=False)
    open_rows = open_rows & ~_rows_of(found, len(cells))
    found += [each for each in cause.zeros() if open_rows[each.rows].any()]
    if found:
        yield shortfall_question(found, settings)


def _registration_cautions(
    silent: list[Departure], outliers: list[Departure], settings: Settings
) -> Iterator[Caution]:
    if silent:
        yield Caution(
            f"{settings.all_deaths} is zero in {some_of(list(map(str, silent)), 3)}. That was "
            "taken to mean no report, and those rows were estimated from the rest.",
            (settings.all_deaths or "",),
        )
    if outliers:
        largest = sorted(outliers, key=lambda each: -abs(each.deaths - each.usual))
        yield Caution(
            f"{settings.deaths} is far from the neighbouring years in "
            f"{some_of(list(map(str, largest)), 3)}. These were taken as shocks: counted as "
            "registered, and kept from affecting other years. If one is an error, give it a "
            "completeness of 0 in codem.registration.",
            (settings.deaths,),
        )

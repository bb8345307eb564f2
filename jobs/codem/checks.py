"""Rows that cannot be right, and rows that repeat a cell."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fanfold.errors import InputError
from fanfold.jobs.codem.panel import MortalityPanel
from fanfold.jobs.codem.settings import Settings
from fanfold.jobs.named_columns import named_table, refuse_empty, refuse_rows
from fanfold.tables.questions import Question, config_lines
from fanfold.tables.study import Caution, Study

FEWEST_CELLS = 20
MOST_YEARS = 300
_LIKELY_NAMES = {"sex": r"(?<![a-z])(sex|gender)", "age": r"(?<![a-z])age"}


def repeated_cells(
    study: Study, table: pd.DataFrame, settings: Settings
) -> Iterator[Question | Caution]:
    """Several rows for one cell may be sources for the same people, or different people."""
    people = table.groupby(settings.keys)[settings.population].agg(["size", "min", "max"])
    repeated = people[people["size"] > 1]
    if settings.sources or repeated.empty:
        return
    first = ", ".join(map(str, repeated.index[0]))
    text = f"{len(repeated):,} of the {len(people):,} cells have several rows, such as {first}."
    columns = study.origin.columns()["column"] if study.origin else table.columns
    unset = [
        config_lines(**{key: name})
        for key, pattern in _LIKELY_NAMES.items()
        for name in columns
        if not getattr(settings, key) and re.search(pattern, name, re.IGNORECASE)
    ]
    differ = np.mean(repeated["max"] > 1.001 * repeated["min"]) > 0.5
    if len(repeated) > len(people) / 4 and (differ or unset):
        separate = unset[0] if unset else 'sex = "COLUMN", or add that column to location'
        yield Question(
            text,
            {
                "If they are different people, name the column that separates them": separate,
                "If they are different sources for the same people": "sources = true",
            },
            "codem",
        )
    else:
        yield Caution(
            f"{text} They were taken as sources for the same people, and counted once. If they "
            "are different people, name the column that separates them; if not, set "
            "codem.sources = true.",
            tuple(settings.keys),
        )


def check_rows(study: Study, settings: Settings) -> None:
    table = named_table(study)
    refuse_empty(study, [*settings.keys, settings.population])
    if name := settings.completeness:
        wrong, remedy = (table[name] < 0) | (table[name] > 1.5), "For 85%, give 0.85"
        refuse_rows(study, name, wrong, "is no share of the deaths", remedy)
    counts = [name for name in (settings.deaths, settings.all_deaths) if name]
    for name in (*counts, settings.population):
        refuse_rows(study, name, table[name] < 0, "is negative")
    for name in counts:
        too_many = table[name] > table[settings.population]
        refuse_rows(study, name, too_many, f'is more deaths than people in "{settings.population}"')
    if settings.all_deaths:
        too_many = table[settings.deaths] > table[settings.all_deaths]
        problem = f'is more than the deaths from all causes in "{settings.all_deaths}"'
        refuse_rows(study, settings.deaths, too_many, problem)
    if (years := table[settings.year].nunique()) > MOST_YEARS:
        raise InputError(
            f'codem.year: column "{settings.year}" has {years} different values, and '
            f"at most {MOST_YEARS} can be modelled. Round them to whole years."
        )


def check_enough(panel: MortalityPanel, settings: Settings) -> None:
    cells = len(np.unique(panel.cell[panel.observed]))
    if cells < FEWEST_CELLS:
        raise InputError(
            f'codem.deaths: column "{settings.deaths}" has data for {cells} cells. Ranking and '
            f"testing the models needs at least {FEWEST_CELLS}: add years, ages or locations."
        )
    if not panel.deaths[panel.observed].any():
        raise InputError(
            f'codem.deaths: column "{settings.deaths}" is zero wherever it is filled in, so there '
            "is no rate to model. Check that it is the right column."
        )
    if settings.all_deaths and (panel.all_deaths[panel.observed] > 0).sum() < FEWEST_CELLS:
        raise InputError(
            f'codem.all_deaths: column "{settings.all_deaths}" is above zero in fewer than '
            f"{FEWEST_CELLS} of the rows with data. Fill it in, or remove the key."
        )

"""Rows that only add up other rows: both sexes, all ages, a region or the whole country."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fanfold.jobs.codem.ages import stated_span
from fanfold.jobs.codem.settings import Settings
from fanfold.methods.common.arrays import Floats, Ints, Mask
from fanfold.methods.small_areas.hierarchy import sum_by
from fanfold.phrases import counted, some_of
from fanfold.tables.questions import Question, config_lines, toml_value
from fanfold.tables.study import Caution

_NAME_OF_A_TOTAL = re.compile(
    r"(grand |sub-?)?totals?([ _].*)?|.*[ _]total|(all|both)([ _].*)?|overall|national|nationwide"
    r"|persons|combined|global|world|btsx|age.standardi[sz]ed",
    re.IGNORECASE,
)
ROUNDING = 0.02
"""A total may differ by this much from the sum of its parts."""
MOST_ROWS = 0.8
"""A label is decided by this share of its rows, since a few may lack some of their parts."""


def group_codes(table: pd.DataFrame, columns: list[str]) -> Ints:
    return table.groupby(columns, sort=False).ngroup().to_numpy()


def counted_once(table: pd.DataFrame, settings: Settings) -> Mask:
    """Of the sources for one cell, the row with the largest population."""
    ordered = table.sort_values(settings.population, ascending=False, kind="stable")
    return ~ordered.duplicated(settings.keys).reindex(table.index).to_numpy()


@dataclass(frozen=True)
class _Siblings:
    """Rows that differ in one key only."""

    group: Ints
    members: Mask

    def others(self, values: Floats) -> Floats:
        """For each row, the sum over the other members of its group."""
        own = np.where(self.members, values, 0.0)
        return sum_by(self.group, own, self.group.max() + 1)[self.group] - own


class TotalRows:
    def __init__(self, table: pd.DataFrame, settings: Settings) -> None:
        self._table, self._settings = table, settings
        self._people = table[settings.population].to_numpy(float)
        self._once = counted_once(table, settings)
        self._parts = sparse.eye_array(len(table), format="csr")
        self._labels: dict[str, list[str]] = {}
        self._cautions: list[Caution] = []
        self.is_total = np.zeros(len(table), dtype=bool)
        self.questions: list[Question] = []

        none = np.zeros(len(table), dtype=bool)
        if settings.sex:
            self._find([settings.sex], none)
        if settings.age:
            self._find([settings.age], self._find_wider_ages(settings.age))
        found = none
        for depth in reversed(range(len(settings.location))):
            found = found | self._find(settings.location[depth:], found)

    @property
    def parts(self) -> sparse.csr_array:
        """All rows × the rows that are no totals. A total that they do not add up to has none."""
        parts = self._parts[:, np.flatnonzero(~self.is_total)]
        gap = np.abs(parts @ self._people[~self.is_total] - self._people)
        return sparse.csr_array(sparse.diags_array(1.0 * (gap <= ROUNDING * self._people)) @ parts)

    def cautions(self) -> Iterator[Caution]:
        yield from self._cautions
        if not self.is_total.any():
            return
        listed = "; ".join(
            f"{some_of([toml_value(each) for each in labels], 4)} in {column}"
            for column, labels in self._labels.items()
        )
        text = (
            f"{counted(int(self.is_total.sum()), 'row')} add up other rows ({listed}), and were "
            "not counted again. Their estimates are the sums of their parts."
        )
        if partial := int((self.parts.sum(axis=1) == 0).sum()):
            text += (
                f" The parts of {partial:,} of them are not all in the table: those have no "
                "estimate, and the results cover the parts only."
            )
        yield Caution(text, tuple(self._labels))

    def _find(self, columns: list[str], known: Mask) -> Mask:
        """Totals among the rows that differ in these columns only. `known` ones take no part."""
        settings, names = self._settings, self._table[columns[-1]]
        is_place = columns[-1] in settings.location
        label = group_codes(self._table, settings.location if is_place else columns)
        named = names.map({name: self._is_named(name) for name in names.unique()}).to_numpy(bool)
        siblings = _Siblings(self._groups(columns), self._once & ~known & ~named)
        open_ = ~known & ~names.isin(settings.not_totals).to_numpy()
        found = open_ & (named | self._adds_up(siblings, label, open_, columns[-1]))
        return self._record(columns[-1], found, siblings)

    def _is_named(self, name: str) -> bool:
        settings = self._settings
        by_name = _NAME_OF_A_TOTAL.fullmatch(name) and name not in settings.not_totals
        return name in settings.totals or bool(by_name)

    def _adds_up(self, siblings: _Siblings, label: Ints, open_: Mask, column: str) -> Mask:
        """The rows of labels whose people and deaths are both the sums of the others'."""
        deaths = self._table[self._settings.deaths].to_numpy(float)
        comparable = (
            siblings.members & (siblings.others(np.ones(len(label))) >= 2) & (self._people > 0)
        )
        times = siblings.others(self._people) / np.where(comparable, self._people, np.nan)
        other_deaths = siblings.others(deaths)

        def mostly(holds: Mask, among: Mask) -> Mask:
            rows = np.bincount(label, among)
            return ((np.bincount(label, holds & among) >= MOST_ROWS * rows) & (rows > 0))[label]

        same_deaths = np.abs(other_deaths - np.round(times) * deaths) <= ROUNDING * deaths
        deaths_agree = mostly(same_deaths, comparable & (other_deaths > 0))
        certain = mostly(np.abs(times - 1) <= ROUNDING, comparable) & deaths_agree
        # If regions are listed among their districts, the other rows add up to twice the country.
        nested = mostly(np.isin(times.round(2), (2, 3)), comparable) & deaths_agree
        doubtful = mostly(np.abs(times - 1) <= ROUNDING / 10, comparable) & ~certain
        for name in self._table[column][open_ & (doubtful | nested)].unique():
            self.questions.append(self._question(column, name))
        if column in self._settings.location:
            # One state may well outnumber the rest of its region, but hardly the whole table.
            is_broadest = siblings.group.max() == self._groups(self._settings.location).max()
            among_many = comparable & (siblings.others(np.ones(len(label))) >= 8) & is_broadest
            large = open_ & mostly(times < 1 + ROUNDING, among_many) & ~certain & ~doubtful
            self._cautions += [
                Caution(
                    f'"{name}" in {column} has more people than all other places together. If '
                    "it includes them, list it in codem.totals; if not, in codem.not_totals.",
                    (column,),
                )
                for name in self._table[column][large].unique()
            ]
        return certain

    def _question(self, column: str, name: str) -> Question:
        def line(key: str) -> str:
            return config_lines(**{key: [*getattr(self._settings, key), name]})

        return Question(
            f'The population of "{name}" in column "{column}" is a sum of the other rows\'. If it '
            "is a total, its deaths would be counted twice.",
            {
                "If it is a total (list any subtotals too)": line("totals"),
                "If it is not": line("not_totals"),
            },
            "codem",
        )

    def _find_wider_ages(self, column: str) -> Mask:
        """Such as `15-49` beside `15-19`."""
        labels, group = self._table[column], self._groups([column])
        stated = {label: span for label in labels.unique() if (span := stated_span(label))}
        found = np.zeros(len(labels), dtype=bool)
        for label in sorted(stated, key=lambda label: (stated[label][1], -stated[label][0])):
            start, end = stated[label]
            inside = [
                other
                for other, span in stated.items()
                if start <= span[0] and span[1] <= end and span != (start, end)
            ]
            if inside and label not in self._settings.not_totals:
                members = self._once & labels.isin(inside).to_numpy() & ~found
                found |= self._record(
                    column, (labels == label).to_numpy(), _Siblings(group, members)
                )
        return found

    def _groups(self, columns: list[str]) -> Ints:
        return group_codes(self._table, [key for key in self._settings.keys if key not in columns])

    def _record(self, column: str, candidates: Mask, siblings: _Siblings) -> Mask:
        """A row is a total only where it has parts: one country may report both sexes only."""
        group, members = siblings.group, siblings.members & ~candidates
        found = candidates & (np.bincount(group, members)[group] > 0)
        if found.any():
            rows = np.arange(len(group))
            totals, parts = (
                sparse.csr_array((1.0 * each, (rows, group))) for each in (found, members)
            )
            self._parts = self._parts @ (totals @ parts.T + sparse.diags_array(1.0 * ~found))
            self._labels.setdefault(column, []).extend(self._table[column][found].unique())
            self.is_total |= found
        return found

"""Staging every source of `[data]`, and lining their rows up."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from fanfold.tables.checks.cohorts import cohort_notes
from fanfold.tables.checks.shapes import long_table_question
from fanfold.tables.formats.choice import open_table
from fanfold.tables.formats.opened import Request
from fanfold.tables.joins.aligned import AlignedTable, whole
from fanfold.tables.joins.long_tables import LongTable, is_long, widened
from fanfold.tables.joins.matching import joined, rows_in_all
from fanfold.tables.joins.staged import StagedFile, Wanted, stage_file, stage_transposed
from fanfold.tables.names import ROW_NAMES, matching, tidy
from fanfold.tables.needs import Needs
from fanfold.tables.questions import Remarks, ask
from fanfold.tables.settings import Data
from fanfold.tables.types.roles import (
    COLUMN_LISTS,
    column_roles,
    named_by,
    no_column,
    with_exact_codes,
    with_exact_names,
)


def gather(
    data: Data, needs: Needs, scratch: Path, remarks: Remarks, note: Callable[[str], None]
) -> list[AlignedTable]:
    """The main table and those joined to it. Their settings name every column exactly."""
    roles = column_roles(data, needs)
    files = _staged(data, needs, roles, scratch, note)
    files = _reshaped(files, data, needs, roles)
    remarks.notes += [note for own in files.values() for file in own for note in file.source.notes]
    known = {
        form: None for key, own in files.items() for file in own for form in _forms(key, file.names)
    }
    title = ", ".join(file.title for own in files.values() for file in own)
    data = with_exact_names(data, known, title)
    main, *tables = (whole(key, own, data) for key, own in files.items())
    remarks.notes += cohort_notes(main)
    views = [main, *(joined(main, table, remarks) for table in tables)]
    if data.unmatched == "drop":
        views = [view.select(rows_in_all(views)) for view in views]
    return views


def _forms(key: str, names: Sequence[str]) -> list[str]:
    """Settings may name a joined table's column with or without the table."""
    return [*names, *(f"{key}:{name}" for name in names if key)]


def _staged(
    data: Data, needs: Needs, roles: dict[str, str], scratch: Path, note: Callable[[str], None]
) -> dict[str, list[StagedFile]]:
    """The files of the main table, under "", and of each of `data.tables`."""
    id_name, reshaping = data.column("id"), [*map(tidy, data.names_from or ())]
    verbatim = {id_name, data.column("group"), *map(tidy, named_by(needs)[1]), *reshaping}
    sources, titles = data.sources(), _titles(data)

    # Among several tables, a gene of one may be spelled much as a setting's column of another.
    sought = [id_name] if data.tables else list(roles)
    listed = [*data.missing_in, *(name for key in COLUMN_LISTS for name in getattr(data, key))]
    known = {*sought, *reshaping, *(() if data.tables else map(tidy, listed))}

    def staged(role: str, key: str, known: Collection[str]) -> StagedFile:
        title, transposed = titles[role], data.is_transposed(key)
        request = Request(
            title, data, () if transposed else sought, data.header_row(key), transposed
        )
        with open_table(sources[role], request) as source:
            transposed = transposed and not source.oriented
            if not transposed:
                source.spell_as(known)
                _check_header(source.names, {} if data.tables or reshaping else roles, title)
            held = dict.fromkeys([id_name, *source.names])
            as_text, only = (
                {n for entry in own for n in matching(entry, held)} for own in (verbatim, roles)
            )
            wanted = Wanted(id_name or None, as_text, None if needs.features or reshaping else only)
            return (stage_transposed if transposed else stage_file)(
                source,
                title,
                wanted,
                scratch / str(list(sources).index(role)),
                lambda row: note(f"Reading {title}: row {row:,}"),
            )

    cohorts = []
    for role in data.cohorts():
        cohorts.append(staged(role, "", known))
        known.update(cohorts[-1].names)
    tables = {
        key: [staged(f"data.tables.{key}", key, [*sought, *reshaping])]
        for key in sorted(data.tables)
    }
    return {"": cohorts} | tables


def _reshaped(
    files: dict[str, list[StagedFile]], data: Data, needs: Needs, roles: dict[str, str]
) -> dict[str, list[StagedFile]]:
    """Long tables made wide. One that only looks long is asked about before anything else."""

    def long(key: str, file: StagedFile) -> LongTable:
        return LongTable(file, with_exact_codes(data, _forms(key, file.names)), key)

    pairs = [(key, file) for key, own in files.items() for file in own]
    if data.names_from is None and needs.features:
        ask(filter(None, (long_table_question(long(key, file)) for key, file in pairs)))
    if data.names_from and not any(is_long(file.names, data) for _, file in pairs):
        first = pairs[0][1]
        absent = next(name for name in data.names_from if tidy(name) not in first.names)
        raise no_column("data.names_from", absent, first.title, first.names)
    return {
        key: [widened(long(key, f), list(roles)) if is_long(f.names, data) else f for f in own]
        for key, own in files.items()
    }


def _check_header(names: Sequence[str], roles: dict[str, str], title: str) -> None:
    """A typing error must not wait for a million rows to be read. The id may be unnamed."""
    for name, setting in roles.items():
        if not matching(name, names) and not (setting == "data.id" and names[:1] == [ROW_NAMES]):
            raise no_column(setting, name, title, names)


def _titles(data: Data) -> dict[str, str]:
    """How messages name each source: by its file name, with its folder where two share that."""
    paths = {role: source for role, source in data.sources().items() if isinstance(source, Path)}
    uses = Counter(path.name for path in paths.values())
    titles = {role: role for role in data.sources()}
    return titles | {
        role: path.name if uses[path.name] == 1 else f"{path.parent.name}/{path.name}"
        for role, path in paths.items()
    }

"""Staging every source of `[data]`, and lining their rows up."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from fanfold.tables.assembly import column_roles, named_by
from fanfold.tables.checks.cohorts import cohort_notes
from fanfold.tables.formats.choice import open_table
from fanfold.tables.joins.aligned import AlignedTable, joined, no_column, whole
from fanfold.tables.joins.staged import StagedFile, Wanted, stage_file, stage_transposed
from fanfold.tables.names import ROW_NAMES, tidy
from fanfold.tables.needs import Needs
from fanfold.tables.settings import Data


def gather(
    data: Data, needs: Needs, scratch: Path, note: Callable[[str], None]
) -> tuple[list[AlignedTable], list[str]]:
    """The main table and those joined to it, and notes on how they were read."""
    roles = column_roles(data, needs)
    id_name = tidy(data.id) if data.id else None
    _, labels = named_by(needs)
    verbatim = {tidy(name) for name in (data.id, data.group, *labels) if name}
    wanted = Wanted(id_name, verbatim, None if needs.features else roles)
    sources, titles = data.sources(), _titles(data)

    # Among several tables, a gene of one may be spelled much as a setting's column of another.
    sought = [id_name] if id_name and data.tables else list(roles)
    listed = (*data.drop, *data.categorical, *data.numeric, *data.missing_in)
    known = {*sought, *(() if data.tables else map(tidy, listed))}

    def staged(role: str, key: str, known: Collection[str]) -> StagedFile:
        title, transposed = titles[role], data.is_transposed(key)
        with open_table(sources[role], title, data, () if transposed else sought) as source:
            if not transposed:
                source.spell_as(known)
                _check_header(source.names, {} if data.tables else roles, title)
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
    views = [whole("", cohorts, data)]
    notes = list(cohort_notes(views[0]))
    for key in sorted(data.tables):
        table = whole(key, [staged(f"data.tables.{key}", key, sought)], data)
        views.append(joined(views[0], table, id_name or "", notes))
    read = [note for view in views for file in view.files for note in file.source.notes]
    return views, read + notes


def _check_header(names: Sequence[str], roles: dict[str, str], title: str) -> None:
    """A typing error must not wait for a million rows to be read. The id may be unnamed."""
    for name, setting in roles.items():
        if name not in names and not (setting == "data.id" and names[:1] == [ROW_NAMES]):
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

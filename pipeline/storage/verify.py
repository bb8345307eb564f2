"""Checking a stored campaign against its checksums."""

from collections.abc import Iterator

from fanfold.durable import checksum
from fanfold.errors import InputError
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import StageLedger, ledgers
from fanfold.pipeline.storage.record import read_record
from fanfold.pipeline.storage.state import CampaignState, read_state


def damage(folder: Folder) -> list[str]:
    """What is not as it was written. In a finished campaign, what is missing too."""
    record, state = read_record(folder), read_state(folder)
    finished = bool(state.files)
    stages = [StageLedger(folder, stage) for stage in state.stages] if finished else ledgers(folder)
    problems = [problem for ledger in stages for problem in stage_problems(ledger, finished)]
    problems += [f"{name} is missing or altered" for name in altered_files(folder, state)]
    if record.settings["data"] and stages:
        from fanfold.tables.load import damaged, open_study

        broken = damaged(folder.data) or ([] if open_study(folder.data) else [""])
        problems += [f"data/{name} is missing or altered" for name in broken]
    return problems


def altered_files(folder: Folder, state: CampaignState) -> list[str]:
    return [name for name, stored in state.files.items() if checksum(folder.path / name) != stored]


def finished_state(folder: Folder, *files: str) -> CampaignState:
    """The state of a campaign whose findings may be read, the named files being as written."""
    state = read_state(folder)
    if not state.files:
        raise InputError(f"{folder.path} has not finished. Complete it with `fanfold resume`.")
    for name in state.files.keys() & files:
        if checksum(folder.path / name) != state.files[name]:
            raise InputError(
                f"{folder.path / name} is missing or altered. Write it again with `fanfold report`."
            )
    return state


def stage_problems(ledger: StageLedger, finished: bool) -> Iterator[str]:
    stage, layout = f'stage "{ledger.stage}"', ledger.layout()
    if layout is None:
        if finished or ledger.markers():
            yield f"{stage}: its entry in the ledger is missing or damaged"
        return
    if ledger.has_damaged_metadata(layout):
        yield f"{stage}: its Zarr metadata is missing or altered"
    for block in range(layout.blocks):
        if marker := ledger.marker(block):
            for output in layout.outputs:
                if not ledger.is_intact(layout, marker, output):
                    chunk = ledger.chunk(layout, output, block).relative_to(ledger.folder.path)
                    yield f"{stage}, block {block}: {chunk} is missing or altered"
        elif finished:
            yield f"{stage}, block {block}: its marker is missing or damaged"

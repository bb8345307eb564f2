"""`state.json`: how the last run stands, or how it ended."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from fanfold.durable import read_json, write_json
from fanfold.pipeline.storage.folder import Folder


@dataclass(frozen=True)
class CampaignState:
    state: Literal["submitted", "running", "interrupted", "failed", "finished"]
    seconds_left: float | None = None
    message: str = ""
    """The findings in brief, or the cause of the failure."""
    stages: list[str] = field(default_factory=list)
    stage_versions: dict[str, int] = field(default_factory=dict)
    """Of the stages whose version is not 1."""
    files: dict[str, str | None] = field(default_factory=dict)
    """Checksums of the findings' files. Only a campaign that has finished has any."""
    text_columns: dict[str, list[int]] = field(default_factory=dict)
    """For each table, the columns that are text even where they look like numbers."""


def read_state(folder: Folder) -> CampaignState:
    try:
        return CampaignState(**read_json(folder.state))
    except TypeError:
        return CampaignState("interrupted")


def write_state(folder: Folder, state: CampaignState) -> None:
    write_json(folder.state, asdict(state))

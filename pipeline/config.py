"""A campaign's config, and a cluster's profile."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, create_model

from fanfold.cluster.profile import ClusterProfile
from fanfold.errors import InputError
from fanfold.pipeline.kinds import Kind, find_kind, installed_kinds
from fanfold.pipeline.settings import MAX_FAILED, Amendable, KindSettings, Table
from fanfold.pipeline.storage.folder import Folder, folder_at
from fanfold.pipeline.validation import TomlSource, content_of, validated
from fanfold.tables.settings import Data


class General(Table):
    """The keys at the top of a config."""

    kind: str
    """The kind of campaign."""
    seed: Annotated[int, Field(ge=0)] = 1
    """Every random draw follows from it."""
    max_failed: Annotated[float, Field(ge=0, lt=1), Amendable.FREELY] = MAX_FAILED
    """The share of a stage's jobs that may fail before the campaign stops."""
    data: Data | None = None
    """The tables to read."""


@dataclass(frozen=True)
class Config:
    kind: Kind
    general: General
    settings: KindSettings
    file: Path | None = None
    """The TOML file, if it came from one."""

    def dump(self, exclude_unset: bool = False) -> dict[str, Any]:
        """As JSON, in the shape of the file."""
        general = self.general.model_dump(
            mode="json", include=set(General.model_fields), exclude_unset=exclude_unset
        )
        settings = self.settings.model_dump(mode="json", exclude_unset=exclude_unset)
        return {**general, self.kind.name: settings}


def read_config(source: TomlSource, data: Any = None) -> Config:
    """`data`, a DataFrame or a file, takes the place of `data.path`."""
    content, origin, folder = content_of(source, "config")
    if data is not None:
        table = Path(data).absolute() if isinstance(data, str | Path) else data
        content = {**content, "data": {**content.get("data", {}), "path": table}}
    file = None if isinstance(source, Mapping) else Path(source).expanduser().absolute()
    return replace(parse_config(content, origin, folder), file=file)


def read_profile(source: TomlSource | None, workers: int | None) -> ClusterProfile:
    content, origin, folder = content_of(source or {}, "cluster")
    if workers is not None:
        if content.get("backend", "local") != "local":
            raise InputError(f"--workers is for a local run. Set max_jobs in {origin} instead.")
        content = {**content, "workers": workers}
    return validated(ClusterProfile, content, origin, folder)


def campaign_folder(out: str | Path | None, source: TomlSource, config: Config) -> Folder:
    """By default `study.toml` runs into `study.campaign`, beside it."""
    name = config.kind.name if isinstance(source, Mapping) else source
    return folder_at(out or Path(name).with_suffix(".campaign"))


def parse_config(content: Mapping[str, Any], origin: str, folder: Path) -> Config:
    try:
        kind = find_kind(content.get("kind"))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    for other in installed_kinds().keys() & content.keys() - {kind.name}:
        raise InputError(
            f'{origin}: [{other}] has no effect when kind = "{kind.name}". Remove it, or set '
            f'kind = "{other}".'
        )
    section: dict[str, Any] = {kind.name: (kind.load("settings").Settings, ...)}
    model = create_model("Config", __base__=General, **section)
    general = validated(model, {kind.name: {}, **content, "kind": kind.name}, origin, folder)
    settings = getattr(general, kind.name)
    if general.data is None and settings.needs().data == "required":
        raise InputError(f'{origin}: a {kind.name} campaign needs [data], with path = "FILE".')
    return Config(kind, general, settings)

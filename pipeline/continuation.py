"""What may be done to a folder that already holds a campaign.

An unfinished campaign is carried on, and what changed methods gave is computed again. A finished
one is only mended, unless a setting is amended; and neither is done if its methods have changed.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fanfold.errors import InputError
from fanfold.pipeline import identity
from fanfold.pipeline.amendments import refused_changes
from fanfold.pipeline.computing.stored_run import stages_of
from fanfold.pipeline.config import Config
from fanfold.pipeline.findings import Plan
from fanfold.pipeline.planning import make_plan
from fanfold.pipeline.redo import methods_changed
from fanfold.pipeline.storage.folder import Folder
from fanfold.pipeline.storage.ledger import has_results
from fanfold.pipeline.storage.record import Record
from fanfold.pipeline.storage.state import CampaignState, read_state
from fanfold.pipeline.storage.stored_data import stored_study
from fanfold.tables.study import Study


@dataclass(frozen=True)
class Continuation:
    study: Study | None
    plan: Plan
    finished: CampaignState | None = None
    """Set if the campaign has finished and no setting has changed: it may only be mended."""
    outdated: bool = False
    """Whether the kind's method or defaults have changed, so that no stored stage can be kept."""


def continuation(
    config: Config, new: Record, stored: Record, folder: Folder, note: Callable[[str], None]
) -> Continuation:
    """Makes every refusal that can be made, and alters no result."""
    state, kind = read_state(folder), config.kind.name
    outdated = stored.method_version != new.method_version
    if outdated and _has_findings(folder, state):
        raise methods_changed(folder, config.file)
    if lacking := identity.lacking_columns(stored, new):
        raise InputError(
            f"This release needs columns that {folder.path} does not hold: {', '.join(lacking)}. "
            "Run the config into a new folder with --out. Nothing was altered."
        )
    study = stored_study(config, stored, folder, note)
    plan = make_plan(config, study)
    if outdated or not (state.files or has_results(folder)):
        return Continuation(study, plan, outdated=True)

    amended = identity.changed_settings(folder, stored, new)
    earlier = _stored_plan(folder, stored, study) if amended else plan
    if earlier is None or _defaults_differ(stored.settings[kind], earlier):
        if _has_findings(folder, state):
            raise methods_changed(folder, config.file)
        return Continuation(study, plan, outdated=True)
    before = earlier.settings.model_dump(mode="json")
    identity.refuse(folder, refused_changes(kind, before, plan.settings))
    if not state.files:
        return Continuation(study, plan)
    if before == plan.settings.model_dump(mode="json") and "max_failed" not in amended:
        return Continuation(study, plan, finished=replace(state, state="finished"))
    # Only the kind's own function can say what its stages' versions are now.
    unmet = set(state.stages)
    stages_of(config, study, earlier, folder, until=lambda stage: _is_last(stage.name, unmet))
    return Continuation(study, plan)


def _is_last(stage: str, unmet: set[str]) -> bool:
    unmet.discard(stage)
    return not unmet


def _has_findings(folder: Folder, state: CampaignState) -> bool:
    """Losing `state.json` must not expose a finished campaign to being computed again."""
    return bool(state.files) or (not folder.state.exists() and folder.report.exists())


def _stored_plan(folder: Folder, stored: Record, study: Study | None) -> Plan | None:
    """What this release makes of the stored config. None if it refuses it."""
    with suppress(InputError):
        return make_plan(identity.stored_config(folder, stored), study)
    return None


def _defaults_differ(stored: dict[str, Any], plan: Plan) -> bool:
    now = plan.settings.model_dump(mode="json")
    return any(_rounded(stored[key]) != _rounded(now[key]) for key in stored.keys() & now.keys())


def _rounded(setting: Any) -> Any:
    """A default that is computed from the data may differ in its last bits between processors."""
    return json.loads(json.dumps(setting), parse_float=lambda text: float(f"{float(text):.9g}"))

"""Everything that comes before the first job, and `fanfold plan`, which shows it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from fanfold.errors import InputError
from fanfold.phrases import counted
from fanfold.pipeline.computing.threads import one_thread
from fanfold.pipeline.config import Config
from fanfold.pipeline.findings import Listing, Plan
from fanfold.pipeline.reporting.data_section import describe
from fanfold.pipeline.reporting.terminal import caution_lines, table_text
from fanfold.pipeline.reporting.units import duration, size
from fanfold.pipeline.settings import KindSettings
from fanfold.tables.load import load_study
from fanfold.tables.needs import with_exact_needs
from fanfold.tables.study import Study

_START_SECONDS = 3
_PROCESS_BYTES = 300_000_000


def read_study(
    config: Config, store: Path, note: Callable[[str], None], sums: Mapping[str, str] | None = None
) -> Study | None:
    if (data := config.general.data) is None:
        return None
    with one_thread():
        return load_study(data, config.settings.needs(), store, note, sums)


def make_plan(config: Config, study: Study | None) -> Plan:
    settings = config.settings
    if study and study.named is not None:
        settings = _with_exact_columns(settings, list(study.named))
    with one_thread():
        return config.kind.load("campaign").plan(study, settings)


def _with_exact_columns(settings: KindSettings, read: list[str]) -> KindSettings:
    """The kind's own lists of columns, with each pattern replaced by the columns it matched."""
    typed, exact = settings.needs(), with_exact_needs(settings.needs(), read)
    before, changes = {**typed.numbers, **typed.labels}, {}
    for key, names in {**exact.numbers, **exact.labels}.items():
        if names != list(before[key]):
            value = getattr(settings, field := key.rpartition(".")[2], None)
            if not isinstance(value, tuple | list):
                raise InputError(f"The setting {key} takes exact names of columns, not patterns.")
            changes[field] = type(value)(dict.fromkeys(names))
    return settings.model_copy(update=changes) if changes else settings


def plan_text(config: Config, workers: int, note: Callable[[str], None]) -> str:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        store = Path(scratch, "data")
        study = read_study(config, store, note)
        plan = make_plan(config, study)
        stored = sum(path.stat().st_size for path in store.rglob("*"))
        parts = [
            f"{part.caption}\n{table_text(part.rows)}" if isinstance(part, Listing) else str(part)
            for part in (describe(study).parts if study else ())
        ]
    seconds = _START_SECONDS + plan.seconds / max(min(workers, plan.jobs), 1) + plan.reduce_seconds
    forecast = (
        f"Jobs:   {plan.jobs:,}\n"
        f"Time:   about {duration(seconds)} on {counted(workers, 'worker')} "
        f"({duration(plan.seconds)} of CPU in jobs)\n"
        f"Memory: about {size(_PROCESS_BYTES + plan.memory)} for each worker\n"
        f"Disk:   about {size(stored + plan.disk)}"
    )
    cautions = caution_lines([*(study.cautions if study else ()), *plan.cautions])
    return "\n\n".join([*parts, forecast, *cautions])

"""Everything that comes before the first job, and `fanfold plan`, which shows it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from fanfold.pipeline.config import Config
from fanfold.pipeline.findings import Listing, Plan
from fanfold.pipeline.reading.describe import describe
from fanfold.pipeline.reading.load import load_study
from fanfold.pipeline.study import Study
from fanfold.pipeline.terminal import table_text
from fanfold.pipeline.threads import one_thread
from fanfold.pipeline.units import duration, size

_START_SECONDS = 5
_PROCESS_BYTES = 300_000_000


def read_and_plan(
    config: Config, store: Path, note: Callable[[str], None]
) -> tuple[Study | None, Plan]:
    data = config.general.data
    with one_thread():
        study = data and load_study(data, config.settings.needs(), store, note)
        return study, config.kind.load("campaign").plan(study, config.settings)


def plan_text(config: Config, workers: int, note: Callable[[str], None]) -> str:
    with TemporaryDirectory() as scratch:
        store = Path(scratch, "data")
        study, plan = read_and_plan(config, store, note)
        stored = sum(path.stat().st_size for path in store.rglob("*"))
        parts = [
            f"{part.caption}\n{table_text(part.rows)}" if isinstance(part, Listing) else str(part)
            for part in (describe(study).parts if study else ())
        ]
    seconds = _START_SECONDS + plan.seconds / max(min(workers, plan.jobs), 1) + plan.reduce_seconds
    forecast = (
        f"Jobs:   {plan.jobs:,}\n"
        f"Time:   about {duration(seconds)} on {workers} workers "
        f"({duration(plan.seconds)} of CPU in jobs)\n"
        f"Memory: about {size(_PROCESS_BYTES + plan.memory)} for each worker\n"
        f"Disk:   about {size(stored + plan.disk)}"
    )
    return "\n\n".join([*parts, forecast])

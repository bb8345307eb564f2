from typing import Annotated

from fanfold.pipeline.settings import Amendable, KindSettings, Needs


class Settings(KindSettings):
    jobs: Annotated[int, Amendable.UPWARDS] = 40
    top: Annotated[int, Amendable.FREELY] = 3
    width: int = 4
    pause: float = 0
    """Seconds that each job sleeps."""
    spin: float = 0
    """CPU seconds that each job burns."""
    listed: int = 1000
    """The most jobs that the table lists."""
    seconds: float = 0.05
    """What the engine is told that a job costs: 0.05 gives blocks of five."""
    script: str = ""
    """A folder. Jobs log their numbers in its `log`, and act out its `faults.json`."""
    title: str = "Draws"

    def needs(self):
        return Needs(data="optional")

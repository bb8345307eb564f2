"""Where things lie in a campaign folder."""

from dataclasses import dataclass
from pathlib import Path

from fanfold.errors import InputError

_OWN_FOLDERS = ("data", "results.zarr", "ledger", "scratch", "tables", "figures")
_OWN_FILES = ("state.json", "summary.json", "report.html", "model.json", "model.npz")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / "campaign.json"

    @property
    def state(self) -> Path:
        return self.path / "state.json"

    @property
    def lock(self) -> Path:
        return self.path / "driver.lock"

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def results(self) -> Path:
        return self.path / "results.zarr"

    @property
    def ledger(self) -> Path:
        return self.path / "ledger"

    @property
    def scratch(self) -> Path:
        return self.path / "scratch"

    @property
    def cluster(self) -> Path:
        return self.path / "cluster"

    @property
    def submitted_config(self) -> Path:
        return self.cluster / "submitted.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def create(self) -> None:
        """Makes the folder, unless a campaign there would overwrite someone's files."""
        taken = [name for name in _OWN_FOLDERS + _OWN_FILES if (self.path / name).exists()]
        if taken and not self.record.exists():
            raise InputError(
                f"{self.path} is not a campaign folder, and a campaign would overwrite its "
                f"{', '.join(taken)}. Choose a new folder with --out."
            )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"{self.path} cannot be made a folder ({error.strerror}). "
                "Choose another with --out."
            ) from None

    def sweep(self) -> None:
        """Removes what a killed writer left half-written."""
        for own in (self.results, self.ledger, self.path / "tables", self.path / "figures"):
            for partial in own.rglob("*.partial"):
                partial.unlink(missing_ok=True)
        for name in (*_OWN_FILES, self.record.name):
            for partial in self.path.glob(f"{name}.*.partial"):
                partial.unlink(missing_ok=True)


def folder_at(path: str | Path) -> Folder:
    return Folder(Path(path).expanduser().resolve())

"""Files that are whole or absent, whatever happens to the process or the machine."""

import errno
import hashlib
import json
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
VISIBLE_WITHIN = 75
"""Seconds for which another machine's file is awaited. NFS remembers an absence for up to 60."""


def write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    write_durably(path, json.dumps(content, indent=1).encode())


def read_json(path: Path) -> Any:
    """None where the file is missing or is not JSON."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def flush(path: Path) -> None:
    with path.open("r+b") as file:  # Windows flushes only what is open for writing.
        os.fsync(file.fileno())


def checksum(path: Path) -> str | None:
    """None where the file is missing."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def read_when_visible(path: Path, is_whole: Callable[[bytes], bool]) -> bytes | None:
    """A file that another machine has written. None if it does not appear whole in time."""
    for _ in _retries(path):
        with suppress(OSError):
            if is_whole(content := path.read_bytes()):
                return content
    return None


def wait_until_visible(path: Path) -> bool:
    return any(path.exists() for _ in _retries(path))


def _retries(path: Path) -> Iterator[None]:
    deadline, pause = time.monotonic() + VISIBLE_WITHIN, 0.05
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 2)
        with suppress(OSError):  # Opening a folder makes NFS ask the server about it again.
            os.scandir(path.parent).close()
        yield

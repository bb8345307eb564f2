"""A file's lines, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any

import chardet
import pyarrow as pa

from fanfold.errors import InputError
from fanfold.tables import limits

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp1253", "cp932"),
)
"""A table has few words to go by. With more to choose from, Western text is often mistaken."""
_BROKEN = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def encoding_of(content: bytes, title: str) -> str:
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        sort = str(found["mime_type"]).replace("application/octet-stream", "of an unknown type")
        raise InputError(
            f"{title} is not a text table but a binary file ({sort}). Give it the extension of its "
            "format (such as .xlsx, .parquet, .rds or .csv.gz), or export it as CSV."
        )
    return found["encoding"]


def encoding_note(title: str, encoding: str) -> str:
    return f"{title} was read as {encoding} text. If its labels look garbled, set data.encoding."


def lines_of(
    path: Path, title: str, encoding: str | None, notes: list[str]
) -> Generator[str, None, None]:
    """Each ends in a line feed, but perhaps the last."""
    begun: list[str] = []
    number = length = 0
    try:
        with _unpacked(path, title) as stream:
            for text in _decoded(stream, title, encoding, notes):
                *ended, rest = (text if number or length else text.removeprefix("\ufeff")).split(
                    "\n"
                )
                for line in ended:
                    yield "".join([*begun, line, "\n"])
                    number, begun, length = number + 1, [], 0
                begun.append(rest)
                if (length := length + len(rest)) > limits.ROW_CHARACTERS:
                    raise InputError(
                        f"{title}, row {number + 1} is longer than {limits.ROW_CHARACTERS:,} "
                        "characters, which is the limit. Check that the file is a table."
                    )
        if length:
            yield "".join(begun)
    except UnicodeError as error:
        raise InputError(
            f"{title} is not valid {encoding or getattr(error, 'encoding', '')} text after row "
            f"{number}. Name its encoding in data.encoding, or save the file as UTF-8."
        ) from None
    except _BROKEN as error:
        raise InputError(
            f"{title} is cut off or damaged after row {number} ({error}). Copy or export it again."
        ) from None


def _decoded(stream: IO[bytes], title: str, given: str | None, notes: list[str]) -> Iterator[str]:
    """Blocks of ASCII fit every encoding, so the first other block decides."""
    encoding = given or "ascii"
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    # chardet weighs the first 16 kB of a block. Larger blocks are quicker.
    for size in chain(repeat(1 << 14, 16), repeat(1 << 20)):
        block = stream.read(size)
        if block and not given and encoding == "ascii":
            encoding = encoding_of(block, title)
            decoder = codecs.getincrementaldecoder(encoding)()
        yield newlines.decode(decoder.decode(block, not block), not block)
        if not block:
            break
    if encoding != "ascii":
        notes.append(encoding_note(title, encoding))


def _unpacked(path: Path, title: str) -> Any:
    openers: dict[str, Callable[[Path], Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": partial(pa.input_stream, compression="zstd"),
        ".zip": partial(_only_member, title=title),
    }
    return openers.get(path.suffix.lower(), partial(Path.open, mode="rb"))(path)


def _only_member(path: Path, title: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.startswith("__MACOSX/")
        ]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(
                f"{title} must hold one file, without a password. Unpack it and name the table."
            )
        return archive.open(members[0])

"""Reading and writing files: errors name the file, and a write is all or nothing."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from .. import limits
from ..errors import ModelError
from .cells import FORMULA, csv_rows

FORMAT_VERSION = 1  # of models, results and study folders
ROWS_AT_ONCE = 20_000  # of a table being written, whose texts then stay in the processor's caches
BLOCK_BYTES = 16_000_000  # of text, which takes some ten times as much once it is split
LONGEST_ROW = 1_000_000  # bytes

_inputs: ContextVar[list[Path] | None] = ContextVar("inputs", default=None)

# A spreadsheet would run such a cell as a formula. Cells that already start with apostrophes get one more.


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ModelError(f"a file's path is needed here, not a {type(path).__name__}")
    return Path(os.path.expanduser(path))


@contextmanager
def guarding_inputs(is_on: bool = True) -> Iterator[None]:
    """Within the block, no file that has been read can be replaced; or, if it is off, nothing is noted."""
    token = _inputs.set([] if is_on else None)
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: str | Path) -> None:
    if (inputs := _inputs.get()) is not None and os.path.isfile(path):
        inputs.append(Path(path))


def require_no_input(path: str | Path) -> None:
    if os.path.exists(path) and any(source.exists() and source.samefile(path) for source in _inputs.get() or ()):
        raise ModelError(f"{path}: this is an input file, and would be overwritten")


def read_bytes(path: str | Path, limit: int = limits.TEXT_BYTES) -> bytes:
    note_input(path)
    try:
        if (size := os.stat(path).st_size) > limit:
            raise ModelError(f"{path}: the file has {size:,} bytes; the limit for this format is {limit:,}")
        return Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None


def _unzipped(path: str | Path) -> bytes:
    try:
        with gzip.open(io.BytesIO(read_bytes(path))) as file:
            data = file.read(limits.TEXT_BYTES)
            if file.read(1):
                raise ModelError(f"{path}: it unpacks to more than {limits.TEXT_BYTES:,} bytes, which is the limit")
            return data
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"{path}: cannot unpack it: {error}") from None


def read_utf8(path: str | Path) -> bytes:
    """Valid UTF-8, with no byte order mark."""
    data = (_unzipped(path) if Path(path).suffix.lower() == ".gz" else read_bytes(path)).removeprefix(codecs.BOM_UTF8)
    return _checked_utf8(data, path, first_line=1)


def _checked_utf8(data: bytes, path: str | Path, first_line: int) -> bytes:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise ModelError(f"{path}:{line}: the file is not UTF-8 text; save it again with the UTF-8 encoding") from None
    return data


def utf8_blocks(path: Path) -> Iterator[bytes]:
    """Like `read_utf8`, in blocks that end with a line and not within quotation marks."""
    note_input(path)
    rest, line = b"", 1
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else open(path, "rb") as file:
            data = file.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
            while data:
                block, data = rest + data, file.read(BLOCK_BYTES)
                end = _end_of_rows(block) if data else len(block)
                block, rest = block[:end], block[end:]
                if len(rest) > LONGEST_ROW:
                    raise ModelError(f"{path}:{line}: a row runs on for over a megabyte")
                yield _checked_utf8(block, path, line)
                line += block.count(b"\n")
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', None) or f'cannot unpack it: {error}'}") from None


def _end_of_rows(block: bytes) -> int:
    """The last line break with an even number of quotation marks before it; if one is stray, simply the last."""
    breaks = b"\n" if b"\n" in block else b"\r"
    last = end = block.rfind(breaks) + 1
    quotes = block.count(b'"', 0, end)
    while quotes % 2 and last - end < LONGEST_ROW // 2 and end:
        later, end = end, block.rfind(breaks, 0, end - 1) + 1
        quotes -= block.count(b'"', end, later)
    return last if quotes % 2 or not end else end


def read_text(path: str | Path) -> str:
    return with_line_feeds(read_utf8(path).decode())


def with_line_feeds(text: str) -> str:
    """In place of every other line ending."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def replacing(path: str | Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once it is complete."""
    require_no_input(path)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{secrets.token_urlsafe()}.part")
    try:
        if target.exists() and not target.is_file():
            raise ModelError(f"{path}: cannot write: it is not a regular file")
        with open(partial, "xb") if binary else open(partial, "x", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        os.replace(partial, target)
    except OSError as error:
        raise ModelError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        if os.path.exists(partial):
            partial.unlink()


def to_json(document: Any) -> str:
    return json.dumps(document, ensure_ascii=False, allow_nan=False)


def write_json(path: str | Path, document: Any) -> None:
    write_parts(path, [to_json(document)])


def write_parts(path: str | Path, parts: Iterable[str]) -> None:
    """One line."""
    with replacing(path) as file:
        file.writelines(parts)
        file.write("\n")


def write_csv(path: str | Path, parts: Iterable[Mapping[str, Sequence[Any]]]) -> None:
    """Each part has the columns of some rows."""
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with replacing(path) as file:
        for i, columns in enumerate(parts):
            if i == 0:
                file.write(csv_rows([[heading] for heading in columns], separator))
            for start in range(0, max(map(len, columns.values())), ROWS_AT_ONCE):
                file.write(csv_rows([cells[start : start + ROWS_AT_ONCE] for cells in columns.values()], separator))


def from_spreadsheet(cell: str) -> str:
    """Undo the apostrophe that keeps a name from being run as a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell

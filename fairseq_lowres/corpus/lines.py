"""Lines of UTF-8 text, gzipped or not. Only LF or CRLF ends one."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from fairseq_lowres.errors import UserError

MAX_LINE_BYTES = 10**6
# These two are for files that are held in memory, which the input of `translate` is not.
MAX_LINES = 5 * 10**6
MAX_FILE_BYTES = 2 * 10**9
# An editor leaves a few. More are what is left of rows that were deleted from one side.
MAX_SPARE_BLANK_LINES = 10


class UnequalFiles(UserError):
    def __init__(self, message: str, files: Sequence[list[str]]) -> None:
        super().__init__(message)
        self.files = files


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file ({error}); compress it again") from None


def decode_lines(stream: IO[bytes], name: str | Path) -> Iterator[str]:
    for number, raw in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1):
        if len(raw) > MAX_LINE_BYTES:
            raise UserError(
                f"{name}, line {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes; "
                "give one sentence on each line"
            )
        try:
            line = raw.decode().removeprefix("\ufeff")
        except UnicodeDecodeError:
            raise UserError(f"{name}, line {number}: not UTF-8; save the file as UTF-8") from None
        if "\0" in line:
            raise UserError(f"{name}, line {number}: a NUL byte; save the file as UTF-8 text")
        yield line.removesuffix("\n").removesuffix("\r")


def check_size(path: Path, lines: int, size: int) -> None:
    if lines > MAX_LINES or size > MAX_FILE_BYTES:
        raise UserError(
            f"{path} is past the limit of {MAX_LINES:,} lines or {MAX_FILE_BYTES:,} bytes; "
            "use a part of it"
        )


def read_lines(path: Path) -> list[str]:
    check_size(path, 0, path.stat().st_size)
    lines: list[str] = []
    size = 0
    with open_bytes(path) as file:
        for line in decode_lines(file, path):
            lines.append(line)
            size += len(line)
            check_size(path, len(lines), size)
    return lines


def read_records(path: Path) -> list[str]:
    """The lines of a table or a treebank, in which a lone CR is a space."""
    lines = read_lines(path)
    if len(lines) == 1 and "\r" in lines[0]:
        raise UserError(f"{path}: a lone CR does not end a line; save it with LF or CRLF")
    return [line.replace("\r", " ") for line in lines]


def read_aligned(*paths: Path) -> list[list[str]]:
    """The lines of files that must be equally long. A few blank ones may trail past the end."""
    files = [read_lines(path) for path in paths]
    length = min(map(len, files))
    for path, lines in zip(paths, files, strict=True):
        spare = lines[length:]
        if any(map(str.strip, spare)) or len(spare) > MAX_SPARE_BLANK_LINES:
            shortest = [len(other) for other in files].index(length)
            mend = "they must match line for line"
            if not any(map(str.strip, spare)):
                mend += f", even if the last {len(spare):,} are blank"
            elif any("\r" in line for line in files[shortest]):
                mend += ", and a lone CR does not end a line"
            raise UnequalFiles(
                f"{path} has {len(lines):,} lines but {paths[shortest]} has {length:,}; {mend}",
                files,
            )
    return [lines[:length] for lines in files]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)

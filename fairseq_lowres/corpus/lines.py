"""Lines of UTF-8 text. Only LF or CRLF ends one."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_lowres.errors import UserError


def decode_lines(stream: Iterable[bytes], name: str | Path) -> Iterator[str]:
    for number, raw in enumerate(stream, 1):
        try:
            line = raw.decode().removeprefix("\ufeff")
        except UnicodeDecodeError:
            raise UserError(f"{name}, line {number}: not UTF-8; save the file as UTF-8") from None
        if "\0" in line:
            raise UserError(f"{name}, line {number}: a NUL byte; save the file as UTF-8 text")
        yield line.removesuffix("\n").removesuffix("\r")


def read_lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        return list(decode_lines(file, path))


def read_aligned(*paths: Path) -> list[list[str]]:
    """The lines of files that must be equally long. Blank lines may trail past the end."""
    files = [read_lines(path) for path in paths]
    length = min(map(len, files))
    for path, lines in zip(paths, files, strict=True):
        if any(line.strip() for line in lines[length:]):
            shortest = [len(other) for other in files].index(length)
            mend = "they must match line for line"
            if any("\r" in line for line in files[shortest]):
                mend += ", and a lone CR does not end a line"
            raise UserError(
                f"{path} has {len(lines):,} lines but {paths[shortest]} has {length:,}; {mend}"
            )
    return [lines[:length] for lines in files]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)

"""A parallel corpus: two line-aligned files, or one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairseq_lowres.corpus.columns import columns_headed, find_columns
from fairseq_lowres.corpus.lines import read_aligned
from fairseq_lowres.corpus.tables import ending, is_table
from fairseq_lowres.errors import UserError

DOMAIN = "domain"


class Column(NamedTuple):
    origin: str  # for messages
    cells: list[str]


class CorpusText(NamedTuple):
    lines: Sequence[int]
    source: Column
    target: Column
    extras: dict[str, Column]  # those of the wanted ones that the corpus has


def _plain_or_gzipped(path: Path) -> Path:
    zipped = Path(f"{path}.gz")
    return zipped if zipped.exists() and not path.exists() else path


@dataclass(frozen=True)
class Corpus:
    paths: tuple[Path, ...]
    langs: tuple[str, str]
    columns: tuple[str, ...] = ()

    @classmethod
    def locate(
        cls, paths: Sequence[Path], source_lang: str, target_lang: str, columns: Sequence[str] = ()
    ) -> "Corpus":
        """A table; or two files, source first; or the prefix that `.SOURCE` and `.TARGET` end."""
        langs = source_lang, target_lang
        for path in paths:
            if path.is_fifo():  # the checksum would use it up
                raise UserError(f"{path} is a pipe; save it as a file")
        if len(paths) == 1 and is_table(paths[0]):
            return cls(tuple(paths), langs, tuple(columns))
        if len(paths) == 1 and not paths[0].is_file():
            paths = [_plain_or_gzipped(Path(f"{paths[0]}.{lang}")) for lang in langs]
        if len(paths) != 2 or all(is_table(path) and ending(path) != ".txt" for path in paths):
            raise UserError(
                f"{' '.join(map(str, paths))}: a corpus is two line-aligned files, such as "
                f"train.{source_lang} train.{target_lang}, or one .tsv, .csv, .xlsx or .jsonl table"
            )
        if [path.name.removesuffix(".gz").rpartition(".")[2] for path in paths] == [*langs[::-1]]:
            raise UserError(f"{paths[0]} {paths[1]}: name the {source_lang} file first")
        return cls(tuple(paths), langs)

    def __str__(self) -> str:
        return str(self.paths[0])

    def beside(self, name: str) -> Path:
        """`train.pos` for `train.kn`."""
        return _plain_or_gzipped(Path(str(self).removesuffix(".gz")).with_suffix(f".{name}"))

    def extra_files(self, names: Sequence[str]) -> dict[str, Path]:
        found = {name: self.beside(name) for name in names if len(self.paths) == 2}
        return {name: path for name, path in found.items() if path.is_file()}

    def read(self, extras: Sequence[str] = ()) -> CorpusText:
        if len(self.paths) == 1:
            return self._read_table(extras)
        files = self.extra_files(extras)
        paths = [*self.paths, *files.values()]
        source, target, *others = map(Column, map(str, paths), read_aligned(*paths))
        lines = range(1, len(source.cells) + 1)
        return CorpusText(lines, source, target, dict(zip(files, others, strict=True)))

    def _read_table(self, extras: Sequence[str]) -> CorpusText:
        header, sides, rows = find_columns(self.paths[0], self.langs, self.columns)

        def column(at: int, origin: str) -> Column:
            return Column(origin, [row.cell(at) for row in rows])

        others = {
            name: column(found[0], f"{self} ({name})")
            for name in extras
            if header and (found := columns_headed(header, {name.casefold()}))
        }
        source, target = (column(at, str(self)) for at in sides)
        return CorpusText([row.line for row in rows], source, target, others)

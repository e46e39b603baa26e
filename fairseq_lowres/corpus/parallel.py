"""Finding the files of a parallel corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_lowres.errors import UserError


class CorpusFiles(NamedTuple):
    source: Path
    target: Path


def locate_corpus(paths: Sequence[Path], source_lang: str, target_lang: str) -> CorpusFiles:
    """Two files, source first, or the prefix that `.SOURCE` and `.TARGET` complete."""
    if len(paths) == 1 and not paths[0].is_file():
        paths = [Path(f"{paths[0]}.{lang}") for lang in (source_lang, target_lang)]
    if len(paths) != 2:
        raise UserError(
            f"{' '.join(map(str, paths))}: a corpus is two line-aligned files, "
            f"such as train.{source_lang} train.{target_lang}"
        )
    source, target = paths
    if (source.suffix, target.suffix) == (f".{target_lang}", f".{source_lang}"):
        raise UserError(f"{source} {target}: name the {source_lang} file first")
    return CorpusFiles(source, target)

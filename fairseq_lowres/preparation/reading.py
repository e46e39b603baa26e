"""A corpus with its tags, wherever they are written."""

from collections.abc import Sequence
from pathlib import Path

from fairseq_lowres.corpus.lines import read_aligned
from fairseq_lowres.corpus.parallel import CorpusFiles
from fairseq_lowres.corpus.records import Pair, Sentence, Word
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.formats import (
    attach_tags,
    count_inline_factors,
    is_plainly_tagged,
    parse_inline,
    untagged,
)


def tag_files(files: CorpusFiles, factors: Sequence[str]) -> list[Path]:
    """`train.pos` beside `train.kn`, and so on: for every factor or for none."""
    paths = [files.source.with_suffix(f".{factor}") for factor in factors]
    return paths if any(path.exists() for path in paths) else []


def read_pairs(files: CorpusFiles, factors: Sequence[str] | None) -> list[Pair]:
    """Every line, in order. With `factors` None, inline tags are kept however many they are."""
    paths = tag_files(files, factors or ())
    sources, targets, *tag_lines = read_aligned(*files, *paths)
    if not sources:
        raise UserError(f"{files.source} is empty; give it at least one sentence")
    sentences = _parse_sources(
        files.source, sources, factors, dict(zip(paths, tag_lines, strict=True))
    )
    return list(map(Pair, sentences, targets))


def _parse_sources(
    path: Path, lines: list[str], factors: Sequence[str] | None, tag_lines: dict[Path, list[str]]
) -> list[Sentence]:
    inline = count_inline_factors(lines)
    if inline and tag_lines:
        raise UserError(f"{path} has inline tags as well as {next(iter(tag_lines))}; keep one kind")
    if inline and factors and inline != len(factors):
        raise UserError(
            f"{path} has {inline} tags on a word, but the factors are {', '.join(factors)}"
        )
    if tag_lines:
        return [
            attach_tags(line, {tags: column[at] for tags, column in tag_lines.items()}, at + 1)
            for at, line in enumerate(lines)
        ]
    if inline:
        tagged = [
            parse_inline(line, inline, f"{path}, line {at}") for at, line in enumerate(lines, 1)
        ]
        if factors is None or factors:
            return tagged
        return [[Word(word.text) for word in sentence] for sentence in tagged]
    for number, line in enumerate(lines, 1):
        if is_plainly_tagged(line) and len(line.split()) > 1:
            raise UserError(
                f"{path}, line {number}: tagged, unlike most lines; tag all lines or none"
            )
    return list(map(untagged, lines))

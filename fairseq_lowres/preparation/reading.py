"""A corpus with its tags, wherever they are written."""

from collections.abc import Sequence

from fairseq_lowres.corpus.lines import UnequalFiles
from fairseq_lowres.corpus.parallel import DOMAIN, Column, Corpus, CorpusText
from fairseq_lowres.corpus.records import Pair, Sentence, shared_word, text_of
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors import classes
from fairseq_lowres.factors.formats import (
    attach_tags,
    count_inline_factors,
    is_plainly_tagged,
    parse_inline,
    untagged,
)
from fairseq_lowres.preparation.audit import describe_first_drift


def written_factors(factors: Sequence[str] | None) -> tuple[str, ...] | None:
    """Induced classes are never read from a file, whose tags would mean something else."""
    return None if factors is None else tuple(name for name in factors if name != classes.FACTOR)


def read_pairs(corpus: Corpus, factors: Sequence[str] | None) -> list[Pair]:
    """Every line, in order. With `factors` None, inline tags are kept however many they are."""
    factors = written_factors(factors)
    text = _read(corpus, [*(factors or ()), DOMAIN])
    if not text.lines:
        raise UserError(f"{corpus} is empty; give it at least one sentence")
    tags = [text.extras[name] for name in factors or () if name in text.extras]
    if tags and (absent := [name for name in factors or () if name not in text.extras]):
        raise UserError(f"{corpus} has no {absent[0]} tags beside its others; add them")
    targets = text.target.cells
    if count_inline_factors(targets):  # the other direction's source
        targets = list(map(text_of, _parse(text.target, text.lines, (), [])))
    if tags and _fits(tags[0], targets) and not _fits(tags[0], text.source.cells):
        raise UserError(
            f"{tags[0].origin} tags the {corpus.langs[1]} side, which is the target here; "
            f"use --factors {classes.FACTOR} or --tagger for the source"
        )
    sources = _parse(text.source, text.lines, factors, tags)
    domains = text.extras[DOMAIN].cells if DOMAIN in text.extras else [""] * len(targets)
    return list(map(Pair, sources, targets, text.lines, (" ".join(d.split()) for d in domains)))


def _fits(tags: Column, lines: Sequence[str]) -> bool:
    return all(len(a.split()) == len(b.split()) for a, b in zip(tags.cells, lines, strict=True))


def _read(corpus: Corpus, extras: Sequence[str]) -> CorpusText:
    try:
        return corpus.read(extras)
    except UnequalFiles as unequal:
        sources, targets, *_ = unequal.files
        drift = (
            describe_first_drift(sources, targets, corpus.langs)
            if len(sources) != len(targets)
            else ""
        )
        raise UserError(f"{unequal}{drift}") from None


def _parse(
    column: Column, numbers: Sequence[int], factors: Sequence[str] | None, tags: Sequence[Column]
) -> list[Sentence]:
    path, lines = column
    inline = count_inline_factors(lines)
    if inline and tags:
        raise UserError(f"{path} has inline tags as well as {tags[0].origin}; keep one kind")
    if inline and factors and inline != len(factors):
        raise UserError(
            f"{path} has {inline} tags on a word, but the factors are {', '.join(factors)}"
        )
    if tags:
        return [
            attach_tags(line, {origin: cells[at] for origin, cells in tags}, numbers[at])
            for at, line in enumerate(lines)
        ]
    if inline:
        tagged = [
            parse_inline(line, inline, f"{path}, line {number}")
            for number, line in zip(numbers, lines, strict=True)
        ]
        if factors is None or factors:
            return tagged
        return [[shared_word(word.text) for word in sentence] for sentence in tagged]
    for number, line in zip(numbers, lines, strict=True):
        if is_plainly_tagged(line) and len(line.split()) > 1:
            raise UserError(
                f"{path}, line {number}: tagged, unlike most lines; tag all lines or none"
            )
    return list(map(untagged, lines))

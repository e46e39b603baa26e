"""Tags written inline (`N_NNP|word`, `POS|GENDER|word`) or in a parallel file."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from fairseq_lowres.caches import word_cache
from fairseq_lowres.corpus.records import Sentence, Word, shared_word
from fairseq_lowres.errors import UserError
from fairseq_lowres.text.normalization import normalize

SEPARATOR = "|"
_SAMPLED_LINES = 10_000
_PLAIN_TAG = re.compile(r"[A-Z][A-Z0-9_]+\|.")


@lru_cache(maxsize=2**12)
def normalize_tag(tag: str) -> str:
    """Parsers write both `N__NN` and `N_NN`. A bar would be misread in the inline form."""
    return re.sub("__+", "_", normalize(tag)).replace(SEPARATOR, ",")


def untagged(line: str) -> Sentence:
    return list(map(shared_word, line.split()))


@word_cache
def split_token(token: str, factors: int) -> Word | None:
    """Bars after the last tag belong to the word: `SYM||` is the word `|`."""
    *tags, text = token.split(SEPARATOR, factors)
    if len(tags) < factors or not text or not all(tags):
        return None
    return Word(text, tuple(map(normalize_tag, tags)))


def join_token(text: str, tags: Sequence[str]) -> str:
    return SEPARATOR.join((*tags, text))


def format_inline(sentence: Sentence) -> str:
    return " ".join(join_token(*word) for word in sentence)


def is_plainly_tagged(line: str) -> bool:
    """Whether every word starts with something like `NN|`, which ordinary text does not."""
    return SEPARATOR in line and all(map(_PLAIN_TAG.match, normalize(line).split()))


def count_inline_factors(lines: Sequence[str]) -> int:
    """How many tags most words carry. A stray `a|b` in plain text leaves that at 0."""
    if not any(SEPARATOR in line for line in lines):
        return 0
    bars = Counter(
        token.strip(SEPARATOR).count(SEPARATOR)
        for line in lines[:: len(lines) // _SAMPLED_LINES + 1]
        for token in line.split()
    )
    return max(sorted(bars), key=bars.__getitem__, default=0)


def parse_inline(line: str, factors: int, where: str) -> Sentence:
    sentence = []
    for token in line.split():
        word = split_token(token, factors)
        if word is None:
            raise UserError(
                f"{where}: {token!r} lacks a tag or a word; "
                f"write every word as {join_token('word', ['TAG'] * factors)}"
            )
        sentence.append(word)
    return sentence


def attach_tags(line: str, tag_lines: dict[str, str], number: int) -> Sentence:
    """Join line `number` of the source with that line of each factor's file."""
    words = line.split()
    columns = []
    for path, tag_line in tag_lines.items():
        tags = tag_line.split()
        if len(tags) != len(words):
            raise UserError(
                f"{path}, line {number}: {len(tags)} tags for {len(words)} words; "
                "give one tag for each space-separated word"
            )
        columns.append(map(normalize_tag, tags))
    return list(map(shared_word, words, zip(*columns, strict=True)))

"""Growing a corpus to a given number of pairs.

A copy of a pair has one word on each side replaced by a made-up one. That keeps its length,
makes it distinct, and lets the vocabulary grow with the square root of the size, as real ones do.
"""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

from fairseq_lowres.corpus.lines import write_lines
from fairseq_lowres.corpus.parallel import Corpus

NEW_WORDS_PER_ROOT = 100


def made_up_words(lines: Sequence[str], count: int, chance: random.Random) -> list[str]:
    """Each is the start of one real word and the end of another."""
    words = sorted({word for line in lines for word in line.split()})
    halves = (chance.choices(words, k=2) for _ in range(count))
    return [first[: len(first) // 2 + 1] + last[len(last) // 2 :] for first, last in halves]


def grow(corpus: Corpus, size: int) -> Iterator[tuple[str, ...]]:
    text, chance = corpus.read(), random.Random(0)
    sides = text.source.cells, text.target.cells
    count = NEW_WORDS_PER_ROOT * math.isqrt(size)
    new_words = list(zip(*(made_up_words(side, count, chance) for side in sides), strict=True))
    seen: set[int] = set()
    for pair in cycle(pair for pair in zip(*sides, strict=True) if all(map(str.strip, pair))):
        place, lines = chance.random(), []
        for words, new in zip(map(str.split, pair), chance.choice(new_words), strict=True):
            words[int(place * len(words))] = new
            lines.append(" ".join(words))
        if (key := hash(tuple(lines))) not in seen:
            seen.add(key)
            yield tuple(lines)
        if len(seen) == size:
            return


def write_grown(corpus: Corpus, size: int, folder: Path) -> list[Path]:
    paths = [folder / f"train.{lang}" for lang in corpus.langs]
    for path, lines in zip(paths, zip(*grow(corpus, size), strict=True), strict=True):
        write_lines(path, lines)
    return paths

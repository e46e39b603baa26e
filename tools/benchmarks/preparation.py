"""Time and peak memory of `lowres prepare` on a corpus grown to a given number of pairs.

A copy of a pair has one word on each side replaced by a made-up one. That keeps its length,
makes it distinct, and lets the vocabulary grow with the square root of the size, as real ones do.
"""

import argparse
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

from tabulate import tabulate

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.files import read_json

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


def measure(corpus: Corpus, size: int, folder: Path) -> list[float]:
    source_lang, target_lang = corpus.langs
    paths = [folder / f"train.{lang}" for lang in corpus.langs]
    words = 0
    with paths[0].open("w", encoding="utf-8") as one, paths[1].open("w", encoding="utf-8") as two:
        for source, target in grow(corpus, size):
            print(source, file=one)
            print(target, file=two)
            words += source.count(" ") + target.count(" ") + 2
    options = ["-s", source_lang, "-t", target_lang, "--train", *paths, "--out", folder / "bin"]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "fairseq_lowres", "prepare", *options])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("lowres prepare failed")
    seconds = time.perf_counter() - start
    kept = read_json(folder / "bin/audit.json")["kept"]
    peak = usage.ru_maxrss * 1024 / 10**9  # Linux counts it in KiB
    return [size, words, kept, seconds, usage.ru_utime + usage.ru_stime, peak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source_lang")
    parser.add_argument("target_lang")
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--pairs", nargs="+", type=int, default=[27_000, 270_000], metavar="N")
    args = parser.parse_args()
    corpus = Corpus.locate(args.corpus, args.source_lang, args.target_lang)
    rows = []
    for size in args.pairs:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(corpus, size, Path(folder)))
    titles = ["pairs", "words", "kept", "seconds", "CPU seconds", "peak GB"]
    print(tabulate(rows, titles, "pipe", floatfmt=["", "", "", ".0f", ".0f", ".2f"], intfmt=","))


if __name__ == "__main__":
    main()

"""How many planted shifts the audit finds: shifts.py SOURCE_LANG TARGET_LANG CORPUS...

CORPUS should be clean. In each stretch the targets move by one or two lines, up or down. Only
what the audit calls misaligned or not a translation counts, as found or as lost.
"""

import logging
import random
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.records import Pair
from fairseq_lowres.preparation.audit import MISALIGNED, NOT_A_TRANSLATION, audit_corpus
from fairseq_lowres.preparation.reading import read_pairs

# The shortest and longest stretch, and the gap between two.
PLANS = {"5 to 30 lines": (5, 30, 150), "100 to 400 lines": (100, 400, 1000)}


def stretches(size: int, shortest: int, longest: int, gap: int) -> Iterator[range]:
    chance, start = random.Random(0), gap // 2
    while (stop := start + chance.randint(shortest, longest)) < size:
        yield range(start, stop)
        start = stop + gap


def measure(corpus: Corpus, pairs: list[Pair], planted: list[range]) -> list[object]:
    chance, moved = random.Random(0), list(pairs)
    for lines in planted:
        shift = chance.choice([-2, -1, 1, 2])
        for index, at in enumerate(lines):
            moved[at] = replace(pairs[at], target=pairs[lines[(index + shift) % len(lines)]].target)
    shifted = {old.line for old, new in zip(pairs, moved, strict=True) if old.target != new.target}
    rejected = audit_corpus(corpus, moved, {}, clean=True).rejected
    flagged = {pair.line for pair, why in rejected if why in (MISALIGNED, NOT_A_TRANSLATION)}
    found = 100 * len(flagged & shifted) / len(shifted) if shifted else None
    return [len(shifted), found, 100 * len(flagged - shifted) / (len(pairs) - len(shifted))]


def main(source_lang: str, target_lang: str, *paths: str) -> None:
    logging.disable()
    corpus = Corpus.locate([*map(Path, paths)], source_lang, target_lang)
    pairs = read_pairs(corpus, ())
    plans = {name: list(stretches(len(pairs), *plan)) for name, plan in PLANS.items()}
    plans = {"none": [], **plans, "from the middle on": [range(len(pairs) // 2, len(pairs))]}
    rows = [[name, *measure(corpus, pairs, planted)] for name, planted in plans.items()]
    titles = ["shifts", "shifted pairs", "found, %", "good pairs lost, %"]
    print(tabulate(rows, titles, "pipe", floatfmt=["", "", ".1f", ".2f"]))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Word translation probabilities in both directions, learned by EM."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairseq_lowres.alignment.ibm1_hmm import (
    MAX_JUMP,
    count_meetings,
    expect,
    maximize,
    number_cells,
)
from fairseq_lowres.arrays.numbering import number_distinct, pair_keys
from fairseq_lowres.arrays.ragged import Array, Ragged, even_stretches, row_numbers, row_starts
from fairseq_lowres.cores import map_on_cores
from fairseq_lowres.progress import tracked

MODEL1_ROUNDS = 4
# A corpus of more source words teaches as much in half the rounds.
MAX_WORDS_FOR_ALL_ROUNDS = 2_000_000
# The corpus is shared out by its size and not by the cores, so that all machines get equal sums.
MAX_SHARES, MIN_SHARE_CELLS = 4, 200_000
# Pseudo-counts: for no word at all, and for a word that is spelt the same.
SMOOTHING = 0.3
SIMILARITY_COUNT = 1.0
# With a `Prior`, the usual jumps count as so many.
PRIOR_JUMPS = 20.0
_OPTIONAL_MARKS = re.compile(f"[{''.join(filter(unicodedata.combining, map(chr, range(0x700))))}]")


class Lexicon(NamedTuple):
    """The first four have one row for each pair of words that share a sentence."""

    sources: Array
    targets: Array
    counts: Array
    probabilities: Array  # target given source, and source given target
    # For each word of the corpus, the position of its likeliest partner, or -1.
    source_choice: Array
    target_choice: Array


class Prior(NamedTuple):
    """Counts from an earlier corpus, for a text that is too small to learn from."""

    keys: Array  # of pairs of words
    counts: Array
    totals: Array  # (2, words): of each word as a source and as a target


def stem(word: str, letters: int) -> str:
    """The start of a word stands for all its forms. Arabic vowel marks are optional."""
    return _OPTIONAL_MARKS.sub("", word.lower())[:letters] or word


def spelling_bits(words: Sequence[str]) -> Array:
    """Each word's letters and letter pairs, hashed into 2 x 64 bits."""
    codes = np.frombuffer("".join(words).encode("utf-32-le"), "<u4")
    sizes = np.fromiter(map(len, words), np.int64, len(words))
    before = np.roll(codes, 1)
    before[row_starts(sizes)[sizes > 0]] = ord("^")
    grams, kinds = number_distinct(np.r_[codes, pair_keys(before, codes)])
    texts = (chr(gram >> 32).strip("\0") + chr(gram & 0xFFFFFFFF) for gram in grams.tolist())
    places = np.array([zlib.crc32(text.encode()) % 128 for text in texts], np.uint8)[kinds]
    bits = np.zeros((len(words), 2), np.uint64)
    owners = np.tile(row_numbers(sizes), 2)
    np.bitwise_or.at(bits, (owners, 1 - places // 64), np.uint64(1) << places % 64)
    return bits


def similarity(bits: Array, first: Array, second: Array) -> Array:
    """Dice's coefficient of the spellings of the words with these numbers."""
    sizes = np.bitwise_count(bits).sum(1, dtype=np.float32)
    shared = sum(np.bitwise_count(half[first] & half[second]) for half in bits.T)
    return 2 * shared / (sizes[first] + sizes[second])


def unigram(side: Ragged, words: int) -> Array:
    return (np.bincount(side.values, minlength=words) + 0.5) / (len(side.values) + 0.5 * words)


def learn_lexicon(
    source: Ragged, target: Ragged, bits: Array, hmm_rounds: int = 0, known: Prior | None = None
) -> Lexicon:
    """Both sides number their words alike; `bits` has the `spelling_bits` of each."""
    cells = number_cells(source, target, len(bits))
    # An array with a value for each pair of words is large, so none is kept longer than it must be.
    find_sources = partial(np.arange(len(bits), dtype=np.int32).repeat, cells.partners.sizes)
    sources, targets = find_sources(), cells.partners.values
    prior = SIMILARITY_COUNT * np.maximum(2 * similarity(bits, sources, targets) - 1, 0) ** 2
    elsewhere = np.full((2, len(bits)), SMOOTHING, np.float32)
    if known:
        keys = pair_keys(sources, targets)
        _, here, there = np.intersect1d(keys, known.keys, True, return_indices=True)
        prior[here] += known.counts[there]
        for way, given in enumerate((sources[here], targets[here])):
            elsewhere[way] += known.totals[way] - np.bincount(given, known.counts[there], len(bits))
    del sources
    unigrams = np.array([unigram(source, len(bits)), unigram(target, len(bits))], np.float32)
    choices = tuple(np.full(len(side.values), -1, np.int32) for side in (source, target))
    probabilities = np.empty((len(targets), 2), np.float32)
    jumps = np.tile(0.6 ** np.abs(np.arange(-MAX_JUMP, MAX_JUMP + 1) - 1) + 0.02, (2, 1))
    first_counts = PRIOR_JUMPS * jumps if known else np.ones_like(jumps)
    shares = min(len(cells.places.values) // MIN_SHARE_CELLS + 1, MAX_SHARES)
    stretches = even_stretches(source.sizes * target.sizes, shares)
    step = 1 if len(source.values) <= MAX_WORDS_FOR_ALL_ROUNDS else 2

    def estimate(counts: Array) -> None:
        maximize(cells.partners, counts + prior, elsewhere, SMOOTHING * unigrams, probabilities)

    def count(hmm: bool, rows: tuple[int, int]) -> tuple[Array, Array]:
        return expect(source, target, cells, rows, probabilities, unigrams, jumps, hmm, choices)

    counts = 0.05 * count_meetings(source, cells)
    for hmm in tracked(([False] * MODEL1_ROUNDS + [True] * hmm_rounds)[::step], "aligning words"):
        estimate(counts)
        counts[:], jump_counts = 0, first_counts.copy()
        for pairs, jumped in map_on_cores(partial(count, hmm), stretches):
            counts += pairs
            jump_counts += jumped
            del pairs
        if hmm:
            jumps = jump_counts
    estimate(counts)
    return Lexicon(find_sources(), targets, counts, probabilities, *choices)

"""Phrase pairs with their scores, and looking them up."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fairseq_lowres.alignment.word_alignment import Bitext
from fairseq_lowres.arrays.ragged import Array, Ragged, best_first, concatenated_ranges, row_starts
from fairseq_lowres.cores import map_on_cores
from fairseq_lowres.parts.smt.kneser_ney import discounts
from fairseq_lowres.parts.smt.phrase_counting import count_phrases

MAX_PHRASE_WORDS = 5
MAX_TRANSLATIONS = 20
SCORES = ("phrase", "inverse_phrase", "lexical", "inverse_lexical", "rarity")
ORIENTATIONS = ("monotone", "swapped", "apart")
ORIENTATION_SMOOTHING = 1.5
# A score is stored in one byte, as the square root of its size, so that small ones stay exact.
# For each column, this is the score of the code 1. The largest logarithm is then about -64.
_UNITS = np.array([*[-(2**-10)] * 4, 255**-2, *[-(2**-12)] * 3], np.float32)


class PhraseTable(NamedTuple):
    keys: Array  # the trie of the source phrases
    firsts: Array  # node n has the entries from firsts[n] to firsts[n + 1]
    words: Array
    word_starts: Array
    # SCORES and ORIENTATIONS for each entry, as `score_codes`. All but `rarity` are logarithms.
    codes: Array

    @property
    def targets(self) -> Ragged:
        return Ragged(self.words, self.word_starts)


def score_codes(scores: Array) -> Array:
    codes = np.empty(scores.shape, np.uint8)
    for column, unit in enumerate(_UNITS):
        codes[:, column] = np.sqrt((scores[:, column] / unit).clip(0, 255**2)).round()
    return codes


def scores_of(codes: Array) -> Array:
    """A table of format version 3 or earlier has the scores themselves."""
    return np.square(codes, dtype=np.float32) * _UNITS if codes.dtype == np.uint8 else codes


def build_table(
    text: Bitext, alignments: Sequence[Array], longest: int, most: int = MAX_TRANSLATIONS
) -> PhraseTable:
    return trace_table(text, alignments, longest, most=most)[0]


def trace_table(
    text: Bitext,
    alignments: Sequence[Array],
    longest: int,
    weights: Array | None = None,
    most: int = MAX_TRANSLATIONS,
) -> tuple[PhraseTable, Callable[[], Ragged]]:
    """Also returns what lists the places in the source that each entry was drawn from.

    A pair that only some of the alignments allow counts for less. `weights` says how much
    each line counts. A phrase keeps its `most` likely translations.
    """
    keys, found = count_phrases(text, alignments, longest, weights)
    sources, weighted = found.sources, found.weighted
    forward, inverse = map_on_cores(
        lambda sides: _smoothed_probabilities(*sides, weighted),
        [(sources, found.targets), (found.targets, sources)],
    )
    kept = best_first(sources, forward + 0.3 * (inverse + found.lexical.sum(1)))
    counts = np.bincount(sources, minlength=len(keys))
    kept = kept[concatenated_ranges(row_starts(counts), counts.clip(max=most))]

    scores = np.empty((len(kept), len(SCORES) + len(ORIENTATIONS)), np.float16)
    scores[:, 0], scores[:, 1], scores[:, 2:4] = forward[kept], inverse[kept], found.lexical[kept]
    scores[:, 4] = np.exp(-weighted[kept])
    usual = found.orientations.sum(0, float) + 1 / len(alignments)
    smoothed = found.orientations[kept]
    smoothed += ORIENTATION_SMOOTHING * usual / usual.sum()
    smoothed /= smoothed.sum(1, keepdims=True)
    scores[:, len(SCORES) :] = np.log(smoothed, out=smoothed)

    sizes = found.target_sizes[kept]
    words = text.target.values[concatenated_ranges(found.target_starts[kept], sizes)]
    entries = np.r_[0, counts.clip(max=most).cumsum()].astype(np.int32)
    table = PhraseTable(keys, entries, *Ragged.from_sizes(words, sizes), score_codes(scores))
    return table, lambda: Ragged.from_sizes(found.places, found.uses).select(kept)


def _smoothed_probabilities(given: Array, other: Array, counts: Array) -> Array:
    """Kneser-Ney smoothing, without which a phrase seen once is certain."""
    whole = np.ceil(counts - 1e-4 * counts).astype(np.int32)
    taken = discounts(whole).astype(np.float32) * counts / whole.astype(np.float32)
    spare, totals = (np.bincount(given, own).astype(np.float32) for own in (taken, counts))
    usual = (np.bincount(other) / len(other)).astype(np.float32)
    return np.log((counts - taken + spare[given] * usual[other]) / totals[given])

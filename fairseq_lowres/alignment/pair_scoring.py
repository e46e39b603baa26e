"""How well each source matches the targets on and near its line.

A pair is always judged by a lexicon that was learned without it: EM explains any pair
that it has seen, however wrong.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, pairwise

import numpy as np
import regex

from fairseq_lowres.alignment.lexicon import learn_lexicon, spelling_bits, stem, unigram
from fairseq_lowres.alignment.word_alignment import Bitext
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.cores import map_on_cores
from fairseq_lowres.jit import compiled
from fairseq_lowres.progress import tracked

OFFSETS = np.array([0, -1, 1, -2, 2, -3, 3])
FOLDS = 4
FOLD_BLOCK_LINES = 20
STEM_LETTERS = 4
MAX_LEARNED_WORDS = 120
# Bounds the time of learning: pairs of a source and a target word, in each fold.
MAX_LEARNED_CELLS = 8_000_000
MIN_PROBABILITY = 0.02
_WORD = regex.compile(r"[\p{L}\p{M}]+|\d+|[?!؟]")
_MAX_NUMBER_DIGITS = 20


@compiled
def _explain(
    given: Ragged,
    other: Ragged,
    rows: Array,
    offsets: Array,
    translations: Ragged,
    probabilities: Array,
    background: Array,
) -> Array:
    """Log-likelihood ratios of `other[row + offset]` with and without knowing `given[row]`."""
    ratios = np.zeros((len(rows), len(offsets)), np.float32)
    expected = np.zeros(len(background))
    for index in range(len(rows)):
        words = given.values[given.starts[rows[index]] : given.starts[rows[index] + 1]]
        for word in words:
            for entry in range(translations.starts[word], translations.starts[word + 1]):
                expected[translations.values[entry]] += probabilities[entry] / len(words)
        for column in range(len(offsets)):
            row = rows[index] + offsets[column]
            if 0 <= row < len(other.starts) - 1:
                for word in other.values[other.starts[row] : other.starts[row + 1]]:
                    if expected[word]:
                        ratios[index, column] += np.log1p(expected[word] / background[word])
        for word in words:
            for entry in range(translations.starts[word], translations.starts[word + 1]):
                expected[translations.values[entry]] = 0
    return ratios


class PairScorer:
    def __init__(
        self, sources: Sequence[str], targets: Sequence[str], transliteration: dict[str, str]
    ) -> None:
        """The text is normalised. `transliteration` makes the two sides' spellings comparable."""
        table = str.maketrans(transliteration)

        @cache
        def stems(word: str) -> list[str]:
            parts = _WORD.findall(word.translate(table).replace("\u200c", "").replace("\u200d", ""))
            return [
                str(int(part[:_MAX_NUMBER_DIGITS]))
                if part.isdecimal()
                else stem(part, STEM_LETTERS)
                for part in parts
            ]

        def cut(line: str) -> Iterable[str]:
            return chain.from_iterable(map(stems, line.split()))

        self.size = len(sources)
        text = Bitext.of(map(cut, tracked(sources, "comparing the sides")), map(cut, targets))
        self.source, self.target, words = text.source, text.target, text.words
        self._bits = spelling_bits(words)
        self._lengths = [np.log([len(line) + 10 for line in side]) for side in (sources, targets)]
        self._backgrounds = [unigram(side, len(words)) for side in (self.source, self.target)]
        # For each line and offset, the target's line; it is clipped where `exists` is false.
        partners = np.arange(self.size)[:, None] + OFFSETS
        self._partners = partners.clip(0, self.size - 1).astype(np.int32)
        filled = (self.source.sizes[:, None] > 0) & (self.target.sizes[self._partners] > 0)
        # A pair that is written ten times running is not ten pieces of evidence.
        repeats = [False, *(a == b for a, b in pairwise(zip(sources, targets, strict=True)))]
        self.exists = filled & (partners == self._partners) & ~np.array(repeats)[:, None]

    def surface_evidence(self) -> list[Array]:
        """What needs no lexicon: shared spellings, and like lengths. Each is (lines, offsets)."""
        words = np.arange(len(self._bits), dtype=np.int32)
        copies = self._explain(0, np.arange(self.size), words, words, np.ones(len(words)))
        ratios = (self._lengths[1][self._partners] - self._lengths[0][:, None]).astype(np.float32)
        usual = np.median(ratios[self.exists[:, 0], 0])
        return [copies, -np.abs(ratios - usual)]

    def lexical_evidence(self, trusted: Array) -> list[Array]:
        """From lexicons of the `trusted` pairs: the target given the source, and the reverse."""
        folds = np.arange(self.size) // FOLD_BLOCK_LINES % FOLDS
        short = np.maximum(self.source.sizes, self.target.sizes) <= MAX_LEARNED_WORDS
        evidence = [np.zeros(self.exists.shape, np.float32) for _ in range(2)]

        def judge(fold: int) -> None:
            rows = np.random.default_rng(fold).permutation(
                np.flatnonzero(trusted & short & (folds != fold))
            )
            cells = np.cumsum(self.source.sizes[rows] * self.target.sizes[rows])
            rows = rows[cells <= MAX_LEARNED_CELLS]
            lexicon = learn_lexicon(self.source.select(rows), self.target.select(rows), self._bits)
            judged, sides = np.flatnonzero(folds == fold), (lexicon.sources, lexicon.targets)
            for way in (0, 1):
                kept = lexicon.probabilities[:, way] > MIN_PROBABILITY
                entries = sides[way][kept], sides[1 - way][kept], lexicon.probabilities[kept, way]
                evidence[way][judged] = self._explain(way, judged, *entries)

        map_on_cores(judge, range(FOLDS), "checking the pairs")
        # The reverse was found for each target's line, and is wanted for each source's.
        evidence[1] = np.take_along_axis(evidence[1], self._partners, 0)
        return evidence

    def _explain(
        self, way: int, rows: Array, given: Array, other: Array, probabilities: Array
    ) -> Array:
        order = given.argsort(kind="stable")
        translations = Ragged.from_sizes(
            other[order], np.bincount(given, minlength=len(self._bits))
        )
        sides = (self.target, self.source) if way else (self.source, self.target)
        offsets = -OFFSETS if way else OFFSETS
        weights = probabilities[order].astype(np.float64)
        return _explain(*sides, rows, offsets, translations, weights, self._backgrounds[1 - way])

    def word_counts(self) -> list[Array]:
        sizes = np.broadcast_arrays(self.source.sizes[:, None], self.target.sizes[self._partners])
        return [side.astype(np.float32) for side in sizes]

    def is_varied(self) -> bool:
        """Whether lines share enough telling words for a lexicon to tell them apart."""
        counts = np.bincount(self.source.values)
        telling = counts[(counts >= FOLDS) & (counts < self.size / 2)].sum()
        return bool(telling >= 2 * self.size)

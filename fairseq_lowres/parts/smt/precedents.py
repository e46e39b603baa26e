"""A sentence's precedents: the training pairs whose sources are most like it.

A phrase table has forgotten where its phrases stood. The precedents' targets show how words were
translated in this kind of sentence, so the search is rewarded for using their words and word pairs.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairseq_lowres.alignment.lexicon import stem
from fairseq_lowres.alignment.word_alignment import STEM_LETTERS, Bitext
from fairseq_lowres.arrays.hashing import build_slots, find, pair_key, slot_of
from fairseq_lowres.arrays.numbering import Vocabulary, distinct_pairs
from fairseq_lowres.arrays.ragged import Array, Ragged, span_sums
from fairseq_lowres.jit import compiled
from fairseq_lowres.parts.smt.decoder import COLUMN, Options

PRECEDENTS = 16
# A stem in more lines than this says little, and following it would take most of the time.
MAX_LINES = 3000
RARITY_POWER = 1.5
# A precedent's say is the fourth power of its cosine, so that remote ones do not mislead on a new
# kind of text. This much of it doubles the odds of a rare word.
SMOOTHING = 0.015
# The share of the precedents that may have a word pair by chance.
CHANCE_SHARE = 0.2
_COLUMNS = [COLUMN["precedent_words"], COLUMN["precedent_pairs"]]


def _stem_hash(word: str) -> int:
    """Hashes load far more quickly than a second vocabulary would."""
    return zlib.crc32(stem(word, STEM_LETTERS).encode(errors="replace")) >> 1


def _rarities(uses: Array, lines: int) -> Array:
    return np.log((lines + 2) / (uses + 1)) ** RARITY_POWER


class Precedents(NamedTuple):
    stems: Array  # the hashes of the source stems, in order
    uses: Array  # how many lines have each
    lines: Array  # those of each stem that has at most `MAX_LINES`, end to end
    line_starts: Array
    scales: Array  # for each line: the root of its weight, over the summed rarities of its stems
    words: Array  # the targets, end to end
    word_starts: Array
    chances: Array  # that a target has each word

    @classmethod
    def learn(cls, text: Bitext, weights: Array | None) -> "Precedents":
        """`weights` says how much each line counts."""
        count, hashes = (
            len(text.source.sizes),
            text.vocabulary.measure(text.source.values, _stem_hash),
        )
        hashes, lines = distinct_pairs(hashes, text.source.row_numbers)
        stems, uses = np.unique(hashes, return_counts=True)
        scales = 1 / np.bincount(lines, _rarities(uses, count).repeat(uses), count).clip(1e-6)
        scales *= 1 if weights is None else np.sqrt(weights)
        kept = uses <= MAX_LINES
        index = Ragged.from_sizes(lines[kept.repeat(uses)], uses * kept)
        chances = -np.expm1(-np.bincount(text.target.values, minlength=1) / count)
        return cls(
            stems, uses, *index, scales.astype(np.float32), *text.target, chances.astype(np.float32)
        )

    def save(self, path: Path) -> None:
        np.savez(path, **self._asdict())

    @classmethod
    def load(cls, path: Path) -> "Precedents":
        with np.load(path) as arrays:
            return cls(*(arrays[name] for name in cls._fields))

    def find(self, text: Ragged, vocabulary: Vocabulary) -> tuple[Array, Array]:
        """(sentences, PRECEDENTS): the lines, best first, and the say of each, which may be 0."""
        hashes = vocabulary.measure(text.values, _stem_hash)
        sentences, hashes = distinct_pairs(text.row_numbers, hashes)
        places = np.searchsorted(self.stems, hashes).clip(max=len(self.stems) - 1)
        known = self.stems[places] == hashes
        rarities = _rarities(self.uses[places] * known, len(self.scales))
        shares = rarities / np.sqrt(np.bincount(sentences, rarities))[sentences]
        queries = Ragged.from_sizes(places, np.bincount(sentences))
        index = Ragged(self.lines, self.line_starts)
        lines, squared_cosines = _nearest(queries, shares * known, index, self.scales)
        return lines, squared_cosines**2

    def score(self, text: Ragged, options: Options, vocabulary: Vocabulary, log_say: Array) -> None:
        """`log_say` is below 0 at the words where approved translations overrule the corpus."""
        sentences = text.row_numbers[options.starts]
        order = sentences.argsort(kind="stable")
        by_sentence = Ragged.from_sizes(order, np.bincount(sentences, minlength=len(text.sizes)))
        chances = np.pad(self.chances, (0, len(vocabulary.words) - len(self.chances)))
        targets, found = Ragged(self.words, self.word_starts), self.find(text, vocabulary)
        scores = _support(by_sentence, options.targets, *found, targets, chances)
        left = np.exp(span_sums(log_say, options.starts, options.starts + options.sizes))
        options.features[:, _COLUMNS] = scores * left[:, None]


@compiled
def _nearest(queries: Ragged, shares: Array, index: Ragged, scales: Array) -> tuple[Array, Array]:
    count = len(queries.starts) - 1
    lines, best = np.zeros((count, PRECEDENTS), np.int64), np.zeros((count, PRECEDENTS))
    overlaps, touched = np.zeros(len(scales)), np.empty(len(scales), np.int32)
    for row in range(count):
        size = 0
        for at in range(queries.starts[row], queries.starts[row + 1]):
            if shares[at]:
                own = queries.values[at]
                for line in index.values[index.starts[own] : index.starts[own + 1]]:
                    if not overlaps[line]:
                        touched[size] = line
                        size += 1
                    overlaps[line] += shares[at]
        found, scores = lines[row], best[row]
        for line in touched[:size]:
            score, overlaps[line], place = overlaps[line] ** 2 * scales[line], 0, PRECEDENTS - 1
            if score > scores[place]:
                while place and score > scores[place - 1]:
                    scores[place], found[place] = scores[place - 1], found[place - 1]
                    place -= 1
                scores[place], found[place] = score, line
    return lines, best


@compiled
def _support(
    options: Ragged, phrases: Ragged, lines: Array, says: Array, targets: Ragged, chances: Array
) -> Array:
    """Logs of how much commoner each phrase's words, and its word pairs, are in the precedents."""
    scores = np.zeros((len(options.values), 2), np.float32)
    for row in range(len(lines)):
        total, room = 0.0, 1
        for rank, line in enumerate(lines[row]):
            total += says[row, rank]
            room += 2 * (targets.starts[line + 1] - targets.starts[line])
        keys, support, ranks = np.empty(room, np.int64), np.zeros(room), np.full(room, -1)
        slots, size = build_slots(keys[:0], 2 * room), 0
        for rank, line in enumerate(lines[row]):
            before = 0
            for word in targets.values[targets.starts[line] : targets.starts[line + 1]]:
                for key in (pair_key(0, word), pair_key(before, word)):
                    slot = slot_of(slots, keys, key)
                    if slots[slot] < 0:
                        slots[slot], keys[size] = size, key
                        size += 1
                    if ranks[slots[slot]] < rank:  # once for each precedent
                        support[slots[slot]] += says[row, rank]
                        ranks[slots[slot]] = rank
                before = word + 1
        for option in options.values[options.starts[row] : options.starts[row + 1]]:
            before, words, pairs = 0, 1.0, 1.0
            for word in phrases.values[phrases.starts[option] : phrases.starts[option + 1]]:
                place = find(slots, keys, 0, word)
                seen = support[place] if place >= 0 else 0.0
                words *= (seen + SMOOTHING) / (total * chances[word] + SMOOTHING)
                pair = find(slots, keys, before, word) if before and place >= 0 else -1
                if pair >= 0:
                    pairs *= 1 + support[pair] / (CHANCE_SHARE * total + SMOOTHING)
                before = word + 1
            scores[option, 0], scores[option, 1] = np.log(words), np.log(pairs)
    return scores

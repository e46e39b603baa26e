"""Counting the phrase pairs of an aligned corpus."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairseq_lowres.alignment.phrase_extraction import APART, Extractor, Spans
from fairseq_lowres.alignment.word_alignment import Bitext
from fairseq_lowres.arrays.numbering import number_distinct, pair_keys, split_keys
from fairseq_lowres.arrays.ragged import Array
from fairseq_lowres.arrays.trie import number_ngrams
from fairseq_lowres.cores import both, map_on_cores

# A corpus is counted in shares of about so many words, by the first word of the source phrase.
# That bounds the memory, as a word is in many pairs.
SHARE_WORDS = 200_000


class PhraseCounts(NamedTuple):
    """A row for each distinct pair."""

    sources: Array  # nodes of a trie
    targets: Array
    orientations: Array  # how often it has each, over the number of alignments
    weighted: Array  # its count, with each line's weight
    lexical: Array  # the best scores of its words' links, both ways
    target_starts: Array  # of one use
    target_sizes: Array
    uses: Array  # how many there are
    places: Array  # in the source, of each use of each pair in turn


def count_phrases(
    text: Bitext, alignments: Sequence[Array], longest: int, weights: Array | None
) -> tuple[Array, PhraseCounts]:
    """Also returns the keys of the source's trie."""
    (keys, source_nodes), target_nodes = both(
        lambda: number_ngrams(text.source, longest), lambda: number_ngrams(text.target, longest)[1]
    )
    extractors = [Extractor(text.source, text.target, links) for links in alignments]
    lexical_sums = map_on_cores(lambda links: _lexical_sums(text, links), alignments)
    shares = len(alignments) * len(text.source.values) // SHARE_WORDS + 1
    share_of = (text.source.values % shares).astype(np.int16)
    word_weights = None if weights is None else weights.astype(np.float32).repeat(text.source.sizes)

    def count(share: int) -> PhraseCounts:
        found = [extractor.spans(longest, True, share_of == share) for extractor in extractors]
        lexical = np.concatenate(list(map(_lexical_scores, lexical_sums, found)))
        spans = Spans(*map(np.concatenate, zip(*found, strict=True)))
        pairs = pair_keys(
            source_nodes[spans.source_sizes - 1, spans.source_starts],
            target_nodes[spans.target_sizes - 1, spans.target_starts],
        )
        order = pairs.argsort()
        pairs, places = pairs[order], spans.source_starts[order]
        firsts = np.flatnonzero(np.r_[True, pairs[1:] != pairs[:-1]][: len(pairs)])

        def total(values: Array) -> Array:
            return np.add.reduceat(values, firsts, dtype=np.float32) / len(alignments)

        orientations = total(spans.orientations[order, None] == np.arange(APART + 1))
        return PhraseCounts(
            *split_keys(pairs[firsts]),
            orientations,
            orientations.sum(1) if word_weights is None else total(word_weights[places]),
            np.maximum.reduceat(lexical[order], firsts),
            spans.target_starts[order[firsts]],
            spans.target_sizes[order[firsts]].astype(np.int8),
            np.diff(firsts, append=len(pairs)).astype(np.int32),
            places,
        )

    columns = list(zip(*map_on_cores(count, range(shares), "counting phrases"), strict=True))
    source_nodes = target_nodes = None
    extractors.clear()
    lexical_sums.clear()
    # One at a time, so that only one is ever held twice.
    return keys, PhraseCounts(*(np.concatenate(columns.pop(0)) for _ in PhraseCounts._fields))


def _lexical_scores(sums: list[Array], spans: Spans) -> Array:
    sides = (sums[1], *spans[2:4]), (sums[0], *spans[0:2])
    return np.stack([own[at + size] - own[at] for own, at, size in sides], 1, dtype=np.float32)


def _lexical_sums(text: Bitext, links: Array) -> list[Array]:
    """For each side, the sum of the scores before each word.

    A phrase pair holds all the links of its words, so each word's score is fixed.
    """
    sides = text.source.values, text.target.values
    words = [side[links[:, at]] for at, side in enumerate(sides)]
    _, pairs = number_distinct(pair_keys(*words))
    counts, sums = np.bincount(pairs)[pairs], []
    for way, side in enumerate(sides):
        probabilities = counts / np.bincount(sides[1 - way])[words[1 - way]].clip(counts)
        partners = np.bincount(links[:, way], minlength=len(side))
        shares = np.bincount(links[:, way], probabilities, len(side)) / partners.clip(1)
        lone = side[partners == 0]
        shares[partners == 0] = np.bincount(lone)[lone] / max(len(lone), 1)
        sums.append(np.r_[0, np.log(shares).cumsum()])
    return sums

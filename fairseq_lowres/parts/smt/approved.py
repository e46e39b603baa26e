"""Letting approved translations and glossary terms change a sentence's options."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from fairseq_lowres.adaptation.cache_model import END, CacheModel
from fairseq_lowres.adaptation.phrase_index import MAX_PHRASE_TOKENS, Phrases
from fairseq_lowres.arrays.numbering import Vocabulary, number_distinct
from fairseq_lowres.arrays.ragged import Array, Ragged, concatenated_ranges, row_numbers
from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.jit import compiled
from fairseq_lowres.parts.interface import Request
from fairseq_lowres.parts.smt.decoder import COLUMN, Options, in_place

# The most that approved translations can weigh against the table. They get half of that when a
# phrase has been seen so often, plus this share of its count in the corpus.
SHARE, HALFWAY, CORPUS_WEIGHT = 0.9, 0.5, 0.1
# Logarithms for a new phrase pair: its inverse probability, and each word's lexical weight.
INVERSE, LEXICAL = -2.0, -1.5
# Each score of a term's own option. It is low enough for the corpus's other forms to compete.
TERM_LOG_PROB = -2.0
_RARITY = COLUMN["rarity"]  # the four log-probabilities stand before it


def add_approved(
    text: Ragged, table: Options, found: Sequence[Phrases], vocabulary: Vocabulary
) -> tuple[Options, Array]:
    """Each score of a phrase pair becomes a mean of the table's and the memory's.

    Also returns, for each word of the text, the logarithm of the say that the corpus has left.
    """
    rows = np.concatenate([own.rows for own in found])
    sentences = row_numbers(np.array([len(own.rows) for own in found]))
    starts, sizes, places, lengths, counts, seen = rows.T.astype(np.int64)
    starts += text.starts[sentences]
    memory = max(found, key=lambda own: len(own.words))
    distinct, kinds = number_distinct(memory.words[concatenated_ranges(places, lengths)])
    words = vocabulary.encode([map(memory.vocabulary.words.__getitem__, distinct.tolist())])
    approved = in_place(starts, sizes, Ragged.from_sizes(words.values[kinds], lengths))
    _, old, same = np.intersect1d(_digests(*table[:3]), _digests(*approved[:3]), True, True)
    before = np.zeros((len(rows), _RARITY))
    before[same] = np.exp(table.features[old, :_RARITY])
    approved.features[same] = table.features[old]

    # By the start and the size of a stretch.
    in_corpus, left = np.zeros((2, len(text.values), MAX_PHRASE_TOKENS + 1))
    counted = -np.log(table.features[:, _RARITY].clip(1e-30))
    np.add.at(in_corpus, (table.starts, table.sizes), counted)
    share = SHARE * seen / (seen + HALFWAY + CORPUS_WEIGHT * in_corpus[starts, sizes])
    left[starts, sizes] = np.log1p(-share)

    usual = np.column_stack([0 * sizes, 0 * sizes + INVERSE, LEXICAL * lengths, LEXICAL * sizes])
    after = np.exp(usual) * (counts / seen)[:, None]
    after[:, 1:] = np.maximum(after[:, 1:], before[:, 1:])
    approved.features[:, :_RARITY] = np.log(before + share[:, None] * (after - before))
    approved.features[:, _RARITY] = 0
    # The table's other translations of the same stretches give way.
    table.features[:, COLUMN["phrase"]] += left[table.starts, table.sizes]
    table.features[old] = approved.features[same]
    new = approved.select(np.flatnonzero(before[:, 0] == 0))
    return Options.join([table, new]), left[:, 1]


@compiled
def _digests(starts: Array, sizes: Array, targets: Ragged) -> Array:
    digests = starts.astype(np.int64) * 64 + sizes
    for row in range(len(digests)):
        for word in targets.values[targets.starts[row] : targets.starts[row + 1]]:
            digests[row] = (digests[row] ^ digests[row] >> 29) * 6364136223846793005 + word
    return digests


def cache_for(found: Sequence[Phrases], targets: Ragged, vocabulary: Vocabulary) -> CacheModel:
    """The memory's language model, made to read the words of these options."""
    cache, known = found[0].language_model, found[0].vocabulary
    used = np.flatnonzero(np.bincount(np.r_[END, targets.values]))
    numbers = np.full(len(vocabulary.words), -1, np.int32)
    numbers[used] = list(
        map(known.get, map(vocabulary.words.__getitem__, used.tolist()), repeat(-1))
    )
    numbers[numbers >= len(cache.word_counts)] = -1  # learned since the request was made
    return cache._replace(numbers=numbers)


def obey_terms(
    text: Ragged,
    options: Options,
    requests: Sequence[Request],
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
) -> Options:
    """An option that touches a term must cover all of it, and hold one of its translations."""
    kept, added = np.ones(len(options.starts), bool), []
    order = options.starts.argsort(kind="stable")
    bounds = np.searchsorted(options.starts[order], text.starts)
    for at, request in enumerate(requests):
        line, own = text_of(request.sentence), order[bounds[at] : bounds[at + 1]]
        starts, ends = options.starts[own], options.starts[own] + options.sizes[own]
        for term in request.terms:
            start, end, rest = (
                len(tokenizer.source(piece))
                for piece in (line[: term.start], line[: term.end], line[term.end :])
            )
            if end + rest != len(text.row(at)) or start == end:
                continue  # it is part of a token, so it is left to the last check
            start, end = start + text.starts[at], end + text.starts[at]
            forms = [[vocabulary[word] for word in tokenizer.phrase(one)] for one in term.forms]
            touching = (starts < end) & (ends > start)
            kept[own[touching & ((starts > start) | (ends < end))]] = False
            for option in own[touching].tolist():
                words = options.targets.row(option).tolist()
                kept[option] &= any(
                    words[first : first + len(form)] == form
                    for form in forms
                    for first in range(len(words))
                )
            added.append((start, end - start, forms[0]))
    if not added:
        return options
    places, sizes, targets = zip(*added, strict=True)
    given = in_place(np.array(places), np.array(sizes), Ragged.of(targets))
    given.features[:, :_RARITY] = TERM_LOG_PROB
    return Options.join([options.select(np.flatnonzero(kept)), given])

"""Letting another system's translation steer the search, and lend it words."""

import numpy as np

from fairseq_lowres.alignment.lexicon import similarity, spelling_bits
from fairseq_lowres.arrays.numbering import Vocabulary, number_distinct, pair_keys
from fairseq_lowres.arrays.ragged import (
    Array,
    Ragged,
    concatenated_ranges,
    equal_ranges,
    row_argmax,
)
from fairseq_lowres.jit import compiled
from fairseq_lowres.parts.smt.decoder import COLUMN, Options

MIN_SIMILARITY = 0.5


def follow_drafts(
    text: Ragged, options: Options, drafts: Ragged, vocabulary: Vocabulary
) -> Options:
    """Counts each option's words, and pairs of words, that its sentence's draft has too."""
    options = Options.join([options, _lent_words(text, options, drafts, vocabulary)])
    owners = options.targets.row_numbers
    offered = pair_keys(text.row_numbers[options.starts][owners], options.targets.values)
    distinct, drafted = number_distinct(pair_keys(drafts.row_numbers, drafts.values))
    shared, places = np.isin(offered, distinct), np.searchsorted(distinct, offered)
    in_a_row = shared[1:] & shared[:-1] & (owners[1:] == owners[:-1])
    in_a_row &= np.isin(pair_keys(places[:-1], places[1:]), pair_keys(drafted[:-1], drafted[1:]))
    for name, counted in (("drafted", owners[shared]), ("drafted_pairs", owners[1:][in_a_row])):
        options.features[:, COLUMN[name]] = np.bincount(counted, minlength=len(options.starts))
    return options


def _lent_words(text: Ragged, options: Options, drafts: Ragged, vocabulary: Vocabulary) -> Options:
    """A drafted word that no option offers goes where the likest spelling is offered."""
    singles = np.flatnonzero((options.sizes == 1) & (options.targets.sizes == 1))
    singles = singles[options.starts[singles].argsort(kind="stable")]
    sentences = text.row_numbers[options.starts[singles]]
    words = options.targets.values[options.targets.starts[singles]]
    missing = ~np.isin(pair_keys(drafts.row_numbers, drafts.values), pair_keys(sentences, words))
    wanting, lent = drafts.row_numbers[missing], drafts.values[missing]
    firsts, counts = equal_ranges(sentences, wanting)
    rivals = concatenated_ranges(firsts, counts)
    distinct, kinds = number_distinct(np.r_[lent.repeat(counts), words[rivals]])
    bits = spelling_bits(list(map(vocabulary.words.__getitem__, distinct.tolist())))
    alike = similarity(bits, *kinds.reshape(2, -1))
    best = row_argmax(alike + 0.02 * options.features[singles[rivals], COLUMN["phrase"]], counts)
    kept = alike[best] >= MIN_SIMILARITY
    found = options.select(singles[rivals[best[kept]]])
    found.features[:, COLUMN["lent"]] = 1
    found.features[:, COLUMN["lent_likeness"]] = 5 * (alike[best[kept]] - 1)
    return found._replace(targets=Ragged(lent[kept], found.targets.starts))


def draft_joints(text: Ragged, options: Options, drafts: Ragged, words: int) -> Array:
    """For each option, a bit for each place in the draft where it could start, and could end.

    One phrase follows another as in the draft if its starts share a bit with the other's ends.
    """
    return _joints(text.row_numbers[options.starts], options.targets, drafts, words)


@compiled
def _joints(sentences: Array, phrases: Ragged, drafts: Ragged, words: int) -> Array:
    joints, places = np.zeros((len(sentences), 2), np.int64), np.zeros(words, np.int64)
    draft, current = drafts.values[:0], -1
    for option, sentence in enumerate(sentences):
        if sentence != current:
            for word in draft:
                places[word] = 0
            draft = drafts.values[drafts.starts[sentence] : drafts.starts[sentence + 1]]
            current = sentence
            for at, word in enumerate(draft):
                places[word] |= 1 << at % 62
        first, end = phrases.starts[option], phrases.starts[option + 1]
        if first < end:
            last = places[phrases.values[end - 1]]
            joints[option, 0], joints[option, 1] = (
                places[phrases.values[first]],
                last << 1 | last >> 61,
            )
    return joints

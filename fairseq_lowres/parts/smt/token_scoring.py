"""The statistics of BLEU and chrF for n-best lists, counted on the decoder's own tokens.

Tuning judges millions of words. Turning those back into text, with its last check, would take
longer than the search does, and would hardly change which candidate is the better one.
"""

import numpy as np
from sacrebleu import CHRF

from fairseq_lowres.arrays.hashing import build_slots, find
from fairseq_lowres.arrays.numbering import Vocabulary, number_distinct
from fairseq_lowres.arrays.ragged import Array, Ragged, even_stretches
from fairseq_lowres.arrays.trie import number_ngrams
from fairseq_lowres.cores import map_on_cores, usable_cores
from fairseq_lowres.corpus.records import Pair
from fairseq_lowres.encoding.orthography import SPACE
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.encoding.word_tokens import GLUE
from fairseq_lowres.evaluation.segments import WORD_ORDER
from fairseq_lowres.evaluation.texts import Handling
from fairseq_lowres.jit import compiled
from fairseq_lowres.parts.tuning_set import TuningSet
from fairseq_lowres.text.normalization import PLACEHOLDER
from fairseq_lowres.text.subwords import WORD_START

# `fold` would drop a placeholder, so it is counted as this letter.
_BARE = str.maketrans({GLUE: "", WORD_START: "", SPACE: "", PLACEHOLDER: "ʘ"})


class TokenScorer:
    def __init__(
        self, tuning: TuningSet, tokenizer: Tokenizer, vocabulary: Vocabulary, offered: Array
    ) -> None:
        """`offered` has every token that a candidate may be made of."""
        codec, handling = tuning.codec, Handling(tuning.codec.target_lang)
        pairs = map(Pair, (source.original for source in tuning.sources), tuning.references)
        targets = (codec.protector.protect_pair(pair).target for pair in pairs)
        self._references = vocabulary.encode(map(tokenizer.target, targets))
        used = number_distinct(np.r_[offered, self._references.values])[0].tolist()
        written = [""] * len(vocabulary.words)
        for token in used:
            text = codec.restorer.transliterate(vocabulary.words[token].translate(_BARE))
            written[token] = codec.protector.conventions.target.from_model(text)
        # What each metric sees of each token.
        self._words, self._letters = (
            Vocabulary().encode(split(text) if text else () for text in written)
            for split in (handling.tokens, handling.fold)
        )

    def statistics(self, candidates: Ragged, sizes: Array) -> Array:
        """As `TuningSet.statistics` gives them. `sizes` is each sentence's number of candidates."""
        bleu, chrf = (
            self._overlap(candidates, sizes, *metric)
            for metric in ((self._words, WORD_ORDER), (self._letters, CHRF.CHAR_ORDER))
        )
        # sacrebleu leaves out an order that the reference is too short for.
        chrf[:, :, 0] *= chrf[:, :, 1] > 0
        return np.hstack(
            [bleu[:, 0, :2], bleu[:, :, 2], bleu[:, :, 0], chrf.reshape(len(chrf), -1)]
        )

    def _overlap(self, candidates: Ragged, sizes: Array, units: Ragged, order: int) -> Array:
        """(candidates, order, 3): the n-grams of the candidate, of its reference and of both."""
        firsts = np.r_[0, sizes.cumsum()]
        counts = np.zeros((firsts[-1], order, 3), np.int32)
        map_on_cores(
            lambda rows: _count(candidates, firsts, self._references, units, *rows, counts),
            even_stretches(sizes * self._references.sizes, usable_cores()),
        )
        return counts


@compiled
def _spelled(text: Ragged, row: int, units: Ragged) -> Array:
    tokens, size = text.values[text.starts[row] : text.starts[row + 1]], 0
    for token in tokens:
        size += units.starts[token + 1] - units.starts[token]
    spelled, size = np.empty(size, np.int32), 0
    for token in tokens:
        for at in range(units.starts[token], units.starts[token + 1]):
            spelled[size] = units.values[at]
            size += 1
    return spelled


@compiled
def _count(
    candidates: Ragged,
    firsts: Array,
    references: Ragged,
    units: Ragged,
    start: int,
    stop: int,
    counts: Array,
) -> None:
    order = counts.shape[1]
    for row in range(start, stop):
        wanted = _spelled(references, row, units)
        keys, nodes = number_ngrams(Ragged(wanted, np.array([0, len(wanted)])), order)
        slots, allowed = build_slots(keys, 4 * len(keys)), np.zeros(len(keys), np.int32)
        for node in nodes.ravel():
            allowed[max(node, 0)] += 1
        for candidate in range(firsts[row], firsts[row + 1]):
            made, left = _spelled(candidates, candidate, units), allowed.copy()
            for at in range(len(made)):
                node = np.int64(0)
                for extra in range(min(order, len(made) - at)):
                    node = find(slots, keys, node, made[at + extra])
                    if node < 0:
                        break
                    counts[candidate, extra, 2] += left[node] > 0
                    left[node] -= 1
            for extra in range(order):
                counts[candidate, extra, 0] = max(len(made) - extra, 0)
                counts[candidate, extra, 1] = max(len(wanted) - extra, 0)

"""Leaving out the options that would lose or invent something protected, or break a sentence."""

import zlib
from collections.abc import Callable

import numpy as np
import regex

from fairseq_lowres.arrays.numbering import Vocabulary, number_distinct
from fairseq_lowres.arrays.ragged import Array, Ragged, span_sums
from fairseq_lowres.encoding.restoration import Restorer
from fairseq_lowres.parts.smt.decoder import Options
from fairseq_lowres.text.normalization import PLACEHOLDER

_PUNCTUATION = regex.compile(r"\p{P}")
_FULL_STOP = regex.compile(r"\p{Sentence_Terminal}$")


def _digest(things: list[str]) -> int:
    """Digit by digit, as subwords cut numbers apart."""
    return sum(zlib.crc32(char.encode()) for char in "".join(things)) if things else 0


def _by_word(tokens: Array, vocabulary: Vocabulary, value: Callable[[str], int]) -> Array:
    distinct, kinds = number_distinct(tokens)
    words = map(vocabulary.words.__getitem__, distinct.tolist())
    return np.fromiter(map(value, words), np.int64)[kinds]


def conserving(text: Ragged, options: Options, vocabulary: Vocabulary, restorer: Restorer) -> Array:
    """The rows of the options whose two sides have the same numbers, placeholders and brackets."""

    def digests(tokens: Array, find: Callable[[str], list[str]]) -> Array:
        return _by_word(tokens, vocabulary, lambda word: _digest(find(word)))

    targets, ends = options.targets, options.starts + options.sizes
    offered = digests(targets.values, restorer.conserved)
    offered = span_sums(offered, targets.starts[:-1], targets.starts[1:])
    plain = span_sums(digests(text.values, restorer.conserved), options.starts, ends)
    spelt = plain + span_sums(digests(text.values, restorer.spelt_numbers), options.starts, ends)
    # A phrase does not say which of its placeholders is which.
    hidden = span_sums(text.values == vocabulary[PLACEHOLDER], options.starts, ends)
    same = ((offered == plain) | (offered == spelt)) & (hidden < 2)
    return np.flatnonzero(same & ~_breaks_sentence(text, options, vocabulary))


def _breaks_sentence(text: Ragged, options: Options, vocabulary: Vocabulary) -> Array:
    """A phrase keeps the full stop that followed it, where a source in the corpus had none."""
    targets, ends = options.targets, options.starts + options.sizes
    marks = _by_word(text.values, vocabulary, lambda word: bool(_PUNCTUATION.search(word)))
    inner = ends < text.starts[text.row_numbers[options.starts] + 1]
    breaks = inner & (targets.sizes > 0) & (span_sums(marks, options.starts, ends) == 0)
    lasts = targets.values[targets.starts[1:][breaks] - 1]
    breaks[breaks] = _by_word(lasts, vocabulary, lambda word: bool(_FULL_STOP.search(word)))
    return breaks

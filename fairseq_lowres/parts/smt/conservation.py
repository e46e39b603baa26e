"""Leaving out the options that would lose or invent something protected, or break a sentence."""

import unicodedata
import zlib
from collections.abc import Callable

import numpy as np
import regex

from fairseq_lowres.arrays.numbering import Vocabulary
from fairseq_lowres.arrays.ragged import Array, Ragged, span_sums
from fairseq_lowres.caches import word_cache
from fairseq_lowres.encoding.restoration import Restorer
from fairseq_lowres.encoding.word_tokens import GLUE
from fairseq_lowres.parts.smt.decoder import Options
from fairseq_lowres.text.normalization import PLACEHOLDER

_FULL_STOP = regex.compile(r"\p{Sentence_Terminal}$")


def _digest(things: list[str]) -> int:
    """Digit by digit, as subwords cut numbers apart."""
    return sum(zlib.crc32(char.encode()) for char in "".join(things)) if things else 0


def _ends_in_punctuation(word: str) -> bool:
    return unicodedata.category(word.strip(GLUE)[-1:] or " ")[0] == "P"


@word_cache
def _ends_sentence(word: str) -> bool:
    return _ends_in_punctuation(word) and bool(_FULL_STOP.search(word))


def conserving(text: Ragged, options: Options, vocabulary: Vocabulary, restorer: Restorer) -> Array:
    """The rows of the options whose two sides have the same numbers, placeholders and brackets."""

    def digests(tokens: Array, find: Callable[[str], list[str]]) -> Array:
        return vocabulary.measure(tokens, lambda word: _digest(find(word)))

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
    marks = vocabulary.measure(text.values, _ends_in_punctuation)
    inner = ends < text.starts[text.row_numbers[options.starts] + 1]
    breaks = inner & (targets.sizes > 0) & (span_sums(marks, options.starts, ends) == 0)
    lasts = targets.values[targets.starts[1:][breaks] - 1]
    breaks[breaks] = vocabulary.measure(lasts, _ends_sentence)
    return breaks

"""The features by which the search prefers the words and phrases of a sentence's styles."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.jit import compiled
from fairseq_lowres.parts.smt.decoder import COLUMN, Options

# How many uses of a phrase it takes for a style's own choices to outweigh the corpus's.
CHOICE_SMOOTHING = 1.0
PROVENANCE_SMOOTHING = 0.1


class StyleTables(NamedTuple):
    target: Array  # the `style_ratios` of the target words
    # For each entry of the phrase table, a row of the styles that have it, and how often.
    starts: Array
    styles: Array
    counts: Array
    shares: Array  # of each style in the corpus

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **self._asdict())

    @classmethod
    def load(cls, path: Path) -> "StyleTables":
        with np.load(path) as arrays:
            return cls(*(arrays[name] for name in cls._fields))

    def score_words(self, options: Options, sentences: Array, styles: Array) -> None:
        """`sentences` has that of each option, and `styles` a row for each sentence."""
        scores = _word_scores(self.target, options.targets, sentences, styles)
        options.features[:, COLUMN["style"]] = scores

    def score_entries(
        self, options: Options, entries: Array, sentences: Array, styles: Array
    ) -> None:
        """Likewise, for options that are these entries of the table."""
        if len(self.counts):
            scores = _entry_scores(self, entries, options.starts, options.sizes, sentences, styles)
            options.features[:, [COLUMN["style_choice"], COLUMN["provenance"]]] = scores


@compiled
def _word_scores(ratios: Array, phrases: Ragged, sentences: Array, styles: Array) -> Array:
    """The log of how much likelier each phrase's words are in its sentence's mix of styles."""
    scores = np.zeros(len(sentences))
    for phrase, sentence in enumerate(sentences):
        for word in phrases.values[phrases.starts[phrase] : phrases.starts[phrase + 1]]:
            ratio = 0.0
            for style in range(ratios.shape[1]):
                ratio += styles[sentence, style] * ratios[min(word, len(ratios) - 1), style]
            scores[phrase] += np.log(ratio)
    return scores


@compiled
def _entry_scores(
    tables: StyleTables, entries: Array, starts: Array, sizes: Array, sentences: Array, mix: Array
) -> Array:
    """Logs of how much likelier the mix is to choose each translation, and to have it at all."""
    scores, uses = np.zeros((len(entries), 2), np.float32), np.zeros(mix.shape[1])
    first = 0
    while first < len(entries):
        end = first + 1  # of the options for one stretch
        while end < len(entries) and starts[end] == starts[first] and sizes[end] == sizes[first]:
            end += 1
        uses[:], own = 0, mix[sentences[first]]
        for at in range(tables.starts[entries[first]], tables.starts[entries[end - 1] + 1]):
            uses[tables.styles[at]] += tables.counts[at]
        total = unseen = 0.0
        for style in range(len(own)):
            total += uses[style]
            unseen += own[style] * CHOICE_SMOOTHING / (uses[style] + CHOICE_SMOOTHING)
        for option in range(first, end):
            count = chosen = 0.0
            wanted = usual = PROVENANCE_SMOOTHING
            for at in range(tables.starts[entries[option]], tables.starts[entries[option] + 1]):
                style, count = tables.styles[at], count + tables.counts[at]
                chosen += own[style] * tables.counts[at] / (uses[style] + CHOICE_SMOOTHING)
                wanted, usual = wanted + own[style], usual + tables.shares[style]
            if count:
                scores[option, 0] = np.log(chosen * total / count + unseen)
                scores[option, 1] = np.log(wanted / usual)
        first = end
    return scores

"""A corpus with its word alignments, which the rules and the phrase table are both drawn from."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from fairseq_lowres.alignment.lexicon import stem
from fairseq_lowres.alignment.morphology import Table, learn_inflection
from fairseq_lowres.alignment.word_alignment import Bitext, align, middle, usual_partners
from fairseq_lowres.arrays.numbering import SPECIAL_WORDS
from fairseq_lowres.caches import trim_word_caches
from fairseq_lowres.cores import map_on_cores, release_freed_memory
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.progress import tracked
from fairseq_lowres.text.scripts import main_script, transliteration

# Words are aligned by their first letters. No one stretch suits all words, so a small corpus
# is aligned by several.
OTHER_CUTS = (partial(stem, letters=3), partial(stem, letters=9), middle)
MAX_WORDS_FOR_SEVERAL = 400_000
_SAMPLED_LINES = 10_000


class AlignedCorpus:
    def __init__(
        self, sources: Sequence[str], targets: Sequence[str], tokenizer: Tokenizer
    ) -> None:
        self.tokenizer = tokenizer
        self.text = Bitext.of(
            map(tokenizer.source, tracked(sources, "tokenising the sources")),
            map(tokenizer.target, tracked(targets, "tokenising the targets")),
            SPECIAL_WORDS,
        )
        self.vocabulary = self.text.vocabulary
        self.scripts = [
            main_script(side[:: len(side) // _SAMPLED_LINES + 1]) for side in (sources, targets)
        ]
        self.transliteration = transliteration(*self.scripts)
        # Whether a copied word can be read in the target language.
        self.readable = bool(self.transliteration) or len(set(self.scripts)) == 1

    @cached_property
    def alignments(self) -> list[np.ndarray]:
        several = OTHER_CUTS if len(self.text.source.values) <= MAX_WORDS_FOR_SEVERAL else ()
        return [self.links, *map_on_cores(partial(align, self.text, self.transliteration), several)]

    @cached_property
    def links(self) -> np.ndarray:
        trim_word_caches()
        release_freed_memory()
        return align(self.text, self.transliteration)

    @cached_property
    def word_pairs(self) -> list[tuple[str, str]]:
        return [] if self.tokenizer.subwords else usual_partners(self.text, self.links)

    @cached_property
    def inflection(self) -> tuple[Table, Table]:
        return learn_inflection(self.word_pairs, self.transliteration)

    def counts(self, side: int) -> dict[str, int]:
        """Of the words of the source, which is side 0, or of the target."""
        counts = np.bincount(self.text[:2][side].values).tolist()
        return {word: count for word, count in zip(self.text.words, counts, strict=False) if count}

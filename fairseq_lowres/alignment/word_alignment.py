"""Word alignment of a corpus: both directions, merged by grow-diag-final-and."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from fairseq_lowres.alignment.lexicon import Prior, learn_lexicon, spelling_bits, stem
from fairseq_lowres.arrays.numbering import Vocabulary, pair_keys, split_keys
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.jit import compiled

STEM_LETTERS = 5
HMM_ROUNDS = 4
# The HMM's time grows with the cube of the length.
MAX_ALIGNED_WORDS = 200
_NOT_IN_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]")
_SPELLED = regex.compile(r"[\p{L}\p{M}\u200c\u200d'’]{1,40}")


class Bitext(NamedTuple):
    """Both sides number their words alike."""

    source: Ragged
    target: Ragged
    vocabulary: Vocabulary

    @classmethod
    def of(
        cls,
        sources: Iterable[Iterable[str]],
        targets: Iterable[Iterable[str]],
        reserved: Sequence[str] = (),
    ) -> "Bitext":
        """The `reserved` words take the first numbers."""
        vocabulary = Vocabulary(reserved)
        return cls(vocabulary.encode(sources), vocabulary.encode(targets), vocabulary)

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    def select(self, rows: Array) -> "Bitext":
        return Bitext(self.source.select(rows), self.target.select(rows), self.vocabulary)


def _start(word: str) -> str:
    return stem(word, STEM_LETTERS)


def middle(word: str) -> str:
    """Stands for all forms of a word that takes prefixes."""
    bare = stem(word, len(word))
    return bare[(len(bare) - 3) // 2 :][:4] if len(bare) > 4 else bare


def align(
    text: Bitext,
    transliteration: dict[str, str],
    cut: Callable[[str], str] = _start,
) -> Array:
    """(links, 2): places in `text.source.values` and `text.target.values`, in order.

    Words count as the same if `cut` leaves the same of them.
    """
    table = str.maketrans(transliteration)
    bare = (_NOT_IN_A_WORD.sub("", word.translate(table)) or word for word in text.words)
    stems = Vocabulary()
    classes = stems.encode([map(cut, bare)]).values
    return align_classes(text, classes, spelling_bits(stems.words))


def align_classes(text: Bitext, classes: Array, bits: Array, prior: Prior | None = None) -> Array:
    """Likewise. The words of one class, such as those with one stem, count as the same."""
    rows = np.flatnonzero(np.maximum(text.source.sizes, text.target.sizes) <= MAX_ALIGNED_WORDS)
    source, target = (Ragged(classes[side.values], side.starts).select(rows) for side in text[:2])
    lexicon = learn_lexicon(source, target, bits, HMM_ROUNDS, prior)
    firsts = text.source.starts[rows], text.target.starts[rows]
    return symmetrize(
        Ragged(lexicon.source_choice, source.starts),
        Ragged(lexicon.target_choice, target.starts),
        *firsts,
    )


@compiled
def symmetrize(source: Ragged, target: Ragged, firsts: Array, seconds: Array) -> Array:
    """Each word has its partner's position, or -1. A sentence's links count from its `firsts`."""
    links = np.empty((len(source.values) + len(target.values), 2), np.int32)
    found = 0
    for row in range(len(firsts)):
        linked = grow_diag_final_and(
            source.values[source.starts[row] : source.starts[row + 1]],
            target.values[target.starts[row] : target.starts[row + 1]],
        )
        for i in range(linked.shape[0]):
            for j in range(linked.shape[1]):
                if linked[i, j]:
                    links[found, 0], links[found, 1] = firsts[row] + i, seconds[row] + j
                    found += 1
    return links[:found].copy()


@compiled
def grow_diag_final_and(there: Array, back: Array) -> Array:
    """(source words, target words), true where linked."""
    there, back = there.astype(np.int64), back.astype(np.int64)
    height, width = len(there), len(back)
    linked = np.zeros((height, width), np.bool_)
    source_taken, target_taken = np.zeros(height, np.bool_), np.zeros(width, np.bool_)
    for i in range(height):
        if there[i] >= 0 and back[there[i]] == i:
            linked[i, there[i]] = source_taken[i] = target_taken[there[i]] = True
    proposed = [(i, there[i]) for i in range(height) if there[i] >= 0]
    proposed += [(back[j], j) for j in range(width) if back[j] >= 0]
    growing = True
    while growing:
        growing = False
        for i, j in proposed:
            free = not (source_taken[i] and target_taken[j])
            if free and linked[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2].any():
                linked[i, j] = source_taken[i] = target_taken[j] = growing = True
    for i, j in proposed:
        if not source_taken[i] and not target_taken[j]:
            linked[i, j] = source_taken[i] = target_taken[j] = True
    return linked


def linked_words(text: Bitext, links: Array) -> Array:
    """For each link, the key of its source word and its target word."""
    return pair_keys(text.source.values[links[:, 0]], text.target.values[links[:, 1]])


def usual_partners(text: Bitext, links: Array) -> list[tuple[str, str]]:
    """Each source word with the target word that it is most often linked to, one to one."""
    alone = np.all([np.bincount(places)[places] == 1 for places in links.T], axis=0)
    keys, firsts, counts = np.unique(
        linked_words(text, links[alone]), return_index=True, return_counts=True
    )
    # The commonest comes last, and of equals the one that was seen first.
    ranked = split_keys(keys[np.lexsort((-firsts, counts))])
    partners = dict(zip(*(side.tolist() for side in ranked), strict=True))
    pairs = ((text.words[source], text.words[target]) for source, target in partners.items())
    return sorted(pair for pair in pairs if all(map(_SPELLED.fullmatch, pair)))

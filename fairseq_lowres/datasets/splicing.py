"""Synthetic pairs, each spliced from a few aligned fragments of real ones.

They show every word in new company, so a model learns words and not whole sentences.
"""

import numpy as np
from numpy.typing import NDArray

from fairseq_lowres.datasets.bpe_dropout import FlatSentences

# A row is a pair's number, then the start and size of its source span and of its target span.
FRAGMENTS_FILE = "train.fragments.npy"
MAX_FRAGMENTS = 3


def splice(
    sides: list[FlatSentences],
    fragments: NDArray[np.int32],
    ratio: float,
    generator: np.random.Generator,
) -> list[FlatSentences]:
    """The source and target with about `ratio` times as many target tokens again."""
    count = int(ratio * len(sides[1].ids) / fragments[:, 4].mean())
    chosen = fragments[generator.integers(len(fragments), size=count)]
    ends = np.cumsum(generator.integers(1, MAX_FRAGMENTS + 1, count))
    ends = ends[ends <= count]
    extended = []
    for side, starts, sizes in zip(sides, chosen.T[1::2], chosen.T[2::2], strict=True):
        token_ends = np.cumsum(sizes)[ends - 1]
        ids = side.stretches(chosen[:, 0], starts, sizes)[: token_ends.max(initial=0)]
        ids = np.insert(ids, token_ends, side.ids[-1])  # the end-of-sentence id
        new_sizes = np.diff(token_ends, prepend=0) + 1
        extended.append(FlatSentences(np.r_[side.ids, ids], np.r_[side.sizes, new_sizes]))
    return extended

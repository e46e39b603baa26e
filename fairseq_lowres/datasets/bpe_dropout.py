"""BPE-dropout on binarized ids: each epoch, some merges are undone.

Working on ids keeps a piece's tags on both of its halves, needs no text, and takes a few
array operations for the whole corpus.
"""

from collections.abc import Sequence

import numpy as np
import torch
from fairseq.data import Dictionary
from numpy.typing import NDArray

from fairseq_lowres.arrays.ragged import Array, concatenated_ranges, row_starts
from fairseq_lowres.text.subwords import last_merge

Ids = NDArray[np.int64]


class FlatSentences(torch.utils.data.Dataset[torch.Tensor]):
    """Sentences stored end to end."""

    def __init__(self, ids: Ids, sizes: Ids) -> None:
        self.ids = ids
        self.sizes = sizes
        self.starts = row_starts(sizes)

    @classmethod
    def of(cls, sentences: Sequence[torch.Tensor]) -> "FlatSentences":
        arrays = [sentences[index].numpy() for index in range(len(sentences))]
        return cls(np.concatenate(arrays), np.array([len(ids) for ids in arrays]))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> torch.Tensor:
        start = self.starts[index]
        return torch.from_numpy(self.ids[start : start + self.sizes[index]])

    def select(self, rows: Ids) -> "FlatSentences":
        sizes = self.sizes[rows]
        return FlatSentences(self.ids[concatenated_ranges(self.starts[rows], sizes)], sizes)

    def stretches(self, rows: Array, starts: Array, sizes: Array) -> Ids:
        """End to end. Each start counts from that of its sentence."""
        return self.ids[concatenated_ranges(self.starts[rows] + starts, sizes)]

    def truncated(self, limit: int) -> "FlatSentences":
        """At most `limit` tokens each, the last of which is still the end of the sentence."""
        place = np.arange(len(self.ids)) - np.repeat(self.starts, self.sizes)
        kept = place < limit - 1
        kept[self.starts + self.sizes - 1] = True
        return FlatSentences(self.ids[kept], np.minimum(self.sizes, limit))


class SubwordSampler:
    def __init__(self, dictionary: Dictionary, dropout: float) -> None:
        self._halves = np.zeros((len(dictionary.symbols), 2), dtype=np.int64)
        self._split_probability = np.zeros(len(dictionary.symbols))
        for index, piece in enumerate(dictionary.symbols):
            if (
                dropout
                and index >= dictionary.nspecial
                and (halves := last_merge(piece, dictionary.indices))
            ):
                self._halves[index] = [dictionary.indices[half] for half in halves]
                # A piece falls apart if any of the merges that built it is dropped.
                self._split_probability[index] = 1 - (1 - dropout) ** (len(piece) - 1)

    def sample(self, sentences: FlatSentences, generator: np.random.Generator) -> FlatSentences:
        ids, sizes = sentences.ids, sentences.sizes
        undecided = np.arange(len(ids))
        while True:
            pieces = ids[undecided] % len(self._halves)
            chosen = generator.random(len(pieces)) < self._split_probability[pieces]
            at, pieces = undecided[chosen], pieces[chosen]
            if not len(at):
                return FlatSentences(ids, sizes)
            halves = self._halves[pieces] + (ids[at] - pieces)[:, None]
            owners = np.searchsorted(np.cumsum(sizes), at, side="right")
            sizes = sizes + np.bincount(owners, minlength=len(sizes))
            ids = np.insert(ids, at + 1, halves[:, 1])
            at = at + np.arange(len(at))
            ids[at] = halves[:, 0]
            undecided = np.stack([at, at + 1], axis=1).ravel()

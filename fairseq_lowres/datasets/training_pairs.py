"""The training set as each epoch sees it."""

import numpy as np
from fairseq.data import LanguagePairDataset
from numpy.typing import NDArray

from fairseq_lowres.datasets.bpe_dropout import FlatSentences, SubwordSampler
from fairseq_lowres.datasets.splicing import splice

# A line for each training pair: the chance that an epoch has it. Without the file, each has all.
WEIGHTS_FILE = "train.weights"


class _TightlyBatched(LanguagePairDataset):
    def ordered_indices(self) -> NDArray[np.int64]:
        """By the longer side, which fills a batch, and then back and forth by the shorter one.

        fairseq's order jumps from the longest targets to the shortest at each length of source.
        """
        shuffled = np.random.permutation(len(self))
        source, target = self.src_sizes[shuffled], self.tgt_sizes[shuffled]
        longer = np.maximum(source, target)
        return shuffled[
            np.lexsort((np.where(longer % 2, source - target, target - source), longer))
        ]


class TrainingPairs:
    def __init__(
        self,
        loaded: LanguagePairDataset,
        subword_dropout: float,
        truncate: int,
        splice_ratio: float,
        fragments: NDArray[np.int32] | None,
        weights: NDArray[np.float64] | None,
    ) -> None:
        self._weights = weights
        self._loaded = loaded
        self._truncate, self._splice_ratio, self._fragments = truncate, splice_ratio, fragments
        varies = subword_dropout or truncate or splice_ratio or weights is not None
        self._sides = [FlatSentences.of(side) for side in (loaded.src, loaded.tgt) if varies]
        self._samplers = [
            SubwordSampler(dictionary, subword_dropout)
            for dictionary in (loaded.src_dict, loaded.tgt_dict)
        ]

    def for_epoch(self, seed: int, epoch: int) -> LanguagePairDataset:
        """The same in every process and after a resume."""
        loaded, sides = self._loaded, self._sides
        if not sides:
            return loaded
        generator = np.random.default_rng([seed, epoch])
        pairs, fragments, ratio = len(sides[0]), self._fragments, self._splice_ratio
        if self._weights is not None:
            drawn = generator.random(pairs) < self._weights
            drawn[self._weights.argmax()] = True
            fragments = None if fragments is None else fragments[drawn[fragments[:, 0]]]
            ratio *= sides[1].sizes[drawn].sum() / len(sides[1].ids)
        if fragments is not None and len(fragments):
            sides = splice(sides, fragments, ratio, generator)
        if self._weights is not None:
            rows = np.r_[np.flatnonzero(drawn), pairs : len(sides[0])]
            sides = [side.select(rows) for side in sides]
        source, target = (
            sampler.sample(side, generator)
            for sampler, side in zip(self._samplers, sides, strict=True)
        )
        if self._truncate:
            source, target = source.truncated(self._truncate), target.truncated(self._truncate)
        return _TightlyBatched(
            *(source, source.sizes, loaded.src_dict),
            *(target, target.sizes, loaded.tgt_dict),
            left_pad_source=loaded.left_pad_source,
            left_pad_target=loaded.left_pad_target,
            pad_to_multiple=loaded.pad_to_multiple,
        )

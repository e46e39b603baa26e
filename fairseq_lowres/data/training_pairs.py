"""The training set as each epoch sees it."""

import numpy as np
from fairseq.data import LanguagePairDataset

from fairseq_lowres.data.sampling import SubwordSampler


class TrainingPairs:
    def __init__(self, loaded: LanguagePairDataset, subword_dropout: float, truncate: int) -> None:
        self._loaded = loaded
        self._truncate = truncate
        sides = (loaded.src, loaded.src_dict), (loaded.tgt, loaded.tgt_dict)
        varies = subword_dropout or truncate
        self._samplers = [SubwordSampler(*side, subword_dropout) for side in sides if varies]

    def for_epoch(self, seed: int, epoch: int) -> LanguagePairDataset:
        """The same in every process and after a resume."""
        loaded = self._loaded
        if not self._samplers:
            return loaded
        generator = np.random.default_rng([seed, epoch])
        source, target = (sampler.sample(generator) for sampler in self._samplers)
        if self._truncate:
            source, target = source.truncated(self._truncate), target.truncated(self._truncate)
        return LanguagePairDataset(
            *(source, source.sizes, loaded.src_dict),
            *(target, target.sizes, loaded.tgt_dict),
            left_pad_source=loaded.left_pad_source,
            left_pad_target=loaded.left_pad_target,
            pad_to_multiple=loaded.pad_to_multiple,
        )

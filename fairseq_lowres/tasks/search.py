"""Beam search whose length limit belongs to the sentence, not to its batch."""

from collections.abc import Sequence
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.search import BeamSearch
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.lengths import LENGTH_SLACK

# fairseq's default, so that its commands and ours agree when no option is given.
DEFAULT_BEAM = 5


class BoundedBeamSearch(BeamSearch):
    def __init__(self, dictionary: Dictionary, ratio: float, slack: int) -> None:
        super().__init__(dictionary)
        self._ratio, self._slack = ratio, slack
        self._bos = dictionary.bos()

    def step(self, step: int, lprobs: Tensor, *others: Tensor) -> Sequence[Tensor]:
        """`lprobs` is (sentences, beam, vocabulary)."""
        lprobs[:, :, self._bos] = -torch.inf
        if step >= self._slack:
            full = (self._ratio * self.src_lengths.double() + self._slack).long() <= step
            lprobs[full, :, : self.eos] = -torch.inf
            lprobs[full, :, self.eos + 1 :] = -torch.inf
        return super().step(step, lprobs, *others)


def adapt_generator(generator: Any, codec: Codec | None) -> Any:
    if not isinstance(generator, SequenceGenerator):
        return generator
    # fairseq's default of 200 tokens cuts long sentences and lets short ones run away.
    if codec and (generator.max_len_a, generator.max_len_b) == (0, 200):
        generator.max_len_a, generator.max_len_b = codec.lengths.target_ratio, LENGTH_SLACK
    # fairseq applies --max-len-a to the longest source in the batch.
    if type(generator.search) is BeamSearch:
        generator.search = BoundedBeamSearch(
            generator.tgt_dict, generator.max_len_a, generator.max_len_b
        )
        generator.should_set_src_lengths = True
    return generator

"""Beam search that finds what fairseq's does, with a length limit for each sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairseq_lowres.models.decoding.network import (
    EOS,
    PAD,
    Floats,
    Ids,
    Ints,
    Network,
    batches_for,
    left_padded,
)

# About twice as fast as fairseq's 5, and nearly as good. The task gives it to fairseq's commands.
DEFAULT_BEAM = 2


class Hypothesis(NamedTuple):
    score: float
    tokens: Ints  # with the end mark
    totals: Floats  # the log-probability up to each token


@dataclass(frozen=True)
class BeamSearch:
    beam: int
    length_ratio: float
    length_slack: int
    length_penalty: float = 1.0
    min_length: int = 1

    def limit(self, source_length: int) -> int:
        """The most tokens before the end mark."""
        return max(int(self.length_ratio * source_length + self.length_slack), 0)

    def __call__(self, network: Network, sources: Sequence[Ids]) -> list[list[Hypothesis]]:
        """Each source ends in the end mark, and gets up to `beam` hypotheses, best first."""
        sizes = [(len(ids), self.beam) for ids in sources]
        batches = batches_for(network, sizes)
        results = network.run(
            lambda batch: self._search(network, left_padded([sources[at] for at in batch])), batches
        )
        found: dict[int, list[Hypothesis]] = {}
        for batch, result in zip(batches, results, strict=True):
            found.update(zip(batch, result, strict=True))
        return [found[index] for index in range(len(sources))]

    def _search(self, network: Network, sources: Ints) -> list[list[Hypothesis]]:
        # Numba is slow to import, and a short input may never need it.
        from fairseq_lowres.models.decoding.hypotheses import Ended, Live, extend

        limits = np.array(list(map(self.limit, (sources != PAD).sum(1).tolist())))
        advance = network.start(sources, len(sources) * self.beam)
        live, ended = Live.begin(len(sources)), Ended.none(limits, self.beam)
        while len(live.owners):
            continuations = advance(live.parents, live.tokens[:, -1]).best(self.beam)
            live = extend(live, ended, *continuations, self.min_length, limits)
        found = [
            list(map(self._hypothesis, lengths[:count], tokens, totals))
            for count, lengths, tokens, totals in zip(*ended, strict=True)
        ]
        # Only a model whose training has diverged finds nothing.
        nothing = Hypothesis(-np.inf, np.array([EOS]), np.full(1, -np.inf, np.float32))
        return [sorted(some, key=lambda one: -one.score) or [nothing] for some in found]

    def _hypothesis(self, length: int, tokens: Ints, totals: Floats) -> Hypothesis:
        score = float(totals[length - 1]) / int(length) ** self.length_penalty
        # A view would keep its whole batch alive.
        return Hypothesis(score, tokens[:length].copy(), totals[:length].copy())

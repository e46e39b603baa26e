"""Beam search that finds what fairseq's does, with a length limit for each sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairseq_lowres.models.decoding.network import (
    BOS,
    EOS,
    PAD,
    Floats,
    Ids,
    Ints,
    Network,
    Prediction,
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
        live, ended = (
            Live.begin(len(sources)),
            Ended.none(len(sources), self.beam, limits.max() + 1),
        )
        while len(live.owners):
            step = live.tokens.shape[1] - 1
            prediction = advance(live.parents, live.tokens[:, -1])
            live = extend(
                live, ended, *self._continuations(prediction, step, limits[live.owners] <= step)
            )
        found = [
            [
                self._hypothesis(tokens[at, : lengths[at]], totals[at, : lengths[at]])
                for at in range(count)
            ]
            for count, lengths, tokens, totals in zip(*ended, strict=True)
        ]
        # Only a model whose training has diverged finds nothing.
        nothing = Hypothesis(-np.inf, np.array([EOS]), np.full(1, -np.inf, np.float32))
        return [sorted(some, key=lambda one: -one.score) or [nothing] for some in found]

    def _hypothesis(self, tokens: Ints, totals: Floats) -> Hypothesis:
        score = float(totals[-1]) / len(tokens) ** self.length_penalty
        return Hypothesis(score, tokens.copy(), totals.copy())  # a view would keep its batch alive

    def _continuations(
        self, prediction: Prediction, step: int, full: np.ndarray
    ) -> tuple[Floats, Ints]:
        """Each row's likeliest tokens, with minus infinity for those that it may not take."""
        log_probs, tokens = prediction.best(self.beam + len((BOS, PAD, EOS)))
        first_allowed = EOS + 1 if step < self.min_length else EOS
        log_probs[(tokens < first_allowed) | full[:, None]] = -np.inf
        if len(rows := np.flatnonzero(full)):
            tokens[rows, 0] = EOS
            log_probs[rows, 0] = prediction.of(rows, tokens[rows, 0])
        return log_probs, tokens

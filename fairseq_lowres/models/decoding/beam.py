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
    rank_in_group,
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
        return int(self.length_ratio * source_length + self.length_slack)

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
        count = len(sources)
        limits = np.array(list(map(self.limit, (sources != PAD).sum(1).tolist())))
        advance = network.start(sources, count * self.beam)
        found: list[list[Hypothesis]] = [[] for _ in sources]
        counts = np.zeros(count, int)
        # One row for each live hypothesis.
        owners = parents = np.arange(count)
        tokens, totals = np.full((count, 1), EOS), np.zeros((count, 1), np.float32)
        while len(owners):
            step = tokens.shape[1] - 1
            prediction = advance(parents, tokens[:, -1])
            sums, following = self._continuations(prediction, step, limits[owners] <= step)
            sums += totals[:, -1:]
            parents, columns = np.nonzero(sums > -np.inf)
            order = np.lexsort((-sums[parents, columns], owners[parents]))
            # Even if every row ends, twice the beam leaves a whole beam to go on with.
            order = order[rank_in_group(owners[parents]) < 2 * self.beam]
            parents, columns = parents[order], columns[order]
            owners = owners[parents]
            tokens = np.column_stack([tokens[parents], following[parents, columns]])
            totals = np.column_stack([totals[parents], sums[parents, columns]])

            ended = tokens[:, -1] == EOS
            for row in np.flatnonzero(ended & (rank_in_group(owners) < self.beam)).tolist():
                if counts[owner := owners[row]] < self.beam:
                    counts[owner] += 1
                    score = float(totals[row, -1]) / (step + 1) ** self.length_penalty
                    # A view would keep its whole batch alive.
                    own = tokens[row, 1:].copy(), totals[row, 1:].copy()
                    found[owner].append(Hypothesis(score, *own))
            live = np.flatnonzero(~ended & (counts[owners] < self.beam))
            live = live[rank_in_group(owners[live]) < self.beam]
            owners, parents = owners[live], parents[live]
            tokens, totals = tokens[live], totals[live]
        # Only a model whose training has diverged finds nothing.
        nothing = Hypothesis(-np.inf, np.array([EOS]), np.full(1, -np.inf, np.float32))
        return [sorted(some, key=lambda one: -one.score) or [nothing] for some in found]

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

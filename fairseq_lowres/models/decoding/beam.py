"""Beam search that spends nothing on hypotheses far behind the best.

With an infinite margin it finds what fairseq's does.
"""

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
    batch_by_length,
    left_padded,
    rank_in_group,
)

# fairseq's default, so that its commands and ours agree when no option is given.
DEFAULT_BEAM = 5
# In nats. Chosen on validation sets, where a wider one gains no chrF.
MARGIN = 2.0
BATCH_TOKENS = 3000


class Hypothesis(NamedTuple):
    score: float
    tokens: Ints  # with the end mark
    totals: Floats  # the log-probability up to each token


@dataclass(frozen=True)
class BeamSearch:
    beam: int
    length_ratio: float
    length_slack: int
    margin: float = MARGIN
    length_penalty: float = 1.0
    min_length: int = 1

    def __call__(self, network: Network, sources: Sequence[Ids]) -> list[list[Hypothesis]]:
        """Each source ends in the end mark, and gets up to `beam` hypotheses, best first."""
        batches = list(batch_by_length([(len(ids), 1) for ids in sources], BATCH_TOKENS))
        results = network.run(
            lambda batch: self._search(network, left_padded([sources[at] for at in batch])), batches
        )
        found: dict[int, list[Hypothesis]] = {}
        for batch, result in zip(batches, results, strict=True):
            found.update(zip(batch, result, strict=True))
        return [found[index] for index in range(len(sources))]

    def _search(self, network: Network, sources: Ints) -> list[list[Hypothesis]]:
        count = len(sources)
        limits = (self.length_ratio * (sources != PAD).sum(1) + self.length_slack).astype(int)
        advance = network.start(sources, count * self.beam, limits.max() + 1)
        found: list[list[Hypothesis]] = [[] for _ in sources]
        counts = np.zeros(count, int)
        best_scores = np.full(count, -np.inf, np.float32)
        # One row for each live hypothesis.
        owners = parents = np.arange(count)
        tokens, totals = np.full((count, 1), EOS), np.zeros((count, 1), np.float32)
        while len(owners):
            step = tokens.shape[1] - 1
            log_probs = advance(parents, tokens[:, -1])
            self._forbid(log_probs, step, limits[owners] <= step)
            scale = (step + 1) ** self.length_penalty
            # A finished hypothesis competes as if it went on with the same score.
            leaders = best_scores * scale
            np.fmax.at(leaders, owners, totals[:, -1] + log_probs.max(1))
            parents, following = self._contenders(
                log_probs, leaders[owners] - self.margin - totals[:, -1]
            )
            sums = totals[parents, -1] + log_probs[parents, following]
            order = np.lexsort((-sums, owners[parents]))
            parents, following, sums = parents[order], following[order], sums[order]
            owners = owners[parents]
            tokens = np.column_stack([tokens[parents], following])
            totals = np.column_stack([totals[parents], sums])

            ended = following == EOS
            for row in np.flatnonzero(ended & (rank_in_group(owners) < self.beam)).tolist():
                owner, score = owners[row], float(sums[row]) / scale
                if counts[owner] < self.beam:
                    found[owner].append(Hypothesis(score, *_own(tokens[row], totals[row])))
                    counts[owner] += 1
                    best_scores[owner] = max(best_scores[owner], score)
            live = np.flatnonzero(~ended & (counts[owners] < self.beam))
            live = live[rank_in_group(owners[live]) < self.beam]
            owners, parents, tokens, totals = (
                part[live] for part in (owners, parents, tokens, totals)
            )
        # Only a model whose training has diverged finds nothing.
        nothing = Hypothesis(-np.inf, np.array([EOS]), np.full(1, -np.inf, np.float32))
        return [sorted(some, key=lambda one: -one.score) or [nothing] for some in found]

    def _forbid(self, log_probs: Floats, step: int, full: np.ndarray) -> None:
        log_probs[:, [BOS, PAD]] = -np.inf
        log_probs[full, EOS + 1 :] = -np.inf
        if step < self.min_length:
            log_probs[~full, EOS] = -np.inf

    def _contenders(self, log_probs: Floats, floors: Floats) -> tuple[Ints, Ints]:
        """The rows and tokens above their row's floor."""
        above = log_probs > floors[:, None]
        # No row can supply more than a whole beam and an end mark.
        most = self.beam + 1
        if np.count_nonzero(above) > most * len(above):
            above &= log_probs >= np.partition(log_probs, -most)[:, -most, None]
        return np.divmod(np.flatnonzero(above), above.shape[1])


def _own(tokens: Ints, totals: Floats) -> tuple[Ints, Floats]:
    """Without the start, and copied, since a view would keep its whole batch alive."""
    return tokens[1:].copy(), totals[1:].copy()

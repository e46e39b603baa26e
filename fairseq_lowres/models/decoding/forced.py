"""The log-probability of given targets, with each source and each common prefix read once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fairseq_lowres.models.decoding.network import (
    EOS,
    PAD,
    Ids,
    Network,
    batches_for,
    left_padded,
)

# Targets of one source share much, so more of them fit in a batch.
SHARING = 3


def score_targets(network: Network, sources: Sequence[Ids], targets: Sequence[Ids]) -> list[float]:
    """One sum for each pair. Both sides end in the end mark."""
    pairs_of: dict[Ids, list[int]] = defaultdict(list)
    for pair, (source, _) in enumerate(zip(sources, targets, strict=True)):
        pairs_of[tuple(source)].append(pair)
    distinct, pairs = list(pairs_of), list(pairs_of.values())
    sizes = [
        (max(len(source), *(len(targets[pair]) for pair in own)), len(own) // SHARING + 1)
        for source, own in pairs_of.items()
    ]
    scores = np.zeros(len(targets))

    def score_batch(batch: list[int]) -> tuple[list[int], np.ndarray]:
        groups = [[targets[pair] for pair in pairs[at]] for at in batch]
        sums = _score(network, [distinct[at] for at in batch], groups)
        return [pair for at in batch for pair in pairs[at]], sums

    batches = batches_for(network, sizes)
    for scored, sums in network.run(score_batch, batches):
        scores[scored] = sums
    return scores.tolist()


def _score(network: Network, sources: list[Ids], groups: list[list[Ids]]) -> np.ndarray:
    """Walks the tree of prefixes, one depth at a time."""
    targets = [target for group in groups for target in group]
    lengths = np.array(list(map(len, targets)))
    wanted = np.full((len(targets), lengths.max()), PAD)
    wanted[np.arange(lengths.max()) < lengths[:, None]] = [at for ids in targets for at in ids]
    advance = network.start(left_padded(sources), len(targets))
    sums = np.zeros(len(targets))
    parents, tokens = np.arange(len(sources)), np.full(len(sources), EOS)
    live, rows = np.arange(len(targets)), parents.repeat(list(map(len, groups)))
    for step, column in enumerate(wanted.T):
        sums[live] += advance(parents, tokens).of(rows, column[live])
        going_on = lengths[live] > step + 1
        live, vocabulary = live[going_on], column.max() + 1
        prefixes, rows = np.unique(rows[going_on] * vocabulary + column[live], return_inverse=True)
        parents, tokens = np.divmod(prefixes, vocabulary)
    return sums

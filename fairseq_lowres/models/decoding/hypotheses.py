"""One step of beam search: which continuations go on, and which end."""

from typing import NamedTuple

import numpy as np

from fairseq_lowres.jit import compiled
from fairseq_lowres.models.decoding.network import EOS, Floats, Ints


class Live(NamedTuple):
    """One row for each hypothesis. A sentence's stand together."""

    owners: Ints
    parents: Ints  # rows of the step before
    tokens: Ints  # from the start mark on
    totals: Floats

    @classmethod
    def begin(cls, sentences: int) -> "Live":
        owners = np.arange(sentences)
        return cls(
            owners, owners, np.full((sentences, 1), EOS), np.zeros((sentences, 1), np.float32)
        )


class Ended(NamedTuple):
    counts: Ints  # (sentences)
    lengths: Ints  # (sentences, beam)
    tokens: Ints  # (sentences, beam, time)
    totals: Floats

    @classmethod
    def none(cls, limits: Ints, beam: int) -> "Ended":
        shape = len(limits), beam, limits.max() + 1
        counts, lengths = np.zeros_like(limits), np.empty(shape[:2], np.int64)
        return cls(counts, lengths, np.empty(shape, np.int64), np.empty(shape, np.float32))


@compiled
def extend(
    live: Live, ended: Ended, log_probs: Floats, following: Ints, shortest: int, limits: Ints
) -> Live:
    """From what `Prediction.best` gives. The two bounds count the tokens before the end mark."""
    beam, (rows, time) = ended.lengths.shape[1], live.tokens.shape
    for row in range(rows):
        if time > limits[live.owners[row]]:
            log_probs[row, 1:] = -np.inf
        elif time <= shortest:
            log_probs[row, 0] = -np.inf
    room = min(rows, len(ended.counts)) * beam
    owners, parents = np.empty(room, np.int64), np.empty(room, np.int64)
    tokens, totals = np.empty((room, time + 1), np.int64), np.empty((room, time + 1), np.float32)
    kept = first = 0
    while first < rows:
        owner, last, kept_before, rank = live.owners[first], first, kept, 0
        while last < rows and live.owners[last] == owner:
            last += 1
        while kept < kept_before + beam and ended.counts[owner] < beam:
            row, column, total = _take_likeliest(live.totals, log_probs, first, last)
            if row < 0:
                break
            if following[row, column] != EOS:
                owners[kept], parents[kept] = owner, row
                _write(tokens[kept], live.tokens[row], following[row, column])
                _write(totals[kept], live.totals[row], total)
                kept += 1
            elif rank < beam:
                place = ended.counts[owner]
                ended.counts[owner], ended.lengths[owner, place] = place + 1, time
                _write(ended.tokens[owner, place], live.tokens[row, 1:], following[row, column])
                _write(ended.totals[owner, place], live.totals[row, 1:], total)
            rank += 1
        kept, first = kept_before if ended.counts[owner] == beam else kept, last
    return Live(owners[:kept], parents[:kept], tokens[:kept], totals[:kept])


@compiled
def _take_likeliest(
    totals: Floats, log_probs: Floats, first: int, last: int
) -> tuple[int, int, np.float32]:
    """Its row, column and total, and it is struck out. The row is -1 if there is none."""
    best_row, best_column, best = -1, -1, np.float32(-np.inf)
    for row in range(first, last):
        for column in range(log_probs.shape[1]):
            total = totals[row, -1] + log_probs[row, column]
            if total > best:
                best_row, best_column, best = row, column, total
    if best_row >= 0:
        log_probs[best_row, best_column] = -np.inf
    return best_row, best_column, best


@compiled
def _write(row: np.ndarray, prefix: np.ndarray, last: float) -> None:
    for at in range(len(prefix)):
        row[at] = prefix[at]
    row[len(prefix)] = last

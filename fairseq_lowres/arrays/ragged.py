"""Ragged arrays: rows of unequal length, such as sentences, stored end to end."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Ragged(NamedTuple):
    """Row `n` is `values[starts[n] : starts[n + 1]]`."""

    values: Array
    starts: Array

    @classmethod
    def from_sizes(cls, values: Array, sizes: Array | Sequence[int]) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]))

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]]) -> "Ragged":
        sizes: list[int] = []

        def measured(row: Sequence[int]) -> Sequence[int]:
            sizes.append(len(row))
            return row

        values = np.fromiter(chain.from_iterable(map(measured, rows)), np.int32)
        return cls.from_sizes(values, sizes)

    @classmethod
    def join(cls, parts: Sequence["Ragged"]) -> "Ragged":
        values = np.concatenate([part.values for part in parts])
        return cls.from_sizes(values, np.concatenate([part.sizes for part in parts]))

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def row_numbers(self) -> Array:
        """The row of each value."""
        return row_numbers(self.sizes)

    def row(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def rows(self) -> list[list[Any]]:
        values, starts = self.values.tolist(), self.starts.tolist()
        return [values[start:end] for start, end in pairwise(starts)]

    def select(self, rows: Array) -> "Ragged":
        sizes = self.starts[1:][rows] - self.starts[:-1][rows]
        return Ragged.from_sizes(
            self.values[concatenated_ranges(self.starts[:-1][rows], sizes)], sizes
        )


def row_starts(sizes: Array) -> Array:
    """Where each row begins, if rows of these sizes stand end to end."""
    return np.cumsum(sizes) - sizes


def row_numbers(sizes: Array) -> Array:
    """For each value in rows of these sizes, the number of its row."""
    return np.arange(len(sizes)).repeat(sizes)


def concatenated_ranges(starts: Array, sizes: Array) -> Array:
    """`range(start, start + size)` for each start and size, end to end."""
    return np.repeat(starts - row_starts(sizes), sizes) + np.arange(sizes.sum())


def equal_ranges(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """The start and the size of the run in a sorted array that equals each wanted value."""
    starts = np.searchsorted(ordered, wanted)
    return starts, np.searchsorted(ordered, wanted, "right") - starts


def span_sums(values: Array, starts: Array, ends: Array) -> Array:
    """`values[start:end].sum()` for each start and end. Spans may be empty or overlap."""
    before = np.r_[0, values.cumsum()]
    return before[ends] - before[starts]


def row_argmax(values: Array, sizes: Array) -> Array:
    """The place in `values` of each row's first largest one. No row is empty."""
    return np.lexsort((-values, row_numbers(sizes)))[row_starts(sizes)]


def even_stretches(work: Array, count: int) -> list[tuple[int, int]]:
    """The first row and the end of up to `count` stretches, which have about equal work."""
    done = np.cumsum(work)
    cuts = np.searchsorted(done, np.arange(1, count) * work.sum() / count).tolist()
    return list(pairwise(sorted({0, *cuts, len(work)})))


def best_first(rows: Array, scores: Array) -> Array:
    """The order by row and then by falling score. One sort of packed keys beats `np.lexsort`."""
    bits = (-scores).astype(np.float32).view(np.int32)
    keys = rows.astype(np.int64) << 32
    keys += bits ^ (bits >> 31 & 0x7FFFFFFF)  # so that negative numbers sort as integers do
    return keys.argsort(kind="stable")

"""Sentences as arrays of word numbers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Ragged(NamedTuple):
    """Rows of unequal length, end to end. Row `n` is `values[starts[n] : starts[n + 1]]`."""

    values: Array
    starts: Array

    @classmethod
    def from_sizes(cls, values: Array, sizes: Array | Sequence[int]) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64))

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
    def owners(self) -> Array:
        """The row of each value."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def row(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def rows(self) -> list[list[Any]]:
        values, starts = self.values.tolist(), self.starts.tolist()
        return [values[start:end] for start, end in pairwise(starts)]

    def select(self, rows: Array) -> "Ragged":
        return Ragged.from_sizes(
            self.values[spread(self.starts[rows], self.sizes[rows])], self.sizes[rows]
        )


def spread(starts: Array, sizes: Array) -> Array:
    """The concatenation of `range(start, start + size)` for each start and size."""
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def number_words(sentences: Iterable[Iterable[str]]) -> tuple[Ragged, list[str]]:
    """Also returns the words, by number."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    numbered = Ragged.of(list(map(numbers.__getitem__, sentence)) for sentence in sentences)
    return numbered, list(numbers)

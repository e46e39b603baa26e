"""What searching and scoring ask of a model, and how they share out their work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Ids = Sequence[int]
Item = TypeVar("Item")
Result = TypeVar("Result")

# The same in every fairseq dictionary.
BOS, PAD, EOS, UNK = range(4)


class Prediction(Protocol):
    """The log-probabilities of each row's next token, left where they were computed."""

    def of(self, rows: Ints, tokens: Ints) -> Floats: ...

    def best(self, count: int) -> tuple[Floats, Ints]:
        """For each row, the end mark's and then its `count` likeliest pieces', and their tokens."""
        ...


# Takes (parents, tokens): each new row continues a row of the call before, or at first a source.
# A source's rows stand together, in the order of the sources.
Advance = Callable[[Ints, Ints], Prediction]


class Network(Protocol):
    def batch_tokens(self, total: int) -> int:
        """The best size of a batch, as rows times their length, for so much work in all."""
        ...

    def start(self, sources: Ints, rows: int) -> Advance:
        """`sources` is padded on the left. No step will have more than `rows` rows."""
        ...

    def run(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        """`map`, on as many threads as suits the network."""
        ...


def left_padded(sources: Sequence[Ids]) -> Ints:
    longest = max(map(len, sources))
    return np.array([[PAD] * (longest - len(ids)) + list(ids) for ids in sources])


def batch_by_length(sizes: Sequence[tuple[int, int]], tokens: int) -> Iterator[list[int]]:
    """Indices of items of (length, rows), longest first, with at most `tokens` once padded."""
    batch: list[int] = []
    rows = 0
    for index in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        if batch and (rows + sizes[index][1]) * sizes[batch[0]][0] > tokens:
            yield batch
            batch, rows = [], 0
        batch.append(index)
        rows += sizes[index][1]
    if batch:
        yield batch


def batches_for(network: Network, sizes: Sequence[tuple[int, int]]) -> list[list[int]]:
    total = sum(length * rows for length, rows in sizes)
    return list(batch_by_length(sizes, network.batch_tokens(total)))

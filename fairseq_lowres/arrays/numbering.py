"""Giving numbers to words, to distinct values and to pairs of numbers."""

from collections.abc import Callable, Iterable

import numpy as np

from fairseq_lowres.arrays.ragged import Array, Ragged

# A language model needs these to take the first three numbers of its vocabulary.
SPECIAL_WORDS = ("<unk>", "<s>", "</s>")


class Vocabulary(dict[str, int]):
    """`vocabulary[word]` is the word's number. A new word gets the next one."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = list(words)
        self._base: dict[str, int] = {}
        super().__init__(zip(self.words, range(len(self.words)), strict=True))

    def __missing__(self, word: str) -> int:
        number = self[word] = self._base.get(word, len(self.words))
        if number == len(self.words):
            self.words.append(word)
        return number

    def extension(self) -> "Vocabulary":
        """One that agrees with this one, and takes new words without changing it."""
        extended = Vocabulary()
        extended.words, extended._base = self.words.copy(), self
        return extended

    def encode(self, sentences: Iterable[Iterable[str]]) -> Ragged:
        return Ragged.of(list(map(self.__getitem__, sentence)) for sentence in sentences)

    def decode(self, sentences: Ragged) -> list[list[str]]:
        return [list(map(self.words.__getitem__, row)) for row in sentences.rows()]

    def measure(self, tokens: Array, value: Callable[[str], int]) -> Array:
        """The value of each token's word, which is worked out once for each word."""
        values = np.bincount(tokens)
        used = np.flatnonzero(values)
        values[used] = list(map(value, map(self.words.__getitem__, used.tolist())))
        return values[tokens]


def number_distinct(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each value's place among them."""
    return np.unique(values, return_inverse=True)


def pair_keys(first: Array, second: Array) -> Array:
    """One 64-bit key for each pair of 32-bit numbers. Keys sort as the pairs do."""
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    return keys


def split_keys(keys: Array) -> tuple[Array, Array]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def distinct_pairs(first: Array, second: Array) -> tuple[Array, Array]:
    """In order."""
    keys = np.sort(pair_keys(first, second))
    return split_keys(np.r_[keys[:1], keys[1:][keys[1:] != keys[:-1]]])

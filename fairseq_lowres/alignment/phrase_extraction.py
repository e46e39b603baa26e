"""The phrase pairs that agree with a word alignment."""

from typing import NamedTuple

import numpy as np

from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.jit import compiled

# How a phrase's source stands to that of the target words before it.
MONOTONE, SWAPPED, APART = range(3)


class Spans(NamedTuple):
    """One entry for each occurrence. Starts are places in each side's `values`."""

    source_starts: Array
    source_sizes: Array
    target_starts: Array
    target_sizes: Array
    orientations: Array


class Extractor:
    def __init__(self, source: Ragged, target: Ragged, links: Array) -> None:
        self._starts = source.starts, target.starts
        self._reaches = (
            _reach(links, len(source.values)),
            _reach(links[:, ::-1], len(target.values)),
        )

    def spans(self, longest: int, loose: bool, firsts: Array | None = None) -> Spans:
        """Unless `loose`, a phrase begins and ends in a linked word on both sides.

        `firsts` is true for the source words at which a phrase may begin.
        """
        firsts = np.ones(len(self._reaches[0]), bool) if firsts is None else firsts
        return Spans(*_extract(*self._starts, *self._reaches, longest, loose, firsts).T)


@compiled
def _reach(links: Array, words: int) -> Array:
    """Each word's first and last partner. The last is -1 if it has none."""
    reach = np.full((words, 2), -1, np.int32)
    reach[:, 0] = 2**31 - 1
    for at in range(len(links)):
        word, partner = links[at, 0], links[at, 1]
        reach[word, 0], reach[word, 1] = min(reach[word, 0], partner), max(reach[word, 1], partner)
    return reach


@compiled
def _stays_within(reach: Array, first: int, last: int, low: int, high: int) -> bool:
    """Whether all the partners of these words are from `low` to `high`."""
    while first <= last and reach[first, 0] >= low and reach[first, 1] <= high:
        first += 1
    return first > last


@compiled
def _extract(
    sources: Array,
    targets: Array,
    there: Array,
    back: Array,
    longest: int,
    loose: bool,
    firsts: Array,
) -> Array:
    spans, found = np.empty((1024, 5), np.int32), 0
    for row in range(len(sources) - 1):
        for start in range(sources[row], sources[row + 1]):
            if not firsts[start]:
                continue
            low, high = 2**31 - 1, -1
            for last in range(start, min(start + longest, sources[row + 1])):
                low, high = min(low, there[last, 0]), max(high, there[last, 1])
                tight = there[start, 1] >= 0 and there[last, 1] >= 0
                if high < 0 or high - low >= longest or not (tight or loose):
                    continue
                if not _stays_within(back, low, high, start, last):
                    continue
                before, after = low, high + 1
                while before > targets[row] and back[before - 1, 1] < 0:
                    before -= 1
                while after < targets[row + 1] and back[after, 1] < 0:
                    after += 1
                orientation = APART
                previous = back[before - 1, 1] if before > targets[row] else sources[row] - 1
                if previous < start and _stays_within(
                    there, previous + 1, start - 1, 2**31 - 1, -1
                ):
                    orientation = MONOTONE
                elif before > targets[row] and back[before - 1, 0] == last + 1:
                    orientation = SWAPPED
                for first in range(before if loose else low, low + 1):
                    for end in range(
                        high + 1, min(after if loose else high + 1, first + longest) + 1
                    ):
                        if found == len(spans):
                            spans = np.concatenate((spans, spans))
                        spans[found, 0], spans[found, 1] = start, last + 1 - start
                        spans[found, 2], spans[found, 3] = first, end - first
                        spans[found, 4] = orientation
                        found += 1
    return spans[:found].copy()

"""Beam search for one sentence, with a stack for each number of translated words.

A stack is filled best first, by score plus future cost, until `beam` extensions have been
tried. With a beam large enough, nothing is pruned.
"""

import heapq
from typing import NamedTuple

import numpy as np

from fairseq_lowres.adaptation.cache_model import CacheModel
from fairseq_lowres.alignment.phrase_extraction import APART, MONOTONE, SWAPPED
from fairseq_lowres.arrays.hashing import slot_of
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.jit import compiled
from fairseq_lowres.parts.smt.language_model import END, LanguageModel, advance, first_state

MAX_DISTORTION = 12  # what fits in a hypothesis's key
FIRST_JOINT = 1  # the start of a sentence leads to the first word of its draft


class ScoredOptions(NamedTuple):
    """The ways to translate each stretch of a sentence, by start and size, best first."""

    starts: Array
    sizes: Array
    targets: Ragged
    scores: Array  # weighted; (options, orientations)
    estimates: Array  # with the language model's score out of context
    joints: Array  # see `draft_joints`


class SearchSettings(NamedTuple):
    beam: int
    distortion_limit: int
    language_weight: float
    distortion_weight: float
    joint_weight: float


class Lattice(NamedTuple):
    """Hypothesis 0 is the empty one and the last the complete one. Each has a list of edges."""

    best: Array
    first_edges: Array
    edges: Array  # origin, option (-1 for the sentence's end), the list's next edge or -1
    gains: Array


@compiled
def orientation_of(start: int, end: int, last_start: int, last_end: int) -> int:
    if start == last_end:
        return MONOTONE
    return SWAPPED if end == last_start else APART


@compiled
def _index_spans(options: ScoredOptions, length: int) -> tuple[Array, Array]:
    """Each span's range of options, and the best estimate for each stretch of the sentence."""
    longest = 0
    for size in options.sizes:
        longest = max(longest, size)
    ranges = np.zeros((length, longest + 1, 2), np.int64)
    for option in range(len(options.starts) - 1, -1, -1):
        found = ranges[options.starts[option], options.sizes[option]]
        found[0], found[1] = option, max(found[1], option + 1)
    future = np.full((length + 1, length + 1), -np.inf)
    for end in range(length + 1):
        future[end, end] = 0
        for start in range(end - 1, -1, -1):
            for size in range(1, min(longest, end - start) + 1):
                if ranges[start, size, 1]:
                    split = options.estimates[ranges[start, size, 0]] + future[start + size, end]
                    future[start, end] = max(future[start, end], split)
    return ranges, future


@compiled
def _cover(gap: int, mask: int, start: int, size: int) -> tuple[int, int]:
    """Coverage is the first untranslated word, and a bit for each word from there on."""
    mask |= ((1 << size) - 1) << (start - gap)
    while mask & 1:
        gap, mask = gap + 1, mask >> 1
    return gap, mask


@compiled
def _future_score(future: Array, gap: int, mask: int) -> float:
    total, start, at = 0.0, gap, gap
    while mask:
        if mask & 1:
            total, start = total + future[start, at], at + 1
        at, mask = at + 1, mask >> 1
    return total + future[start, len(future) - 1]


@compiled
def search(
    options: ScoredOptions,
    length: int,
    model: LanguageModel,
    cache: CacheModel,
    settings: SearchSettings,
) -> Lattice:
    """Every word needs an option of its own, so that any hypothesis can be completed."""
    beam, limit, language_weight, distortion_weight, joint_weight = settings
    ranges, future = _index_spans(options, length)
    room = (length + 1) * beam + 2
    # gap, mask, the last phrase's start and end, the language model's state, its joint
    states = np.zeros((room, 6), np.int64)
    keys, best = np.zeros(room, np.int64), np.zeros(room)
    first_edges, edges, gains = np.full(room, -1), np.empty((room, 3), np.int64), np.empty(room)
    states[0, 2], states[0, 4], states[0, 5] = -1, first_state(model, cache), FIRST_JOINT
    stacks = np.ones(length + 2, np.int64)  # where each begins
    stacks[0] = 0
    hypotheses, edge = 1, 0
    slots = np.empty(1 << int(np.log2(beam) + 2), np.int32)

    for covered in range(1, length + 1):
        queue = [(0.0, 0, 0) for _ in range(0)]
        for size in range(1, min(ranges.shape[1] - 1, covered) + 1):
            for origin in range(stacks[covered - size], stacks[covered - size + 1]):
                gap, mask, last_end = states[origin, 0], states[origin, 1], states[origin, 3]
                # A jump must leave the first gap within reach.
                for start in range(gap, min(max(gap, gap + limit - size), length - size) + 1):
                    free = not mask >> (start - gap) & ((1 << size) - 1)
                    if free and ranges[start, size, 1] and abs(start - last_end) <= limit:
                        new_gap, new_mask = _cover(gap, mask, start, size)
                        jumps = abs(start - last_end) + abs(start + size - new_gap)
                        option = ranges[start, size, 0]
                        priority = (
                            best[origin] + options.estimates[option] - distortion_weight * jumps
                        )
                        priority += _future_score(future, new_gap, new_mask)
                        queue.append((-priority, origin, option))
        heapq.heapify(queue)
        slots[:] = -1
        for _ in range(beam):
            if not queue:
                break
            cost, origin, option = heapq.heappop(queue)
            start, size = options.starts[option], options.sizes[option]
            if option + 1 < ranges[start, size, 1]:
                step = options.estimates[option] - options.estimates[option + 1]
                heapq.heappush(queue, (cost + step, origin, option + 1))
            gap, mask = _cover(states[origin, 0], states[origin, 1], start, size)
            words = options.targets.values[
                options.targets.starts[option] : options.targets.starts[option + 1]
            ]
            language_score, state = advance(model, cache, states[origin, 4], words)
            orientation = orientation_of(start, start + size, states[origin, 2], states[origin, 3])
            gain = options.scores[option, orientation] + language_weight * language_score
            gain -= distortion_weight * abs(start - states[origin, 3])
            gain += joint_weight * (states[origin, 5] & options.joints[option, 0] != 0)
            joint = options.joints[option, 1]
            # Where nothing can be swapped in before a phrase, its start no longer matters.
            last_start = start if start > gap else -1
            reach = start - gap if start > gap else 0
            key = state << 32 | mask << 16 | reach << 8 | (start + size - gap + 128)
            # The cache's state and the joint are hashed in.
            key ^= ((state >> 32) + joint * 1442695040888963407) * 6364136223846793005
            slot = slot_of(slots, keys, key)
            if slots[slot] < 0:
                slots[slot], keys[hypotheses], best[hypotheses] = hypotheses, key, -np.inf
                new = states[hypotheses]
                new[0], new[1], new[2], new[3], new[4] = gap, mask, last_start, start + size, state
                new[5], hypotheses = joint, hypotheses + 1
            merged = slots[slot]
            best[merged] = max(best[merged], best[origin] + gain)
            edges[edge, 0], edges[edge, 1], edges[edge, 2] = origin, option, first_edges[merged]
            gains[edge], first_edges[merged] = gain, edge
            edge += 1
        stacks[covered + 1] = hypotheses

    best[hypotheses], end = -np.inf, np.full(1, END, np.int32)
    for origin in range(stacks[length], hypotheses):
        gains[edge] = language_weight * advance(model, cache, states[origin, 4], end)[0]
        edges[edge, 0], edges[edge, 1], edges[edge, 2] = origin, -1, first_edges[hypotheses]
        best[hypotheses] = max(best[hypotheses], best[origin] + gains[edge])
        first_edges[hypotheses] = edge
        edge += 1
    return Lattice(best[: hypotheses + 1], first_edges, edges, gains)


@compiled
def _add_best_paths(
    lattice: Lattice, targets: Ragged, count: int, first: int, steps: list[int], starts: list[int]
) -> None:
    """The options of the best `count` distinct translations, by A* from the end.

    They count from `first`, and go into `steps`, where each path ends at one of `starts`.
    """
    # A path's end: its hypothesis, its first option, the rest of it, a hash of its words.
    ends = [(len(lattice.best) - 1, -1, -1, 0)]
    queue = [(-lattice.best[-1], 0, 0.0)]
    visited = {(-1, 0)}
    wanted = len(starts) + count
    while queue and len(starts) < wanted:
        _, index, score = heapq.heappop(queue)
        # Later ends go first among equals, or ties would be searched breadth first.
        hypothesis, _, _, digest = ends[-index]
        if (hypothesis, digest) in visited:
            continue
        visited.add((hypothesis, digest))
        if not hypothesis:
            at = -index
            while ends[at][1] >= 0:
                steps.append(first + ends[at][1])
                at = ends[at][2]
            starts.append(len(steps))
        edge = lattice.first_edges[hypothesis]
        while edge >= 0:
            origin, option, extended = lattice.edges[edge, 0], lattice.edges[edge, 1], digest
            if option >= 0:
                for at in range(targets.starts[option + 1] - 1, targets.starts[option] - 1, -1):
                    extended = extended * 6364136223846793005 + targets.values[at] + 1
            total = score + lattice.gains[edge]
            heapq.heappush(queue, (-round(lattice.best[origin] + total, 9), -len(ends), total))
            ends.append((origin, option, -index, extended))
            edge = lattice.edges[edge, 2]


@compiled
def search_all(
    options: ScoredOptions,
    bounds: Array,
    firsts: Array,
    model: LanguageModel,
    cache: CacheModel,
    settings: SearchSettings,
    count: int,
) -> tuple[Array, Ragged]:
    """How many paths each sentence has, and those. Its options and words start at these places."""
    counts, steps, starts = np.empty(len(bounds) - 1, np.int64), [0 for _ in range(0)], [0]
    for row in range(len(counts)):
        low, high = bounds[row], bounds[row + 1]
        own = ScoredOptions(
            options.starts[low:high] - firsts[row],
            options.sizes[low:high],
            Ragged(options.targets.values, options.targets.starts[low : high + 1]),
            options.scores[low:high],
            options.estimates[low:high],
            options.joints[low:high],
        )
        lattice = search(own, firsts[row + 1] - firsts[row], model, cache, settings)
        before = len(starts)
        _add_best_paths(lattice, own.targets, count, low, steps, starts)
        counts[row] = len(starts) - before
    return counts, Ragged(np.array(steps), np.array(starts))

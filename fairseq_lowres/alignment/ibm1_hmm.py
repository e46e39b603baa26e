"""The compiled loops of word alignment: IBM model 1 and the HMM, both ways at once.

The two directions are trained to agree: a link counts as the product of its two posteriors.
Rare words then stop collecting whatever is left over, which is what ails a small corpus.
"""

from typing import NamedTuple

import numpy as np

from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.jit import compiled

MAX_JUMP = 10
UNALIGNED = 0.15
# Smaller probabilities would sink to where a processor's float32 arithmetic is very slow.
_FLOOR = np.float32(1e-12)


class Cells(NamedTuple):
    """Each source word of the corpus, with each target word of its sentence."""

    partners: Ragged  # for each source word, the distinct target words that it meets
    # A row for each word of the corpus: where among its partners each target word is.
    places: Ragged


def number_cells(source: Ragged, target: Ragged, words: int) -> Cells:
    widths = target.sizes.repeat(source.sizes)
    # They are most of the memory that aligning takes.
    narrow = np.count_nonzero(np.bincount(target.values)) <= 2**16
    places = Ragged.from_sizes(np.empty(widths.sum(), np.uint16 if narrow else np.int32), widths)
    del widths
    uses = Ragged.from_sizes(source.values.argsort(), np.bincount(source.values, minlength=words))
    firsts = target.starts[:-1].astype(np.int32).repeat(source.sizes)
    return Cells(_fill_places(uses, firsts, target.values, places), places)


@compiled
def _fill_places(uses: Ragged, firsts: Array, targets: Array, places: Ragged) -> Ragged:
    """Source word by source word, so that a small array can take the place of a hash table."""
    words = len(uses.starts) - 1
    partners, starts = np.empty(words, np.int32), np.zeros(words + 1, np.int64)
    place_of, found = np.full(words, -1), 0
    for word in range(words):
        if found + words > len(partners):
            partners = np.concatenate((partners, partners))
        first = found
        for use in uses.values[uses.starts[word] : uses.starts[word + 1]]:
            for j in range(places.starts[use + 1] - places.starts[use]):
                other = targets[firsts[use] + j]
                if place_of[other] < first:
                    place_of[other], partners[found] = found, other
                    found += 1
                places.values[places.starts[use] + j] = place_of[other] - first
        starts[word + 1] = found
    return Ragged(partners[:found].copy(), starts)


@compiled
def _model1_posteriors(emission: Array, unaligned: Array) -> None:
    """Model 1. Turns emissions (words, positions) into posteriors, in place."""
    words, positions = emission.shape
    for j in range(words):
        total = unaligned[j] * np.float32(positions)
        for i in range(positions):
            total += emission[j, i]
        for i in range(positions):
            emission[j, i] /= total


@compiled
def _jump(distance: int) -> int:
    return min(max(distance, -MAX_JUMP), MAX_JUMP) + MAX_JUMP


@compiled
def _moves(jumps: Array, positions: int) -> Array:
    """From each state to each position. State 0 is the start, and state k + 1 is position k."""
    weights, before = np.empty(2 * positions, np.float32), np.zeros(2 * positions + 1)
    for at in range(len(weights)):
        far = max(positions - MAX_JUMP, 1) if abs(at + 1 - positions) >= MAX_JUMP else 1
        weights[at] = jumps[_jump(at + 1 - positions)] / far
        before[at + 1] = before[at] + weights[at]
    moves = np.empty((positions + 1, positions), np.float32)
    for k in range(positions + 1):
        own = weights[positions - k :]
        scale = np.float32(1 / (before[2 * positions - k] - before[positions - k]))
        for i in range(positions):
            moves[k, i] = own[i] * scale
    return moves


@compiled
def _hmm_posteriors(emission: Array, unaligned: Array, jumps: Array, jump_counts: Array) -> None:
    """Likewise for the HMM. An unaligned word leaves the position where it was."""
    words, positions = emission.shape
    moves = _moves(jumps, positions)
    forward = np.zeros((words + 1, positions + 1), np.float32)
    reached, onward = np.empty_like(emission), np.empty_like(emission)
    scale = np.empty(words, np.float32)
    forward[0, 0] = 1
    for j in range(words):
        np.dot(forward[j], moves, reached[j])
        total = unaligned[j]
        for i in range(positions):
            total += reached[j, i] * emission[j, i]
        scale[j] = 1 / total
        stay = unaligned[j] * scale[j]
        forward[j + 1, 0] = forward[j, 0] * stay + _FLOOR
        for i in range(positions):
            arrived = reached[j, i] * emission[j, i] * scale[j]
            forward[j + 1, i + 1] = forward[j, i + 1] * stay + arrived + _FLOOR
    backward, moved = np.ones(positions + 1, np.float32), np.empty(positions + 1, np.float32)
    for j in range(words - 1, -1, -1):
        for i in range(positions):
            onward[j, i] = emission[j, i] * backward[i + 1] * scale[j]
            emission[j, i] = reached[j, i] * onward[j, i]
        np.dot(moves, onward[j], moved)
        stay = unaligned[j] * scale[j]
        for k in range(positions + 1):
            backward[k] = backward[k] * stay + moved[k]
    used, made = np.dot(forward[:words].T, onward), np.zeros(2 * positions, np.float32)
    for k in range(positions + 1):
        own = made[positions - k :]
        for i in range(positions):
            own[i] += used[k, i] * moves[k, i]
    for at in range(len(made)):
        jump_counts[_jump(at + 1 - positions)] += made[at]


@compiled
def _posteriors(
    emission: Array, words: Array, unigram: Array, hmm: bool, jumps: Array, jump_counts: Array
) -> None:
    unaligned = np.empty(len(emission), np.float32)
    for j in range(len(emission)):
        unaligned[j] = UNALIGNED / (1 - UNALIGNED) * unigram[words[j]]
    if hmm:
        _hmm_posteriors(emission, unaligned, jumps, jump_counts)
    else:
        _model1_posteriors(emission, unaligned)


@compiled
def expect(
    source: Ragged,
    target: Ragged,
    cells: Cells,
    rows: tuple[int, int],
    probabilities: Array,
    unigrams: Array,
    jumps: Array,
    hmm: bool,
    choices: tuple[Array, Array],
) -> tuple[Array, Array]:
    """Counts for each pair and each jump, in these rows. Fills in each word's likeliest partner.

    `probabilities` is (pairs, 2): target given source, and source given target.
    """
    counts, jump_counts = np.zeros(len(probabilities), np.float32), np.zeros_like(jumps)
    for row in range(rows[0], rows[1]):
        first, second = source.starts[row], target.starts[row]
        height, width = source.starts[row + 1] - first, target.starts[row + 1] - second
        if not height or not width:
            continue
        pairs = np.empty((height, width), np.int64)
        there, back = np.empty((width, height), np.float32), np.empty((height, width), np.float32)
        for i in range(height):
            base, cell = (
                cells.partners.starts[source.values[first + i]],
                cells.places.starts[first + i],
            )
            for j in range(width):
                pair = pairs[i, j] = base + cells.places.values[cell + j]
                there[j, i], back[i, j] = probabilities[pair, 0], probabilities[pair, 1]
        _posteriors(there, target.values[second:], unigrams[1], hmm, jumps[0], jump_counts[0])
        _posteriors(back, source.values[first:], unigrams[0], hmm, jumps[1], jump_counts[1])
        for i in range(height):
            for j in range(width):
                counts[pairs[i, j]] += there[j, i] * back[i, j]
        _choose(back, choices[0][first:])
        _choose(there, choices[1][second:])
    return counts, jump_counts


@compiled
def maximize(
    partners: Ragged, counts: Array, elsewhere: Array, background: Array, probabilities: Array
) -> None:
    """`elsewhere` is what each word counts as a source and as a target, besides these pairs."""
    totals = elsewhere.astype(np.float64)
    for word in range(len(partners.starts) - 1):
        for pair in range(partners.starts[word], partners.starts[word + 1]):
            totals[0, word] += counts[pair]
            totals[1, partners.values[pair]] += counts[pair]
    for word in range(len(partners.starts) - 1):
        for pair in range(partners.starts[word], partners.starts[word + 1]):
            other = partners.values[pair]
            probabilities[pair, 0] = (counts[pair] + background[1, other]) / totals[0, word]
            probabilities[pair, 1] = (counts[pair] + background[0, word]) / totals[1, other]


@compiled
def count_meetings(source: Ragged, cells: Cells) -> Array:
    counts = np.zeros(len(cells.partners.values), np.float32)
    for at, word in enumerate(source.values):
        for cell in range(cells.places.starts[at], cells.places.starts[at + 1]):
            counts[cells.partners.starts[word] + cells.places.values[cell]] += 1
    return counts


@compiled
def _choose(posteriors: Array, choices: Array) -> None:
    """-1 for a word that no position claims with confidence."""
    for word in range(len(posteriors)):
        best, choices[word] = 0.4, -1
        for position in range(posteriors.shape[1]):
            if posteriors[word, position] > best:
                best, choices[word] = posteriors[word, position], position

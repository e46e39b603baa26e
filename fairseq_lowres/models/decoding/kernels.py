"""A Transformer's sublayers as compiled loops, on (rows, columns) arrays of float32.

They release the interpreter's lock, so that each core can search a batch of its own.
An array may have more columns than its reader uses, as products come in whole panels.
"""

from typing import NamedTuple

import numpy as np

from fairseq_lowres.jit import vectorized
from fairseq_lowres.models.decoding.lanes import (
    CACHE_LINE,
    WIDE,
    add_product,
    aligned,
    load,
    spread,
    store,
    total,
)
from fairseq_lowres.models.decoding.network import Floats, Ints
from fairseq_lowres.models.decoding.weights import NORM_EPSILON

single = np.float32

_ROWS_IN_CACHE = 240


class Linear(NamedTuple):
    """Weights in the order they are read. BLAS would copy them into it for every product."""

    panels: Floats  # (panels, the inputs and then the bias, WIDE)

    @property
    def columns(self) -> int:
        return len(self.panels) * WIDE

    @classmethod
    def pack(cls, weight: Floats, bias: Floats, filling: float = 0) -> "Linear":
        """`filling` is the value of the columns that complete the last panel."""
        rows = np.pad(np.column_stack([weight, bias]), [(0, -len(weight) % WIDE), (0, 0)])
        rows[len(weight) :, -1] = filling
        panels = aligned(len(rows) // WIDE, rows.shape[1], WIDE)
        panels[:] = rows.reshape(len(panels), WIDE, -1).swapaxes(1, 2)
        return cls(panels)


class Norm(NamedTuple):
    gain: Floats
    bias: Floats


class Sublayer(NamedTuple):
    norm: Norm
    inward: Linear
    outward: Linear
    post_norm: bool
    heads: int


@vectorized
def apply_into(result: Floats, linear: Linear, states: Floats) -> None:
    """Six rows at a time, with their sums in registers. Past the last row, that is done again."""
    weights, (rows, columns) = linear.panels, result.shape
    panels, inputs = len(weights), weights.shape[1] - 1
    assert len(states) == rows and inputs <= states.shape[1] and columns == panels * WIDE
    for first in range(0, rows, _ROWS_IN_CACHE):
        last = min(first + _ROWS_IN_CACHE, rows) - 1
        for panel in range(panels):
            start = panel * (inputs + 1) * WIDE
            for row in range(first, last + 1, 6):
                r0, r1, r2 = row, min(row + 1, last), min(row + 2, last)
                r3, r4, r5 = min(row + 3, last), min(row + 4, last), min(row + 5, last)
                s0 = s1 = s2 = s3 = s4 = s5 = load(weights, start + inputs * WIDE, WIDE)
                for at in range(inputs):
                    own = load(weights, start + at * WIDE, WIDE)
                    s0 = add_product(s0, own, spread(states[r0, at], WIDE))
                    s1 = add_product(s1, own, spread(states[r1, at], WIDE))
                    s2 = add_product(s2, own, spread(states[r2, at], WIDE))
                    s3 = add_product(s3, own, spread(states[r3, at], WIDE))
                    s4 = add_product(s4, own, spread(states[r4, at], WIDE))
                    s5 = add_product(s5, own, spread(states[r5, at], WIDE))
                for done, sums in ((r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5)):
                    store(result, done * columns + panel * WIDE, sums)


@vectorized
def apply(linear: Linear, states: Floats) -> Floats:
    result = np.empty((len(states), len(linear.panels) * WIDE), np.float32)
    apply_into(result, linear, states)
    return result


@vectorized
def normalize(norm: Norm, states: Floats) -> Floats:
    (gain, bias), width = norm, len(norm.gain)
    assert len(bias) == width <= states.shape[1]
    result = np.empty((len(states), width), np.float32)
    for row in range(len(states)):
        mean = squares = single(0)
        for at in range(width):
            mean += states[row, at]
        mean /= single(width)
        for at in range(width):
            squares += (states[row, at] - mean) ** 2
        scale = single(1 / np.sqrt(squares / width + NORM_EPSILON))
        for at in range(width):
            result[row, at] = (states[row, at] - mean) * scale * gain[at] + bias[at]
    return result


@vectorized
def _enter(sublayer: Sublayer, states: Floats) -> Floats:
    return states if sublayer.post_norm else normalize(sublayer.norm, states)


@vectorized
def _leave(sublayer: Sublayer, states: Floats, branch: Floats) -> Floats:
    result = apply(sublayer.outward, branch)
    for row in range(len(result)):
        for at in range(min(result.shape[1], states.shape[1])):
            result[row, at] += states[row, at]
    return normalize(sublayer.norm, result) if sublayer.post_norm else result


@vectorized
def _exp(power: np.float32) -> np.float32:
    """For powers up to 0, to a few units in the last place. The C library's takes one at a time."""
    power = single(-80) if power < -80 else power
    twos = np.floor(power * single(1 / np.log(2)) + single(0.5))
    rest, series = power - twos * single(np.log(2)), single(1)
    for term in (6, 5, 4, 3, 2, 1):
        series = single(1) + series * (rest * single(1 / term))
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@vectorized
def _attend(
    sublayer: Sublayer, queries: Floats, memory: Floats, keys: int, seen: Ints, owners: Ints
) -> Floats:
    """A row reads the rows of `memory` that its owner's row of `seen` lists, up to any -1.

    Those have keys from column `keys` on, and then values. Each head fills whole cache lines.
    """
    heads, width, columns = sublayer.heads, sublayer.outward.panels.shape[1] - 1, memory.shape[1]
    size = width // heads
    assert size % CACHE_LINE == 0 and width <= queries.shape[1] and keys + 2 * width <= columns
    result = np.empty((len(queries), width), np.float32)
    weights, nothing = (
        np.empty(heads * seen.shape[1] + CACHE_LINE, np.float32),
        spread(0, CACHE_LINE),
    )
    for row in range(len(queries)):
        owner, length = owners[row], seen.shape[1]
        while length > 0 and seen[owner, length - 1] < 0:
            length -= 1
        for head in range(heads):
            query, top = row * queries.shape[1] + head * size, single(-np.inf)
            for time in range(length):
                key, sums = seen[owner, time] * columns + keys + head * size, nothing
                for at in range(0, size, CACHE_LINE):
                    own = load(queries, query + at, CACHE_LINE)
                    sums = add_product(sums, own, load(memory, key + at, CACHE_LINE))
                weights[head * length + time] = score = total(sums)
                top = max(top, score)
            for time in range(length):
                weights[head * length + time] -= top
        for at in range(heads * length):
            weights[at] = _exp(weights[at])
        for head in range(heads):
            whole = single(0)
            for time in range(length):
                whole += weights[head * length + time]
            scale = spread(single(1) / whole, CACHE_LINE)
            for at in range(head * size, (head + 1) * size, CACHE_LINE):
                sums = nothing
                for time in range(length):
                    value = load(
                        memory, seen[owner, time] * columns + keys + width + at, CACHE_LINE
                    )
                    sums = add_product(
                        sums, value, spread(weights[head * length + time], CACHE_LINE)
                    )
                store(result, row * width + at, add_product(nothing, sums, scale))
    return result


@vectorized
def self_attention(
    sublayer: Sublayer, states: Floats, memory: Floats, first: int, seen: Ints, owners: Ints
) -> Floats:
    """The rows' queries, keys and values go into `memory`, from its row `first` on."""
    own, keys = memory[first : first + len(states)], sublayer.outward.panels.shape[1] - 1
    apply_into(own, sublayer.inward, _enter(sublayer, states))
    return _leave(sublayer, states, _attend(sublayer, own, memory, keys, seen, owners))


@vectorized
def source_attention(
    sublayer: Sublayer, states: Floats, memory: Floats, seen: Ints, owners: Ints
) -> Floats:
    queries = apply(sublayer.inward, _enter(sublayer, states))
    return _leave(sublayer, states, _attend(sublayer, queries, memory, np.intp(0), seen, owners))


@vectorized
def feed_forward(sublayer: Sublayer, states: Floats) -> Floats:
    hidden = apply(sublayer.inward, _enter(sublayer, states))
    for row in range(len(hidden)):
        for at in range(hidden.shape[1]):
            hidden[row, at] = max(hidden[row, at], single(0))
    return _leave(sublayer, states, hidden)


@vectorized
def log_softmax(logits: Floats) -> None:
    for row in range(len(logits)):
        top, whole = logits[row, 0], single(0)
        for at in range(logits.shape[1]):
            top = max(top, logits[row, at])
        for at in range(logits.shape[1]):
            whole += _exp(logits[row, at] - top)
        top += np.log(whole)
        for at in range(logits.shape[1]):
            logits[row, at] -= top


@vectorized
def largest(logits: Floats, count: int) -> tuple[Floats, Ints]:
    """Each row's largest values, and their columns."""
    values = np.full((len(logits), count), -np.inf, np.float32)
    columns = np.zeros((len(logits), count), np.int64)
    for row in range(len(logits)):
        least = single(-np.inf)
        for column in range(logits.shape[1]):
            value = logits[row, column]
            if value > least:
                at = count - 1
                while at > 0 and values[row, at - 1] < value:
                    values[row, at], columns[row, at] = values[row, at - 1], columns[row, at - 1]
                    at -= 1
                values[row, at], columns[row, at] = value, column
                least = values[row, count - 1]
    return values, columns

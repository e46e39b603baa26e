"""A Transformer's layers as compiled loops, on (rows, columns) arrays of float32.

They release the interpreter's lock, so that each core can search a batch of its own.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as single

from fairseq_lowres.jit import vectorized
from fairseq_lowres.models.decoding.lanes import LINE, add_product, load, spread, store, total
from fairseq_lowres.models.decoding.network import Floats, Ints
from fairseq_lowres.models.decoding.products import Linear, apply, apply_into
from fairseq_lowres.models.decoding.softmax import softmax
from fairseq_lowres.models.decoding.weights import NORM_EPSILON


class Norm(NamedTuple):
    gain: Floats
    bias: Floats


class Sublayer(NamedTuple):
    norm: Norm
    inward: Linear
    outward: Linear
    post_norm: bool
    heads: int


class DecoderLayer(NamedTuple):
    attention: Sublayer
    source_attention: Sublayer
    feed_forward: Sublayer


class Memory(NamedTuple):
    """Keys and values. A query reads the rows that its owner's `seen` lists, up to any -1."""

    rows: Floats  # (layers, rows, columns)
    seen: Ints
    owners: Ints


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
def _attend(sublayer: Sublayer, queries: Floats, memory: Memory, layer: int, keys: int) -> Floats:
    """The keys start in column `keys`, and the values follow. Each head fills whole cache lines."""
    heads, width = sublayer.heads, sublayer.outward.panels.shape[1] - 1
    rows, columns, size = memory.rows[layer], memory.rows.shape[2], width // heads
    assert size % LINE == 0 and width <= queries.shape[1] and keys + 2 * width <= columns
    result = np.empty((len(queries), width), np.float32)
    room = np.empty(heads * memory.seen.shape[1], np.float32)
    for row in range(len(queries)):
        seen, length = memory.seen[memory.owners[row]], memory.seen.shape[1]
        while length > 0 and seen[length - 1] < 0:
            length -= 1
        query, weights = row * queries.shape[1], room[: heads * length].reshape(heads, length)
        for head in range(heads):
            for time in range(length):
                key, sums = seen[time] * columns + keys, spread(0, LINE)
                for at in range(head * size, (head + 1) * size, LINE):
                    own = load(queries, query + at, LINE)
                    sums = add_product(sums, own, load(rows, key + at, LINE))
                weights[head, time] = total(sums)
        softmax(weights)
        for head in range(heads):
            for at in range(head * size, (head + 1) * size, LINE):
                sums = spread(0, LINE)
                for time in range(length):
                    value = load(rows, seen[time] * columns + keys + width + at, LINE)
                    sums = add_product(sums, value, spread(weights[head, time], LINE))
                store(result, row * width + at, sums)
    return result


@vectorized
def self_attention(
    sublayer: Sublayer, states: Floats, memory: Memory, layer: int, first: int
) -> Floats:
    """The queries, keys and values go into `memory`, from its row `first` on."""
    own = memory.rows[layer, first : first + len(states)]
    keys = sublayer.outward.panels.shape[1] - 1
    apply_into(own, sublayer.inward, _enter(sublayer, states))
    return _leave(sublayer, states, _attend(sublayer, own, memory, layer, keys))


@vectorized
def feed_forward(sublayer: Sublayer, states: Floats) -> Floats:
    hidden = apply(sublayer.inward, _enter(sublayer, states))
    for row in range(len(hidden)):
        for at in range(hidden.shape[1]):
            hidden[row, at] = max(hidden[row, at], single(0))
    return _leave(sublayer, states, hidden)


@vectorized
def decode(
    layers: tuple[DecoderLayer, ...], states: Floats, past: Memory, first: int, source: Memory
) -> Floats:
    for at, layer in enumerate(layers):
        states = self_attention(layer.attention, states, past, at, first)
        sublayer = layer.source_attention
        queries = apply(sublayer.inward, _enter(sublayer, states))
        states = _leave(sublayer, states, _attend(sublayer, queries, source, at, np.intp(0)))
        states = feed_forward(layer.feed_forward, states)
    return states

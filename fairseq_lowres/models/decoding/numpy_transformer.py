"""Our Transformers' forward pass in NumPy, from the weights under their torch names.

It starts in a fraction of the time that importing torch takes, and gives each sentence only as
many rows as it has hypotheses.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock

import numpy as np
from threadpoolctl import ThreadpoolController

from fairseq_lowres.cores import usable_cores
from fairseq_lowres.models.decoding.network import (
    PAD,
    Advance,
    Floats,
    Ints,
    Item,
    Result,
    rank_in_group,
)

NORM_EPSILON = 1e-5
BATCH_STATES = 6_000_000  # tokens times layers times width, which bounds the memory
MIN_BATCH_TOKENS = 2500
PADDING = 1.2
# The number of BLAS threads belongs to the process, so one caller at a time may change it.
_BLAS_IN_USE = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def laid_out_for_speed(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """BLAS multiplies a few rows several times faster by a matrix that it need not transpose."""
    return {
        name: np.asarray(array, order="C" if "embedding" in name else "F")
        for name, array in arrays.items()
    }


class Stack:
    """The encoder's or the decoder's layers, on (rows, width) arrays."""

    def __init__(self, arrays: Mapping[str, np.ndarray], side: str) -> None:
        self.weights = {
            name.removeprefix(f"{side}."): array
            for name, array in arrays.items()
            if name.startswith(f"{side}.")
        }
        self.heads, self.layers = int(self.weights["heads"]), int(self.weights["layers"])
        self.post_norm = "norm.weight" not in self.weights

    def source_tables(self) -> list[Floats]:
        """The embeddings of the words, then of each factor."""
        factors = sum(name.startswith("embedding.factors.") for name in self.weights)
        names = "words", *(f"factors.{factor}" for factor in range(factors))
        return [self.weights[f"embedding.{name}.weight"] for name in names]

    def linear(self, name: str, states: Floats) -> Floats:
        result = states @ self.weights[f"{name}.weight"].T
        if (bias := self.weights.get(f"{name}.bias")) is not None:
            result += bias
        return result

    def norm(self, name: str, states: Floats) -> Floats:
        width = states.shape[1]
        result = states - (np.einsum("ij->i", states) / width)[:, None]
        result *= ((np.vecdot(result, result) / width + NORM_EPSILON) ** -0.5)[:, None]
        result *= self.weights[f"{name}.weight"]
        result += self.weights[f"{name}.bias"]
        return result

    def enter(self, sublayer: str, projection: str, states: Floats) -> Floats:
        states = states if self.post_norm else self.norm(f"{sublayer}.norm", states)
        return self.linear(f"{sublayer}.{projection}", states)

    def leave(self, sublayer: str, states: Floats, branch: Floats) -> Floats:
        result = self.linear(f"{sublayer}.output", branch.reshape(len(states), -1))
        result += states
        return self.norm(f"{sublayer}.norm", result) if self.post_norm else result

    def feed_forward(self, layer: int, states: Floats) -> Floats:
        hidden = self.enter(f"feed_forward.{layer}", "expand", states)
        np.maximum(hidden, np.zeros_like(hidden[0]), out=hidden)  # three times as fast as with 0
        return self.leave(f"feed_forward.{layer}", states, hidden)

    def finish(self, states: Floats) -> Floats:
        return states if self.post_norm else self.norm("norm", states)


def add_positions(embedded: Floats, positions: Ints) -> Floats:
    width = embedded.shape[-1]
    rates = 10_000 ** -np.linspace(0, 1, width // 2, dtype=np.float32)
    angles = positions[..., None].astype(np.float32) * rates
    return embedded * width**0.5 + np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)


def _attend(queries: Floats, keys: Floats, values: Floats, hidden: Floats | None = None) -> Floats:
    """All are (batch, time, heads, width / heads). `hidden` is added to the scores."""
    batch, time, heads, width = queries.shape
    # With the keys' time first, NumPy takes the softmax over long rows, which is much faster.
    scores = np.empty((keys.shape[1], batch, heads, time), np.float32)
    np.matmul(keys.swapaxes(1, 2), queries.transpose(0, 2, 3, 1), out=scores.transpose(1, 2, 0, 3))
    scores *= width**-0.5
    if hidden is not None:
        scores += hidden.T[:, :, None, None]
    scores -= scores.max(0)
    np.exp(scores, out=scores)
    scores /= scores.sum(0)
    context = np.empty(queries.shape, np.float32)
    np.matmul(scores.transpose(1, 2, 3, 0), values.swapaxes(1, 2), out=context.swapaxes(1, 2))
    return context


class NumpyTransformer:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._encoder, self._decoder = Stack(arrays, "encoder"), Stack(arrays, "decoder")

    def batch_tokens(self, total: int) -> int:
        """Large, as threads wait for each other between calls to NumPy; but one for each core."""
        width = self._decoder.weights["embedding.weight"].shape[1]
        largest, cores = BATCH_STATES // (self._decoder.layers * width), usable_cores()
        batches = cores * math.ceil(total / (cores * largest) or 1)
        return max(int(PADDING * total / batches), MIN_BATCH_TOKENS)

    def run(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        """These products are too small to share out, so each core takes a batch."""
        with ThreadPoolExecutor(usable_cores()) as pool, _BLAS_IN_USE, _blas().limit(limits=1):
            return list(pool.map(work, batches))

    def start(self, sources: Ints, rows: int) -> Advance:
        real = sources != PAD
        padding = np.where(real, np.float32(0), np.float32(-np.inf))
        encoder = self._encoder
        states = add_positions(self._embed(sources), real.cumsum(1) - 1).reshape(real.size, -1)
        for layer in range(encoder.layers):
            name = f"attention.{layer}"
            parts = encoder.enter(name, "query_key_value", states)
            queries, keys, values = np.moveaxis(
                parts.reshape(*real.shape, 3, encoder.heads, -1), 2, 0
            )
            states = encoder.leave(name, states, _attend(queries, keys, values, padding))
            states = encoder.feed_forward(layer, states)
        return _Decoding(self._decoder, encoder.finish(states), padding, rows).advance

    def _embed(self, ids: Ints) -> Floats:
        parts = []
        for table in self._encoder.source_tables():
            ids, own = np.divmod(ids, len(table))
            parts.append(table[own])
        if "embedding.projection.weight" in self._encoder.weights:
            return self._encoder.linear("embedding.projection", np.concatenate(parts, axis=-1))
        return sum(parts[1:], parts[0])


class _Prediction:
    def __init__(self, logits: Floats) -> None:
        logits -= logits.max(1, keepdims=True)
        self._logits, self._log_sums = logits, np.log(np.einsum("ij->i", np.exp(logits)))

    def of(self, rows: Ints, tokens: Ints) -> Floats:
        return self._logits[rows, tokens] - self._log_sums[rows]

    def best(self, count: int) -> tuple[Floats, Ints]:
        first = max(self._logits.shape[1] - count, 0)
        tokens = self._logits.argpartition(first)[:, first:]
        return self.of(np.arange(len(tokens))[:, None], tokens), tokens


class _Decoding:
    """Each row has a slot for its past, which one of its children inherits without a copy."""

    def __init__(self, decoder: Stack, source: Floats, padding: Floats, rows: int) -> None:
        self._decoder, self._padding = decoder, padding
        head = decoder.heads, decoder.weights["embedding.weight"].shape[1] // decoder.heads
        self._memories = [
            decoder.linear(f"source_attention.{layer}.key_value", source).reshape(
                *padding.shape, 2, *head
            )
            for layer in range(decoder.layers)
        ]
        self._past = np.empty((decoder.layers, 2, 2 * padding.shape[1], rows, *head), np.float32)
        self._slots = self._owners = np.arange(len(padding))
        self._step = 0

    def advance(self, parents: Ints, tokens: Ints) -> _Prediction:
        decoder, step, rows = self._decoder, self._step, len(parents)
        self._move(parents)
        places = self._group()
        if step == self._past.shape[2]:
            longer = np.empty((decoder.layers, 2, 2 * step, *self._past.shape[3:]), np.float32)
            longer[:, :, :step, :rows] = self._past[:, :, :, :rows]
            self._past = longer
        embedded = decoder.weights["embedding.weight"][tokens[self._slots.argsort()]]
        states = add_positions(embedded, np.array(step))
        for layer, memory in enumerate(self._memories):
            name = f"attention.{layer}"
            parts = decoder.enter(name, "query_key_value", states)
            parts = parts.reshape(rows, 3, decoder.heads, -1)
            self._past[layer, :, step, :rows] = parts[:, 1:].swapaxes(0, 1)
            keys, values = self._past[layer, :, : step + 1, :rows].swapaxes(1, 2)
            context = _attend(parts[:, :1], keys, values)
            states = decoder.leave(name, states, context)

            # A sentence's rows are read as its time steps, and share one copy of the source.
            name = f"source_attention.{layer}"
            queries = np.zeros((len(memory), places[1].max() + 1, *parts.shape[2:]), np.float32)
            queries[places] = decoder.enter(name, "query", states).reshape(rows, decoder.heads, -1)
            context = _attend(queries, memory[:, :, 0], memory[:, :, 1], self._padding)
            states = decoder.feed_forward(layer, decoder.leave(name, states, context[places]))
        self._step += 1
        return _Prediction(decoder.linear("output", decoder.finish(states[self._slots])))

    def _move(self, parents: Ints) -> None:
        """Fills the first slots, and no others, with the new rows."""
        rows, origins = len(parents), self._slots[parents]
        heirs = np.full(max(rows, len(self._slots)), -1)
        heirs[origins] = np.arange(rows)
        self._slots = origins.copy()
        movers = np.flatnonzero((origins >= rows) | (heirs[origins] != np.arange(rows)))
        self._slots[movers] = vacant = np.flatnonzero(heirs[:rows] < 0)
        past = self._past[:, :, : self._step]
        past[:, :, :, vacant] = past[:, :, :, origins[movers]]
        self._owners = self._owners[origins[self._slots.argsort()]]

    def _group(self) -> tuple[Ints, Ints]:
        """Each slot's sentence, and its place among that sentence's slots."""
        going, renumbered = np.unique(self._owners, return_inverse=True)
        if len(going) <= 0.7 * len(self._padding):  # dropping finished sentences costs a copy
            self._memories = [memory[going] for memory in self._memories]
            self._padding, self._owners = self._padding[going], renumbered
        order = self._owners.argsort()
        places = np.empty_like(order)
        places[order] = rank_in_group(self._owners[order])
        return self._owners, places

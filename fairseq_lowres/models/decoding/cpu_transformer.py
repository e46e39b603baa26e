"""Our Transformers as a `Network` on a CPU, without torch.

Nothing is computed for padding, and hypotheses share the keys and values of their common prefix.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from fairseq_lowres.cores import usable_cores
from fairseq_lowres.models.decoding import layers
from fairseq_lowres.models.decoding.lanes import LINE, aligned
from fairseq_lowres.models.decoding.layers import DecoderLayer, Memory, Norm, Sublayer
from fairseq_lowres.models.decoding.network import PAD, Advance, Floats, Ints, Item, Result
from fairseq_lowres.models.decoding.products import Linear, apply, apply_into
from fairseq_lowres.models.decoding.softmax import likeliest, log_softmax
from fairseq_lowres.models.decoding.weights import Stack, encode_positions

# A batch's keys and values should stay in the cache, but wider weights need more rows to be worth
# reading from memory.
BATCH_TOKENS_PER_WIDTH = 12


class _Packer:
    """A stack's weights as the loops take them. It is not kept, so neither are the originals."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack

    def last_norm(self) -> Norm | None:
        return None if self._stack.post_norm else self._norm("norm")

    def self_attention(self, layer: int) -> Sublayer:
        return self._attention(f"attention.{layer}", "query_key_value")

    def source_attention(self, layer: int) -> Sublayer:
        return self._attention(f"source_attention.{layer}", "query")

    def remembering(self, layer: int) -> Linear:
        return self._into_heads(*self._pair(f"source_attention.{layer}.key_value"))

    def feed_forward(self, layer: int) -> Sublayer:
        name = f"feed_forward.{layer}"
        linears = (Linear.pack(*self._pair(f"{name}.{part}")) for part in ("expand", "output"))
        return self._sublayer(name, *linears)

    def _pair(self, name: str) -> tuple[Floats, Floats]:
        return self._stack.weights[f"{name}.weight"], self._stack.weights[f"{name}.bias"]

    def _norm(self, name: str) -> Norm:
        return Norm(*self._pair(name))

    def _sublayer(self, name: str, inward: Linear, outward: Linear) -> Sublayer:
        stack = self._stack
        return Sublayer(self._norm(f"{name}.norm"), inward, outward, stack.post_norm, stack.heads)

    def _attention(self, name: str, projection: str) -> Sublayer:
        stack = self._stack
        weight, bias = (part.copy() for part in self._pair(f"{name}.{projection}"))
        for part in weight, bias:
            part[: stack.width] *= (stack.width // stack.heads) ** -0.5  # the queries
        inward = self._into_heads(weight, bias)
        weight, bias = self._pair(f"{name}.output")
        return self._sublayer(name, inward, Linear.pack(self._pad_heads(weight.T).T, bias))

    def _into_heads(self, weight: Floats, bias: Floats) -> Linear:
        return Linear.pack(self._pad_heads(weight), self._pad_heads(bias[:, None]))

    def _pad_heads(self, rows: Floats) -> Floats:
        size, columns = self._stack.width // self._stack.heads, rows.shape[1]
        padding = (0, 0), (0, -size % LINE), (0, 0)
        return np.pad(rows.reshape(-1, size, columns), padding).reshape(-1, columns)


def _finish(norm: Norm | None, states: Floats) -> Floats:
    return layers.normalize(norm, states) if norm else states


class _Encoder:
    def __init__(self, stack: Stack) -> None:
        pack = _Packer(stack)
        self._layers = [
            (pack.self_attention(at), pack.feed_forward(at)) for at in range(stack.layers)
        ]
        self._last_norm, self._width = pack.last_norm(), stack.width
        self._tables = [table * stack.width**0.5 for table in stack.source_tables()]

    def __call__(self, ids: Ints, lengths: Ints) -> tuple[Floats, Ints]:
        """The sentences' tokens in one run -> their states, and each sentence's rows in those."""
        times = np.arange(lengths.max())
        real = times < lengths[:, None]
        owners, positions = map(np.ascontiguousarray, real.nonzero())
        seen = np.where(real, real.cumsum().reshape(real.shape) - 1, -1)
        states = encode_positions(times, self._width)[positions]
        for table in self._tables:
            ids, own = np.divmod(ids, len(table))
            states += table[own]
        memory = Memory(aligned(1, len(ids), self._layers[0][0].inward.columns), seen, owners)
        for attention, feed_forward in self._layers:
            states = layers.self_attention(attention, states, memory, 0, 0)
            states = layers.feed_forward(feed_forward, states)
        return _finish(self._last_norm, states), seen


class _Decoder:
    def __init__(self, stack: Stack) -> None:
        pack, width = _Packer(stack), stack.width
        self.layers = tuple(
            DecoderLayer(pack.self_attention(at), pack.source_attention(at), pack.feed_forward(at))
            for at in range(stack.layers)
        )
        self.remembering = [pack.remembering(at) for at in range(stack.layers)]
        self.last_norm = pack.last_norm()
        self.table = stack.weights["embedding.weight"] * width**0.5
        self.position = lru_cache(2**12)(lambda time: encode_positions(np.array(time), width))
        output = stack.weights["output.weight"]
        # The columns that fill the last panel are tokens of no probability.
        self.output = Linear.pack(output, np.zeros(len(output), np.float32), filling=-np.inf)


class CpuTransformer:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._encoder = _Encoder(Stack(arrays, "encoder"))
        self._decoder = _Decoder(Stack(arrays, "decoder"))

    def batch_tokens(self, total: int) -> int:
        best = BATCH_TOKENS_PER_WIDTH * self._decoder.table.shape[1]
        return min(best, math.ceil(total / usable_cores()))

    def run(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        """These products are too small to share out, so each core takes a batch."""
        with ThreadPoolExecutor(usable_cores()) as pool:
            return list(pool.map(work, batches))

    def start(self, sources: Ints, rows: int) -> Advance:
        real = sources != PAD
        return _Decoding(self._decoder, *self._encoder(sources[real], real.sum(1)), rows).advance


class _Prediction:
    def __init__(self, logits: Floats) -> None:
        self._log_probs = logits
        log_softmax(logits)

    def of(self, rows: Ints, tokens: Ints) -> Floats:
        return self._log_probs[rows, tokens]

    def best(self, count: int) -> tuple[Floats, Ints]:
        return likeliest(self._log_probs, count)


class _Decoding:
    def __init__(self, decoder: _Decoder, source: Floats, source_rows: Ints, rows: int) -> None:
        self._decoder, self._source_rows = decoder, source_rows
        self._source = aligned(len(decoder.layers), len(source), decoder.remembering[0].columns)
        for rows_of_layer, linear in zip(self._source, decoder.remembering, strict=True):
            apply_into(rows_of_layer, linear, source)
        self._past, self._written = self._room(2 * rows * source_rows.shape[1]), 0
        # Each row's sentence, and the rows of `_past` that its prefix wrote.
        self._owners, self._prefixes = np.arange(len(source_rows)), source_rows[:, :0]

    def _room(self, rows: int) -> Floats:
        return aligned(
            len(self._decoder.layers), rows, self._decoder.layers[0].attention.inward.columns
        )

    def advance(self, parents: Ints, tokens: Ints) -> _Prediction:
        decoder, first, rows = self._decoder, self._written, np.arange(len(parents))
        self._written += len(rows)
        if self._written > self._past.shape[1]:
            longer = self._room(2 * self._written)
            longer[:, :first] = self._past[:, :first]
            self._past = longer
        states = decoder.table[tokens] + decoder.position(self._prefixes.shape[1])
        self._owners = self._owners[parents]
        self._prefixes = np.concatenate([self._prefixes[parents], first + rows[:, None]], axis=1)
        past = Memory(self._past, self._prefixes, rows)
        source = Memory(self._source, self._source_rows, self._owners)
        states = layers.decode(decoder.layers, states, past, first, source)
        return _Prediction(apply(decoder.output, _finish(decoder.last_norm, states)))

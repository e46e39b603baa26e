"""Transformer layers on (batch, time, width) tensors."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_lowres.models.dropout import Dropout
from fairseq_lowres.models.linear import Linear

# Each is (batch, heads, time, width / heads).
KeysValues = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class LayerShape:
    width: int
    hidden: int
    heads: int
    dropout: float
    attention_dropout: float
    activation_dropout: float
    embedding_dropout: float
    post_norm: bool


def _linear(inputs: int, outputs: int) -> nn.Linear:
    layer = Linear(inputs, outputs)
    nn.init.zeros_(layer.bias)
    return layer


def _split_heads(projected: Tensor, parts: int, heads: int) -> list[Tensor]:
    """(batch, time, parts * width) -> parts times (batch, heads, time, width / heads)"""
    return [part.transpose(1, 2) for part in projected.unflatten(-1, (parts, heads, -1)).unbind(2)]


def _attend(query: Tensor, keys: Tensor, values: Tensor, **options: Any) -> Tensor:
    """-> (batch, time, heads, width / heads)"""
    if query.is_cpu and query.dtype == torch.bfloat16:
        # The CPU's bfloat16 kernel is several times slower on sentences than its float32 one.
        with torch.autocast("cpu", enabled=False):
            return _attend(query.float(), keys.float(), values.float(), **options)
    return F.scaled_dot_product_attention(query, keys, values, **options).transpose(1, 2)


class Sublayer(nn.Module):
    """A residual connection with its layer norm, before the branch or after the sum."""

    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        self.shape = shape
        self.norm = nn.LayerNorm(shape.width)
        self.dropout = Dropout(shape.dropout)

    def enter(self, states: Tensor) -> Tensor:
        return states if self.shape.post_norm else self.norm(states)

    def leave(self, states: Tensor, branch: Tensor) -> Tensor:
        states = states + self.dropout(branch)
        return self.norm(states) if self.shape.post_norm else states


class SelfAttention(Sublayer):
    def __init__(self, shape: LayerShape) -> None:
        super().__init__(shape)
        self.query_key_value = _linear(shape.width, 3 * shape.width)
        self.output = _linear(shape.width, shape.width)

    def forward(
        self, states: Tensor, visible: Tensor | None = None, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        """Causal unless `visible` masks the padding. Also returns all keys and values so far."""
        query, keys, values = _split_heads(
            self.query_key_value(self.enter(states)), 3, self.shape.heads
        )
        if past is not None:
            keys, values = torch.cat([past[0], keys], dim=2), torch.cat([past[1], values], dim=2)
        context = _attend(
            query,
            keys,
            values,
            attn_mask=visible,
            dropout_p=self.shape.attention_dropout * self.training,
            is_causal=visible is None and past is None,
        )
        return self.leave(states, self.output(context.flatten(2))), (keys, values)


class SourceAttention(Sublayer):
    def __init__(self, shape: LayerShape, source_width: int) -> None:
        super().__init__(shape)
        self.query = _linear(shape.width, shape.width)
        self.key_value = _linear(source_width, 2 * shape.width)
        self.output = _linear(shape.width, shape.width)

    def remember(self, source: Tensor) -> list[Tensor]:
        return _split_heads(self.key_value(source), 2, self.shape.heads)

    def forward(
        self, states: Tensor, memory: KeysValues, visible: Tensor, need_weights: bool
    ) -> tuple[Tensor, Tensor | None]:
        """The weights are (batch, time, source time), averaged over heads."""
        # A sentence's beams are read as its time steps, so that they share one copy of the source.
        grouped = self.query(self.enter(states)).view(len(visible), -1, self.shape.width)
        (query,) = _split_heads(grouped, 1, self.shape.heads)
        context = _attend(
            query,
            *memory,
            attn_mask=visible,
            dropout_p=self.shape.attention_dropout * self.training,
        )
        weights = None
        if need_weights:
            scores = (query @ memory[0].mT).float() * query.size(-1) ** -0.5
            weights = scores.masked_fill(~visible, -torch.inf).softmax(-1).mean(1)
            weights = weights.view(*states.shape[:2], -1)
        return self.leave(states, self.output(context.reshape(states.shape))), weights


class FeedForward(Sublayer):
    def __init__(self, shape: LayerShape) -> None:
        super().__init__(shape)
        self.expand = _linear(shape.width, shape.hidden)
        self.activation_dropout = Dropout(shape.activation_dropout)
        self.output = _linear(shape.hidden, shape.width)

    def forward(self, states: Tensor) -> Tensor:
        hidden = self.activation_dropout(self.expand(self.enter(states)).relu())
        return self.leave(states, self.output(hidden))


def position_rates(width: int, device: torch.device | None = None) -> Tensor:
    return 10_000 ** -torch.linspace(0, 1, width // 2, device=device)


def add_positions(embedded: Tensor, positions: Tensor) -> Tensor:
    """Scales the embeddings and adds sines and cosines, as fairseq's Transformer does."""
    width = embedded.size(-1)
    angles = positions.unsqueeze(-1) * position_rates(width, positions.device)
    return embedded * width**0.5 + torch.cat([angles.sin(), angles.cos()], dim=-1).to(
        embedded.dtype
    )

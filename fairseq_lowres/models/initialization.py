"""Starting weights under which a Transformer already attends as a translator does.

From random weights, a small corpus is largely spent on finding out that words depend on their
neighbours, that a translation follows its source, and which piece translates which. Nothing here is
frozen, and the architecture stays the standard one.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairseq_lowres.models.transformer_layers import SelfAttention, SourceAttention, position_rates

NEIGHBOURS = (-1, 1)
NEIGHBOUR_GAIN = 2.0
MATCHING_GAIN = 0.7


@torch.no_grad()
def initialize_attention(stack: nn.Module, width: int, heads: int) -> None:
    """For an encoder or a decoder."""
    pairs = width // heads // 2
    # With fewer heads, the neighbours would take most of the width.
    if heads >= 2 * len(NEIGHBOURS):
        # The fastest sines and cosines tell neighbours apart, so embeddings start clear of them.
        fastest = torch.cat([torch.arange(pairs), torch.arange(pairs) + width // 2])
        for module in stack.modules():
            if isinstance(module, nn.Embedding) and module.embedding_dim == width:
                module.weight[:, fastest] = 0
            elif isinstance(module, SelfAttention):
                _look_at_neighbours(module, torch.eye(width)[fastest])
    for module in stack.modules():
        if isinstance(module, SourceAttention) and module.key_value.in_features == width:
            _copy_what_matches(module)


@torch.no_grad()
def initialize_translations(tables: Sequence[Tensor], likeness: Tensor) -> None:
    """Puts each piece near its translations, so that to copy is to translate.

    `likeness` is sparse, with a row and a column for each row of the embedding tables.
    """
    weights = torch.cat(list(tables))
    free = weights.any(0)  # `initialize_attention` keeps the other columns clear
    drawn = F.normalize(weights[:, free])
    # The main directions group the pieces, and the random part tells those of a group apart.
    directions, sizes, _ = torch.svd_lowrank(likeness, min(drawn.shape))
    # Turned to face the random part, they are the same on every machine of a run.
    left, _, right = torch.linalg.svd(directions.T @ drawn, full_matrices=False)
    grouped = directions * sizes.sqrt() @ left @ right
    own = F.normalize(likeness @ drawn)
    mixed = F.normalize(F.normalize(grouped - grouped.mean(0)) + own)
    weights[:, free] = torch.where(own.any(1, keepdim=True), mixed, weights[:, free])
    for table, rows in zip(tables, weights.split(list(map(len, tables))), strict=True):
        table.copy_(rows)


def _look_at_neighbours(attention: SelfAttention, fastest: torch.Tensor) -> None:
    """A key is its own position; a query is its position turned by the neighbour's offset."""
    width, heads = attention.shape.width, attention.shape.heads
    queries, keys, _ = attention.query_key_value.weight.view(3, heads, -1, width)
    sines, cosines = fastest.chunk(2)
    for head, offset in enumerate(NEIGHBOURS):
        turn = offset * position_rates(width)[: len(sines), None]
        turned = [
            sines * turn.cos() + cosines * turn.sin(),
            cosines * turn.cos() - sines * turn.sin(),
        ]
        queries[head, : len(fastest)] = NEIGHBOUR_GAIN * torch.cat(turned)
        keys[head, : len(fastest)] = NEIGHBOUR_GAIN * fastest


def _copy_what_matches(attention: SourceAttention) -> None:
    """Attend to source tokens of like position and embedding, and pass them on unchanged."""
    keys, values = attention.key_value.weight.chunk(2)
    keys.copy_(nn.init.orthogonal_(attention.query.weight, MATCHING_GAIN))
    values.copy_(nn.init.orthogonal_(attention.output.weight, MATCHING_GAIN).T)

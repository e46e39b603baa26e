"""Converting our Transformer to a CTranslate2 model, whose symbols are our ids in decimal.

Whoever changes a layer changes it here too. A test compares the two for every option.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2 import specs
from torch import Tensor, nn

from fairseq_lowres.models.decoding.ctranslate import POSITIONS
from fairseq_lowres.models.decoding.engine import BOS, EOS, UNK
from fairseq_lowres.models.transformer import SmallTransformer
from fairseq_lowres.models.transformer_layers import add_positions


@torch.no_grad()
def convert(model: SmallTransformer, folder: Path) -> None:
    encoder, decoder = model.encoder, model.decoder
    tables = encoder.embedding.summands()
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(
            **_sizes(encoder),
            num_source_embeddings=len(tables),
            embeddings_merge=specs.EmbeddingsMerge.ADD,
        ),
        specs.TransformerDecoderSpec(
            **_sizes(decoder), alignment_heads=decoder.attention[0].shape.heads
        ),
    )
    for embeddings, table in zip(spec.encoder.embeddings, tables, strict=True):
        embeddings.weight = _array(table)
        spec.register_source_vocabulary(list(map(str, range(len(table)))))
    spec.decoder.embeddings.weight = _array(decoder.embedding.weight)
    spec.decoder.projection.weight = _array(decoder.output.weight)
    spec.register_target_vocabulary(list(map(str, range(decoder.output.out_features))))
    _fill_stack(spec.encoder, encoder)
    _fill_stack(spec.decoder, decoder)
    config = spec.config
    config.bos_token, config.eos_token, config.unk_token = str(BOS), str(EOS), str(UNK)
    config.decoder_start_token, config.layer_norm_epsilon = str(EOS), encoder.attention[0].norm.eps
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def narrowed(weights: Tensor) -> Tensor:
    """In 16 bits, if that loses nothing."""
    return half if torch.equal((half := weights.half()).float(), weights) else weights


def _array(weights: Tensor) -> np.ndarray:
    return narrowed(weights.detach().float()).numpy()


def _sizes(stack: Any) -> dict[str, int]:
    shape, layers = stack.attention[0].shape, len(stack.attention)
    return {"num_layers": layers, "num_heads": shape.heads, "pre_norm": not shape.post_norm}


def _fill_stack(spec: Any, stack: Any) -> None:
    """For the encoder or the decoder."""
    blank = torch.zeros(POSITIONS, stack.attention[0].shape.width)
    spec.position_encodings.encodings = _array(add_positions(blank, torch.arange(POSITIONS)))
    if isinstance(stack.norm, nn.LayerNorm):
        _fill_norm(spec.layer_norm, stack.norm)
    for at, layer in enumerate(spec.layer):
        own, ffn = layer.self_attention, layer.ffn
        _fill_sublayer(own, own.linear, stack.attention[at], "query_key_value")
        _fill_sublayer(ffn, [ffn.linear_0, ffn.linear_1], stack.feed_forward[at], "expand")
        if source := getattr(layer, "attention", None):
            _fill_sublayer(source, source.linear, stack.source_attention[at], "query", "key_value")


def _fill_sublayer(spec: Any, linears: list[Any], sublayer: Any, *inputs: str) -> None:
    _fill_norm(spec.layer_norm, sublayer.norm)
    for linear, name in zip(linears, (*inputs, "output"), strict=True):
        layer = getattr(sublayer, name)
        linear.weight, linear.bias = _array(layer.weight), _array(layer.bias)


def _fill_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)

"""A Transformer's weights as a CTranslate2 model, whose symbols are our ids in decimal."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs

from fairseq_lowres.models.decoding.network import BOS, EOS, UNK
from fairseq_lowres.models.decoding.numpy_transformer import NORM_EPSILON, Stack, add_positions
from fairseq_lowres.systems.neural.compiled import POSITIONS


def export(arrays: dict[str, np.ndarray], folder: Path) -> None:
    encoder, decoder = Stack(arrays, "encoder"), Stack(arrays, "decoder")
    tables = _summed_tables(encoder)
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(
            encoder.layers,
            encoder.heads,
            pre_norm=not encoder.post_norm,
            num_source_embeddings=len(tables),
            embeddings_merge=specs.EmbeddingsMerge.ADD,
        ),
        specs.TransformerDecoderSpec(decoder.layers, decoder.heads, pre_norm=not decoder.post_norm),
    )
    for embeddings, table in zip(spec.encoder.embeddings, tables, strict=True):
        embeddings.weight = table
        spec.register_source_vocabulary(list(map(str, range(len(table)))))
    spec.decoder.embeddings.weight = target = decoder.weights["embedding.weight"]
    spec.decoder.projection.weight = decoder.weights["output.weight"]
    spec.register_target_vocabulary(list(map(str, range(len(target)))))
    _fill_stack(spec.encoder, encoder, tables[0].shape[1])
    _fill_stack(spec.decoder, decoder, target.shape[1])
    config = spec.config
    config.bos_token, config.eos_token, config.unk_token = str(BOS), str(EOS), str(UNK)
    config.decoder_start_token, config.layer_norm_epsilon = str(EOS), NORM_EPSILON
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _summed_tables(encoder: Stack) -> list[np.ndarray]:
    """Projecting a concatenation is adding up its parts' projections."""
    tables = encoder.source_tables()
    if (projection := encoder.weights.get("embedding.projection.weight")) is None:
        return tables
    blocks = np.hsplit(projection, np.cumsum([table.shape[1] for table in tables[:-1]]))
    return [table @ block.T for table, block in zip(tables, blocks, strict=True)]


def _fill_stack(spec: Any, stack: Stack, width: int) -> None:
    def fill_norm(norm: Any, name: str) -> None:
        norm.gamma, norm.beta = stack.weights[f"{name}.weight"], stack.weights[f"{name}.bias"]

    def fill_sublayer(sublayer: Any, linears: list[Any], name: str, *parts: str) -> None:
        fill_norm(sublayer.layer_norm, f"{name}.norm")
        for linear, part in zip(linears, (*parts, "output"), strict=True):
            linear.weight = stack.weights[f"{name}.{part}.weight"]
            linear.bias = stack.weights[f"{name}.{part}.bias"]

    nothing = np.zeros((POSITIONS, width), np.float32)
    spec.position_encodings.encodings = add_positions(nothing, np.arange(POSITIONS))
    if not stack.post_norm:
        fill_norm(spec.layer_norm, "norm")
    for at, layer in enumerate(spec.layer):
        own, ffn = layer.self_attention, layer.ffn
        fill_sublayer(own, own.linear, f"attention.{at}", "query_key_value")
        fill_sublayer(ffn, [ffn.linear_0, ffn.linear_1], f"feed_forward.{at}", "expand")
        if source := getattr(layer, "attention", None):
            fill_sublayer(source, source.linear, f"source_attention.{at}", "query", "key_value")

"""Sentences through a fairseq generator."""

from collections.abc import Sequence
from functools import partial

import torch
from fairseq.data import Dictionary
from fairseq.sequence_generator import SequenceGenerator

from fairseq_lowres.corpus.records import Sentence
from fairseq_lowres.data.dictionary import make_encoder
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.models.decoding.network import PAD, batch_by_length, left_padded
from fairseq_lowres.models.decoding.sentences import translate_with

BATCH_TOKENS = 4096


def translate_sentences(
    sentences: Sequence[Sentence], codec: Codec, source: Dictionary, generator: SequenceGenerator
) -> list[str]:
    return translate_with(partial(generate_pieces, generator, source), sentences, codec)


def generate_pieces(
    generator: SequenceGenerator, source: Dictionary, sources: list[list[str]]
) -> list[list[list[str]]]:
    ids = list(map(make_encoder(source), sources))
    device, symbols = next(generator.parameters()).device, generator.tgt_dict.symbols
    pieces: list[list[list[str]]] = [[] for _ in sources]
    for batch in batch_by_length([(len(one), 1) for one in ids], BATCH_TOKENS):
        tokens = torch.as_tensor(left_padded([ids[at] for at in batch]), device=device)
        inputs = {"src_tokens": tokens, "src_lengths": (tokens != PAD).sum(1)}
        found = generator.generate(generator.model.models, {"net_input": inputs})
        for at, some in zip(batch, found, strict=True):
            pieces[at] = [[symbols[index] for index in one["tokens"][:-1].tolist()] for one in some]
    return pieces

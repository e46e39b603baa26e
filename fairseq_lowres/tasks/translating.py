"""Raw lines through a fairseq generator. `lowres translate` and validation both run this."""

from collections.abc import Iterator, Sequence

import torch
from fairseq.data import Dictionary
from fairseq.sequence_generator import SequenceGenerator

from fairseq_lowres.corpus.records import Sentence
from fairseq_lowres.data.dictionary import make_encoder
from fairseq_lowres.encoding.carrying import Masked
from fairseq_lowres.encoding.codec import Codec

BATCH_TOKENS = 2048

Ids = tuple[int, ...]


def translate_sentences(
    sentences: Sequence[Sentence], codec: Codec, source: Dictionary, generator: SequenceGenerator
) -> list[str]:
    """The sentences are cleaned. Equal parts are searched once."""
    to_ids = make_encoder(source)

    def encode(sentence: Sentence) -> list[tuple[Ids, Masked]]:
        parts = map(codec.encode, codec.lengths.cut(sentence))
        return [(tuple(to_ids(tokens)), masked) for tokens, masked in parts]

    lines = [encode(sentence) for sentence in sentences]
    wanted = {ids for parts in lines for ids, masked in parts if masked.translatable}
    outputs: dict[Ids, list[str]] = {}
    for batch in _batches(sorted(wanted, key=lambda ids: (len(ids), ids))):
        outputs.update(zip(batch, _search(batch, generator), strict=True))
    texts = (
        (codec.decode(outputs.get(ids, ()), masked) for ids, masked in parts) for parts in lines
    )
    return [" ".join(filter(None, parts)) for parts in texts]


def _batches(shortest_first: Sequence[Ids]) -> Iterator[list[Ids]]:
    batch: list[Ids] = []
    for ids in shortest_first:
        if batch and (len(batch) + 1) * len(ids) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(ids)
    if batch:
        yield batch


def _search(batch: list[Ids], generator: SequenceGenerator) -> list[list[str]]:
    device = next(generator.parameters()).device
    padded = [(generator.pad,) * (len(batch[-1]) - len(ids)) + ids for ids in batch]
    inputs = {
        "src_tokens": torch.tensor(padded, device=device),
        "src_lengths": torch.tensor([len(ids) for ids in batch], device=device),
    }
    found = generator.generate(generator.model.models, {"net_input": inputs})
    symbols = generator.tgt_dict.symbols
    return [[symbols[index] for index in beams[0]["tokens"][:-1].tolist()] for beams in found]

"""Sentences through a search and back to text. `lowres translate` and validation both run this."""

from collections.abc import Callable, Sequence

from fairseq_lowres.corpus.records import Sentence
from fairseq_lowres.encoding.codec import Codec

# Source tokens -> for each source, the pieces of its translations, best first.
Search = Callable[[list[list[str]]], list[list[list[str]]]]


def translate_with(search: Search, sentences: Sequence[Sentence], codec: Codec) -> list[str]:
    """The sentences are cleaned. Equal parts are searched once."""
    lines = [list(map(codec.encode, codec.lengths.cut(sentence))) for sentence in sentences]
    wanted = {
        tuple(tokens): tokens for parts in lines for tokens, masked in parts if masked.translatable
    }
    best = {key: found[0] for key, found in zip(wanted, search([*wanted.values()]), strict=True)}
    texts = (
        (codec.decode(best.get(tuple(tokens), ()), masked) for tokens, masked in parts)
        for parts in lines
    )
    return [" ".join(filter(None, parts)) for parts in texts]

"""What stands around every system: reading lines, cutting and masking them, and undoing that."""

from collections.abc import Callable, Iterable, Sequence

from fairseq_lowres.corpus.records import Sentence
from fairseq_lowres.encoding.codec import Codec

# Sentences with tags and placeholders -> texts with placeholders.
System = Callable[[list[Sentence]], Sequence[str]]


def translate_sentences(system: System, sentences: Sequence[Sentence], codec: Codec) -> list[str]:
    """The sentences are cleaned. Equal parts are translated once."""
    lines = [list(map(codec.mask, codec.lengths.cut(sentence))) for sentence in sentences]
    wanted = {
        tuple(masked.sentence): masked.sentence
        for parts in lines
        for masked in parts
        if masked.translatable
    }
    texts = dict(zip(wanted, system([*wanted.values()]) if wanted else (), strict=True))
    restored = (
        (codec.restore(texts.get(tuple(masked.sentence), ""), masked) for masked in parts)
        for parts in lines
    )
    return [" ".join(filter(None, parts)) for parts in restored]


class Translator:
    def __init__(self, codec: Codec, system: System) -> None:
        self.codec, self.system = codec, system
        self.source_lang, self.target_lang = codec.source_lang, codec.target_lang
        self.factors = codec.factor_names

    def read(self, lines: Iterable[str], name: str, first_line: int) -> list[Sentence]:
        if isinstance(lines, str):
            raise TypeError("translate() takes a list of sentences, not one string")
        sentences = [
            self.codec.read(line, f"{name}, line {number}")
            for number, line in enumerate(lines, first_line)
        ]
        self.codec.warn_of_unknown_tags(sentences, name)
        return sentences

    def translate(
        self, lines: Iterable[str], *, name: str = "input", first_line: int = 1
    ) -> list[str]:
        """One translation for each line, in order. `name` and `first_line` are for messages."""
        return translate_sentences(self.system, self.read(lines, name, first_line), self.codec)

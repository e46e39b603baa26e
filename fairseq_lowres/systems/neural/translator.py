"""A neural model folder as a `Translator`."""

from collections.abc import Iterable
from pathlib import Path

from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.models.decoding.sentences import translate_with
from fairseq_lowres.systems.neural.engine import open_engine


class NeuralTranslator:
    def __init__(self, folder: Path, beam: int | None, cpu: bool, int8: bool = False) -> None:
        self._codec = Codec.load(folder)
        self.source_lang, self.target_lang = self._codec.source_lang, self._codec.target_lang
        self.factors = self._codec.factor_names
        self._engine = open_engine(folder, self._codec, beam, cpu, int8)

    def translate(
        self, lines: Iterable[str], *, name: str = "input", first_line: int = 1
    ) -> list[str]:
        if isinstance(lines, str):
            raise TypeError("translate() takes a list of sentences, not one string")
        sentences = [
            self._codec.read(line, f"{name}, line {number}")
            for number, line in enumerate(lines, first_line)
        ]
        self._codec.warn_of_unknown_tags(sentences, name)
        return translate_with(self._engine.search, sentences, self._codec)

"""A phrase table and a language model over one vocabulary, of words or of letters."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from fairseq_lowres.alignment.hashing import build_slots
from fairseq_lowres.alignment.links import Bitext
from fairseq_lowres.alignment.numbering import Array, Ragged
from fairseq_lowres.files import read_json, write_json
from fairseq_lowres.systems.smt.decoder import Options, look_up
from fairseq_lowres.systems.smt.language_model import SPECIAL_WORDS, LanguageModel, Ngrams
from fairseq_lowres.systems.smt.phrase_table import PhraseTable


class Vocabulary:
    """Numbers words as they come. It can extend another, which it leaves as it is."""

    def __init__(self, base: "Vocabulary | None" = None) -> None:
        self._base_numbers, self._base_words = (base.numbers, base.words) if base else ({}, [])
        self.numbers: dict[str, int] = {}
        self.words: list[str] = []
        self.rows([SPECIAL_WORDS])

    def number(self, word: str) -> int:
        number = self._base_numbers.get(word, self.numbers.get(word))
        if number is None:
            number = self.numbers[word] = len(self._base_words) + len(self.words)
            self.words.append(word)
        return number

    def rows(self, sentences: Iterable[Iterable[str]]) -> Ragged:
        return Ragged.of(list(map(self.number, sentence)) for sentence in sentences)

    def word(self, number: int) -> str:
        known = len(self._base_words)
        return self._base_words[number] if number < known else self.words[number - known]

    def spell(self, rows: Ragged) -> list[list[str]]:
        return [list(map(self.word, row)) for row in rows.rows()]

    def bitext(self, sources: Iterable[Iterable[str]], targets: Iterable[Iterable[str]]) -> Bitext:
        return Bitext(self.rows(sources), self.rows(targets), self.words)


class PhraseModel:
    def __init__(
        self, vocabulary: Vocabulary, table: PhraseTable, ngrams: Ngrams, longest: int
    ) -> None:
        self.vocabulary, self.table, self.ngrams, self.longest = vocabulary, table, ngrams, longest

    @cached_property
    def language_model(self) -> LanguageModel:
        return LanguageModel.of(self.ngrams)

    @cached_property
    def _slots(self) -> Array:
        return build_slots(self.table.keys, len(self.table.keys))

    def options(self, text: Ragged) -> Options:
        return look_up(self.table, self._slots, text, self.longest)

    def save(self, path: Path) -> None:
        write_json(
            path.with_suffix(".json"), {"longest": self.longest, "words": self.vocabulary.words}
        )
        np.savez(path.with_suffix(".npz"), *self.table, *self.ngrams)

    @classmethod
    def load(cls, path: Path) -> "PhraseModel":
        settings, vocabulary = read_json(path.with_suffix(".json")), Vocabulary()
        vocabulary.rows([settings["words"]])
        with np.load(path.with_suffix(".npz")) as file:
            arrays, cut = list(file.values()), len(PhraseTable._fields)
        return cls(
            vocabulary, PhraseTable(*arrays[:cut]), Ngrams(*arrays[cut:]), settings["longest"]
        )

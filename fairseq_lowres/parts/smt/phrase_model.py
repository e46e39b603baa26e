"""A phrase table and a language model over one vocabulary, of words or of letters."""

from functools import cached_property
from pathlib import Path

import numpy as np

from fairseq_lowres.arrays.hashing import build_slots
from fairseq_lowres.arrays.numbering import Vocabulary
from fairseq_lowres.arrays.ragged import Array, Ragged
from fairseq_lowres.files import read_json, write_json
from fairseq_lowres.parts.smt.decoder import Options, look_up
from fairseq_lowres.parts.smt.language_model import LanguageModel, Ngrams
from fairseq_lowres.parts.smt.packing import pack, unpack
from fairseq_lowres.parts.smt.phrase_table import PhraseTable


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
        return self.look_up(text)[0]

    def look_up(self, text: Ragged) -> tuple[Options, Array]:
        return look_up(self.table, self._slots, text, self.longest)

    def save(self, path: Path) -> None:
        write_json(
            path.with_suffix(".json"), {"longest": self.longest, "words": self.vocabulary.words}
        )
        np.savez(path.with_suffix(".npz"), **pack(self.table, self.ngrams))  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> "PhraseModel":
        settings = read_json(path.with_suffix(".json"))
        vocabulary = Vocabulary(settings["words"])
        with np.load(path.with_suffix(".npz")) as file:
            return cls(vocabulary, *unpack(file), settings["longest"])

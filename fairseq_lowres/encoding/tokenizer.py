"""The tokens that rules and phrase tables work on: truecased words, or subwords."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.word_tokens import GLUE, Truecaser, join_tokens, split_text
from fairseq_lowres.files import read_json, write_json
from fairseq_lowres.text.normalization import PLACEHOLDER
from fairseq_lowres.text.subwords import UNKNOWN, WORD_START

TOKENIZER_FILE = "tokenizer.json"

# Where a phrase's tokens start in the source, how many they are, and how many translate them.
PhraseSpan = tuple[int, int, int]


@dataclass
class Tokenizer:
    source_casing: Truecaser
    target_casing: Truecaser
    subwords: Codec | None = None

    @classmethod
    def learn(
        cls, sources: Sequence[str], targets: Sequence[str], subwords: Codec | None
    ) -> "Tokenizer":
        return cls(Truecaser.learn(sources, targets), Truecaser.learn(targets, sources), subwords)

    @classmethod
    def of(cls, codec: Codec) -> "Tokenizer":
        """From its word lists, for a model whose parts have no tokenizer."""
        protector = codec.protector
        source, target = (
            Truecaser([word for word in forms.values() if word.islower()], capitalizes)
            for forms in (protector.words.source, protector.words.target)
            for capitalizes in [
                protector.conventions.capitalizes or any(map(str.istitle, forms.values()))
            ]
        )
        return cls(source, target)

    def source(self, text: str) -> list[str]:
        if self.subwords:
            split = self.subwords.source_units.split
            return _with_placeholders([piece for word in text.split() for piece in split(word)])
        return self.source_casing.remove(split_text(text))

    def target(self, text: str) -> list[str]:
        if self.subwords:
            return _with_placeholders(self.subwords.target_tokens(text))
        return self.target_casing.remove(split_text(text))

    def phrase(self, text: str) -> list[str]:
        """Target tokens that do not start a sentence."""
        return self.target(text) if self.subwords else split_text(text)

    def join(self, tokens: list[str]) -> str:
        if self.subwords:
            return self.subwords.target_units.join(tokens)
        return join_tokens(self.target_casing.restore(tokens))

    def word_links(
        self, source: Sequence[str], target: Sequence[str], phrases: Iterable[PhraseSpan]
    ) -> list[tuple[int, int]]:
        """Links each word of a phrase to each of its translation. Phrases are in target order."""
        source_words, target_words = self._word_numbers(source), self._word_numbers(target)
        links: set[tuple[int, int]] = set()
        done = 0
        for start, size, length in phrases:
            links.update(
                product(source_words[start : start + size], target_words[done : done + length])
            )
            done += length
        return sorted(links)

    def _word_numbers(self, tokens: Sequence[str]) -> list[int]:
        """For each token, the place of its word once the tokens are joined."""
        numbers, words, joins = [], 0, False
        for token in tokens:
            if self.subwords:
                joins = joins and not token.startswith(WORD_START)
                empty = token == WORD_START
            else:
                joins, empty = joins or (words > 0 and token.startswith(GLUE)), False
            numbers.append(words - joins)
            words += not (joins or empty)
            joins = not empty if self.subwords else token.endswith(GLUE)
        return numbers

    def save(self, folder: Path) -> None:
        casings = [asdict(self.source_casing), asdict(self.target_casing)]
        write_json(folder / TOKENIZER_FILE, {"subwords": bool(self.subwords), "casings": casings})

    @classmethod
    def load(cls, folder: Path, codec: Codec) -> "Tokenizer":
        settings = read_json(folder / TOKENIZER_FILE)
        source, target = (Truecaser(**casing) for casing in settings["casings"])
        return cls(source, target, codec if settings["subwords"] else None)


def _with_placeholders(pieces: list[str]) -> list[str]:
    """A language model reserves the name that a neural model knows the placeholder by."""
    return [PLACEHOLDER if piece == UNKNOWN else piece for piece in pieces]

"""The forms in which metrics see text."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import TypeVar

import regex

from fairseq_lowres.text.languages import Language, find_language
from fairseq_lowres.text.normalization import fold
from fairseq_lowres.text.tokenization import tokenize

Form = TypeVar("Form")
_LETTERS = regex.compile(r"[\p{L}\p{M}\p{N}\u200c\u200d]+")
_CACHED_WORDS = 2**18


def is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


class Handling:
    """With `sacrebleu_defaults`, text is not folded, and each metric splits it in its own way."""

    def __init__(self, lang: str, sacrebleu_defaults: bool = False) -> None:
        self.folds = not sacrebleu_defaults
        self.language = find_language(lang)
        self.tokenizer = self.language.tokenizer if self.folds else "13a"
        # The splitting built into chrF++ and ROUGE knows ASCII only, as 13a does.
        self.is_ascii_enough = self.tokenizer == "13a"
        # Neither step looks across a space, so each distinct word is worked on once.
        self.fold = lru_cache(_CACHED_WORDS)(
            partial(fold, language=self.language) if self.folds else str
        )
        splitting = Language(lang, lang, tokenizer=self.tokenizer)
        self.tokenize = lru_cache(_CACHED_WORDS)(lambda word: tokenize(self.fold(word), splitting))


class Text:
    def __init__(self, lines: Sequence[str], handling: Handling) -> None:
        self.lines, self.handling = lines, handling

    def each(self, convert: Callable[[str], Form]) -> list[Form]:
        converted = {line: convert(line) for line in set(self.lines)}
        return [converted[line] for line in self.lines]

    def _tokens(self, line: str) -> list[str]:
        return list(chain.from_iterable(map(self.handling.tokenize, line.split())))

    def _plain(self, line: str) -> str:
        return " ".join(filter(None, map(self.handling.fold, line.split())))

    @cached_property
    def characters(self) -> list[str]:
        return self.each(lambda line: "".join(map(self.handling.fold, line.split())))

    @cached_property
    def tokens(self) -> list[list[str]]:
        return self.each(self._tokens)

    @cached_property
    def edit_tokens(self) -> list[list[str]]:
        """sacrebleu's TER and jiwer split at spaces unless told otherwise."""
        return self.tokens if self.handling.folds else self.each(str.split)

    @cached_property
    def chrf_words(self) -> list[list[str]]:
        from sacrebleu import CHRF

        split = CHRF()._remove_punctuation
        if self.handling.is_ascii_enough:
            return self.each(lambda line: split(self._plain(line)))
        return [split(" ".join(tokens)) for tokens in self.tokens]

    @cached_property
    def rouge_words(self) -> list[list[str]]:
        """Lower case and no punctuation, as in rouge-score, but with the letters of any script."""
        if self.handling.is_ascii_enough:
            return self.each(lambda line: _LETTERS.findall(self._plain(line).lower()))
        return [[token.lower() for token in tokens if is_word(token)] for tokens in self.tokens]

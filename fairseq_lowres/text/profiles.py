"""The papers' own lossy cleaning, by name. The default profile keeps everything."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import regex

# Gives what is left of each word, which may be nothing, so that tags stay with their words.
WordFilter = Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Profile:
    source: WordFilter = list
    target: WordFilter = list
    # Reads "word ." as "word.", which a paper that splits on spaces does not.
    attach_punctuation: bool = False
    # These two leave out training pairs only.
    drop_duplicates: bool = False
    max_words: int | None = None


def _delete(pattern: str, words: list[str]) -> list[str]:
    """The pattern sees one word on each line, and may span several."""
    left = regex.sub(pattern, lambda match: "\n" * match[0].count("\n"), "\n".join(words))
    return left.split("\n") if words else []


def _kannada_tulu(words: list[str]) -> list[str]:
    """Algorithm 1 of the paper deletes whole tokens only."""
    return _delete(r"(?m)^(?:[0-9]+|[!@#$%&()])$", words)


def _perso_arabic_only(words: list[str]) -> list[str]:
    return _delete("[^\u0600-\u06ff]", words)


def _lower_case_ascii(words: list[str]) -> list[str]:
    return _delete("[^a-z0-9]", [word.lower() for word in words])


def _hindi_dogri(words: list[str]) -> list[str]:
    words = _delete(r"</?[A-Za-z!][^<>]*>|&#?\w+;", words)
    words = _delete(r"(\((?:[^()]|(?1))*+\))|\[[^\[\]]*\]|\{[^{}]*\}", words)
    words = _delete(r"[\p{S}&%@#*_\\()\[\]{}]|(?<=(\p{P}))\1+", words)
    cleaned, previous = [], ""
    for word in words:
        word = regex.sub("[०-९]", lambda digit: str(unicodedata.decimal(digit[0])), word)
        cleaned.append("" if word == previous else word)
        previous = word or previous
    return cleaned


PROFILES = {
    "default": Profile(attach_punctuation=True),
    "kannada-tulu": Profile(_kannada_tulu, _kannada_tulu, drop_duplicates=True),
    "kashmiri-english": Profile(_perso_arabic_only, _lower_case_ascii),
    "hindi-dogri": Profile(_hindi_dogri, _hindi_dogri, max_words=80),
}

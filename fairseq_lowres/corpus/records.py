"""Sentences and sentence pairs."""

from dataclasses import dataclass
from typing import NamedTuple


class Word(NamedTuple):
    text: str
    tags: tuple[str, ...] = ()  # one for each factor, or none


Sentence = list[Word]


def text_of(sentence: Sentence) -> str:
    return " ".join(word.text for word in sentence)


@dataclass(slots=True)
class Pair:
    source: Sentence
    target: str

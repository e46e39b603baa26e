"""Two strengths of normalisation, neither of which loses content.

Targets get `normalize`, so that translations keep the corpus's spelling habits.
Sources and scored text get `fold`, so that spellings of one word are read alike.
"""

import re
import unicodedata
from collections.abc import Iterable

import regex

from fairseq_lowres.text.languages import Language

# Stands for text that is carried past the model. `normalize` removes it from users' text.
PLACEHOLDER = "\ufffc"

# Controls other than white space, soft hyphen, direction marks, word joiner, byte-order mark.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200e\u200f\u202a-\u202e\u2060"
    f"\u2066-\u2069\ufeff{PLACEHOLDER}]"
)
# Inside an emoji, a joiner is part of the picture.
_JOINER = regex.compile(r"[\u200b\u200c]|\u200d(?!\p{Extended_Pictographic})")
_INNER_APOSTROPHE = regex.compile(r"(?<=[\p{L}\p{M}])[’‘ʼ](?=\p{L})")


def normalize(text: str) -> str:
    """NFC with single spaces and no invisible characters other than joiners."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def is_blank(text: str) -> bool:
    return not _JOINER.sub("", normalize(text)).strip()


def fold(text: str, language: Language) -> str:
    """`normalize`, and also drop joiners and unify apostrophes and keyboard variants."""
    text = normalize(text)
    if language.variants:
        text = unicodedata.normalize("NFD", text)  # a variant can hide in a composed letter
        for typed, meant in language.variants:
            text = text.replace(typed, meant)
    return normalize(_INNER_APOSTROPHE.sub("'", _JOINER.sub("", text)))


def precomposed_habits(lines: Iterable[str]) -> dict[str, str]:
    """NFC splits a few letters, such as ड़. Map back those that these lines mostly write whole."""
    text = "\n".join(line for line in lines if not line.isascii())
    split = {char: unicodedata.normalize("NFC", char) for char in sorted(set(text))}
    return {
        parts: char
        for char, parts in split.items()
        if len(parts) > 1 and text.count(char) > text.count(parts)
    }

"""Word tokens for rules and phrase tables.

Punctuation is a token of its own, with a mark on each side where it touched its neighbour,
so that joining the tokens gives the text back.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count

import regex

from fairseq_lowres.caches import word_cache
from fairseq_lowres.encoding.wordlists import STEM_LETTERS, count_parts
from fairseq_lowres.text.languages import Language
from fairseq_lowres.text.normalization import PLACEHOLDER
from fairseq_lowres.text.tokenization import tokenize

GLUE = "￭"
_SCRIPT_NEUTRAL = Language("", "")
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{M}\p{N}\u200c\u200d]")
_SENTENCE_ENDS = frozenset(f"{GLUE}{stop}" for stop in ".!?")
# With more of its rare words in capitals than this, a language may be one that writes nouns so.
MAX_CAPITALIZED_SHARE = 0.4
MIN_NAME_LIKENESS = 0.55
_SAMPLED_LINES = 10_000


@word_cache
def split_word(word: str) -> tuple[str, ...]:
    parts = tokenize(word.replace(GLUE, ""), _SCRIPT_NEUTRAL)
    tokens = []
    for at, part in enumerate(parts):
        if not is_word(part):
            before_word = at + 1 < len(parts) and is_word(parts[at + 1])
            part = GLUE * bool(at) + part + GLUE * before_word
        tokens.append(part)
    if tokens and any(map(is_word, parts)):
        # Opening punctuation leans on what follows it, however many marks there are.
        opening = next(at for at, part in enumerate(parts) if is_word(part))
        tokens[:opening] = [part + GLUE for part in parts[:opening]]
    return tuple(tokens)


def is_word(token: str) -> bool:
    return bool(_WORD_CHARACTER.match(token))


def split_text(text: str) -> list[str]:
    return list(chain.from_iterable(map(split_word, text.split())))


def join_tokens(tokens: Iterable[str]) -> str:
    return " ".join(tokens).replace(f" {GLUE}", GLUE).replace(f"{GLUE} ", "").replace(GLUE, "")


def _sentence_starts(tokens: Sequence[str]) -> list[int]:
    starts = []
    for begin in (0, *compress(count(1), map(_SENTENCE_ENDS.__contains__, tokens))):
        for at in range(begin, len(tokens)):
            if is_word(tokens[at]):
                starts.append(at)
                break
            # A placeholder may be a name, which has the sentence's capital itself.
            if PLACEHOLDER in tokens[at] or tokens[at] in _SENTENCE_ENDS:
                break
    return starts


def _has_case(lines: Sequence[str]) -> bool:
    counts = count_parts(lines[:: len(lines) // _SAMPLED_LINES + 1], split_word)
    return 4 * sum(uses for word, uses in counts.items() if word.islower()) > counts.total()


def _has_name_like(word: str, text: str) -> bool:
    """Only their beginnings are compared, as a name may take an ending."""
    # Translating needs neither.
    from difflib import SequenceMatcher

    from anyascii import anyascii

    capitalized = (other for other in split_text(text) if other[0].isupper())
    spelled, *names = (anyascii(one).lower()[:STEM_LETTERS] for one in (word, *capitalized))
    return any(SequenceMatcher(None, spelled, name).ratio() >= MIN_NAME_LIKENESS for name in names)


@dataclass
class Truecaser:
    """A sentence's capital is taken off its first word, unless that word usually has one."""

    lower_case: list[str]
    capitalizes: bool

    @classmethod
    def learn(cls, lines: Sequence[str], translations: Sequence[str] = ()) -> "Truecaser":
        """The lines' `translations` tell the names among the words that only start sentences."""
        if not _has_case(lines):
            return cls([], False)
        counts = count_parts(lines, split_word)
        starts = [[line[at] for at in _sentence_starts(line)] for line in map(split_text, lines)]
        firsts = Counter(chain.from_iterable(starts))
        inner = counts - firsts
        lower = {
            word for word in counts if word.islower() and counts[word] > inner[word.capitalize()]
        }
        rare = [word for word, uses in inner.items() if uses == 1]
        few_capitals = sum(map(str.istitle, rare)) <= MAX_CAPITALIZED_SHARE * len(rare)
        if few_capitals and _has_case(translations):
            unsure = {word for word in firsts if word.istitle() and word not in inner}
            names = {
                word
                for words, translation in zip(starts, translations, strict=True)
                for word in unsure.intersection(words)
                if _has_name_like(word, translation)
            }
            lower.update(map(str.lower, unsure - names))
        capitals = sum(uses for word, uses in firsts.items() if word[0].isupper())
        return cls(sorted(lower), 2 * capitals > firsts.total())

    def __post_init__(self) -> None:
        self._lowered = {word.capitalize(): word for word in self.lower_case}

    def remove(self, tokens: list[str]) -> list[str]:
        for at in _sentence_starts(tokens) if self._lowered else ():
            tokens[at] = self._lowered.get(tokens[at], tokens[at])
        return tokens

    def restore(self, tokens: list[str]) -> list[str]:
        for at in _sentence_starts(tokens) if self.capitalizes else ():
            if tokens[at].islower():
                tokens[at] = tokens[at][0].upper() + tokens[at][1:]
        return tokens

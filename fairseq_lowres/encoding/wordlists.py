"""What the corpus says about single words: their usual case, and their usual translations."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import regex

WORD = regex.compile(r"[\p{L}\p{M}\u200c\u200d]+")
_SMALL_START = regex.compile(r"\p{Lowercase}(?<![\p{L}\p{M}\u200c\u200d].)")
STEM_LETTERS = 5
# What stands before a word that has a capital for its place and not for itself.
_START = regex.compile(r"(?:^|[.!?:]\s|[\"“„«‘¿¡])\W*$")

Translations = dict[str, dict[str, float]]


def stem_of(word: str) -> str:
    """Stands for all forms of a word, without the punctuation around it."""
    found = regex.search(r"[\p{L}\p{M}]+|\d+", word)
    return found[0].lower()[:STEM_LETTERS] if found else word


def starts_sentence(text: str, at: int) -> bool:
    """Or a quotation. It looks back only a little."""
    return bool(_START.search(text[:at] if at < 8 else f"x{text[at - 8 : at]}"))


def count_parts(lines: Iterable[str], split: Callable[[str], Iterable[str]]) -> Counter[str]:
    """`split` is given each distinct word once, which is far quicker than each line."""
    counts: Counter[str] = Counter()
    for word, count in Counter(chain.from_iterable(map(str.split, lines))).items():
        for part in split(word):
            counts[part] += count
    return counts


def usual_forms(lines: Sequence[str]) -> list[str]:
    """Each word in the case that it mostly has where no sentence starts."""
    # A headline says nothing about its words' own case.
    plain: list[str] = []
    headlines: list[str] = []
    for line in lines:
        (plain if _SMALL_START.search(line) else headlines).append(line)
    counts = count_parts(plain, WORD.findall)
    inner = counts - Counter(found[0] for found in map(WORD.search, plain) if found)
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in inner.items():
        forms[word.lower()][word] = count
    usual = {key: own.most_common(1)[0][0] for key, own in forms.items()}
    words = map(str.lower, chain(counts, count_parts(headlines, WORD.findall)))
    return sorted(({word: word for word in words} | usual).values())


class Wordlists:
    """They are read only when they are first needed, as most short inputs need none."""

    def __init__(self, stored: bytes = b"") -> None:
        self.stored = stored

    @classmethod
    def of(cls, **lists: Any) -> "Wordlists":
        return cls(json.dumps(lists, ensure_ascii=False).encode())

    def with_lists(self, **lists: Any) -> "Wordlists":
        return Wordlists.of(**self._lists | lists)

    @cached_property
    def _lists(self) -> dict[str, Any]:
        return defaultdict(dict, json.loads(self.stored or "{}"))

    @cached_property
    def source(self) -> dict[str, str]:
        """From a word in lower case to its usual form."""
        return {word.lower(): word for word in self._lists["source"]}

    @cached_property
    def target(self) -> dict[str, str]:
        return {word.lower(): word for word in self._lists["target"]}

    @cached_property
    def source_stems(self) -> Counter[str]:
        return common_stems(self._lists["source"])

    @property
    def translations(self) -> Translations:
        """From a source stem to target stems, each with how well the two go together."""
        return self._lists["translations"]

    @cached_property
    def endings(self) -> Translations:
        """For an ending of source words, or for none, those that their translations take."""
        return self._lists["endings"]

    @cached_property
    def longest_ending(self) -> int:
        return max(map(len, self.endings), default=0)

    @cached_property
    def lookalikes(self) -> frozenset[str]:
        """Source words that only seem to be another word with an ending, as `news` does."""
        return frozenset(self._lists["lookalikes"])


def common_stems(forms: Iterable[str]) -> Counter[str]:
    """How many words that are not names begin with these three or five letters."""
    common = [word for word in forms if not word[0].isupper()]
    return Counter(stem for word in common for stem in {word[:3], word[:STEM_LETTERS]})

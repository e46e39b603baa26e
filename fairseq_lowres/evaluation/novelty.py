"""Whether a source sentence was seen in training, nearly seen, or is new."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial

from fairseq_lowres.text.languages import find_language
from fairseq_lowres.text.normalization import fold

SEEN, NEARLY_SEEN, NEW = "seen", "nearly seen", "new"
Words = tuple[str, ...]


def _with_a_gap(words: Words) -> Iterator[int]:
    """A single word has nothing left to share."""
    for at in range(len(words) if len(words) > 1 else 0):
        yield hash((words[:at], words[at + 1 :]))


class TrainingSources:
    def __init__(self, lines: Iterable[str], lang: str) -> None:
        self._fold = lru_cache(2**18)(partial(fold, language=find_language(lang)))
        self._seen = set(map(self._words, lines)) - {()}

    def _words(self, line: str) -> Words:
        return tuple(filter(None, map(self._fold, line.split())))

    @cached_property
    def _gapped(self) -> set[int]:
        return {gapped for words in self._seen for gapped in _with_a_gap(words)}

    def count_seen(self, lines: Sequence[str]) -> int:
        return sum(self._words(line) in self._seen for line in lines)

    def novelty(self, line: str) -> str:
        """A nearly seen sentence has one other word in the place of a training source's."""
        words = self._words(line)
        if words in self._seen:
            return SEEN
        return NEW if self._gapped.isdisjoint(_with_a_gap(words)) else NEARLY_SEEN

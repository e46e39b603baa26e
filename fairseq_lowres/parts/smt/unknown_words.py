"""Options for the words that the phrase table lacks or hardly knows."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np
from rapidfuzz import fuzz, process

from fairseq_lowres.alignment.lexicon import stem
from fairseq_lowres.alignment.morphology import Table, analyse
from fairseq_lowres.arrays.numbering import Vocabulary, number_distinct
from fairseq_lowres.arrays.ragged import Ragged, concatenated_ranges, equal_ranges, row_numbers
from fairseq_lowres.encoding.word_tokens import is_word
from fairseq_lowres.parts.smt.character_model import respell
from fairseq_lowres.parts.smt.decoder import COLUMN, Options, one_for_one
from fairseq_lowres.parts.smt.phrase_model import PhraseModel

MAX_RARE_COUNT = 2
MAX_GUESSED_LETTERS = 40
MAX_REMEMBERED_WORDS = 50_000
NEIGHBOURS = 5
MIN_SIMILARITY = 55  # per cent
MAX_COMPARED_WORDS = 600
_LAST = chr(sys.maxunicode)

Guess = tuple[list[str], dict[str, float]]


def _bare(word: str) -> str:
    return stem(word, MAX_GUESSED_LETTERS)


class _Dictionary:
    """Words in the order of their letters, which are read forwards by a step of 1, or backwards."""

    def __init__(self, words: list[str], bare: list[str], step: int) -> None:
        spellings = [word[::step] for word in bare]
        order = sorted(range(len(words)), key=spellings.__getitem__)
        self._words, self._spellings = ([own[at] for at in order] for own in (words, spellings))
        self._step = step

    def similar(self, bare: str) -> dict[str, float]:
        """Of those that start with the same two letters, or with more if those are too many."""
        spelling, spellings = bare[:: self._step], self._spellings
        for size in range(2, max(len(spelling), 2) + 1):
            first, end = (bisect_left(spellings, spelling[:size] + tail) for tail in ("", _LAST))
            if end - first <= MAX_COMPARED_WORDS:
                break
        near = process.extract(
            spelling,
            spellings[first:end],
            scorer=fuzz.ratio,
            limit=NEIGHBOURS,
            score_cutoff=MIN_SIMILARITY,
        )
        return {self._words[first + at]: similarity for _, similarity, at in near}


@dataclass
class UnknownWords:
    counts: dict[str, int]  # of the source words in training
    stems: Table
    suffixes: Table
    transliteration: dict[str, str]
    # A word in another script says nothing to the reader, so it may as well be left out.
    may_drop: bool

    @cached_property
    def _dictionaries(self) -> list[_Dictionary]:
        """Two forms of a word share their start if it takes suffixes, and their end if prefixes."""
        words, bare = list(self.counts), list(map(_bare, self.counts))
        return [_Dictionary(words, bare, step) for step in (1, -1)]

    @cached_property
    def _spellings(self) -> dict[str, dict[str, float]]:
        return {}

    def _respelled(self, model: PhraseModel, words: list[str]) -> dict[str, dict[str, float]]:
        """This is the slowest step, and a text's rare words come again, so they are remembered."""
        known = {word: own for word in words if (own := self._spellings.get(word)) is not None}
        if new := [word for word in words if word not in known]:
            if len(self._spellings) > MAX_REMEMBERED_WORDS:
                self._spellings.clear()
            known.update(zip(new, respell(model, new), strict=True))
            self._spellings.update(known)
        return known

    def _neighbours(self, word: str) -> list[tuple[str, float]]:
        by_start, by_end = (own.similar(_bare(word)) for own in self._dictionaries)
        ranked = sorted((by_start | by_end).items(), key=itemgetter(1), reverse=True)
        return [(other, (alike - 100) / 10) for other, alike in ranked if other != word][
            :NEIGHBOURS
        ]

    def _guesses(self, word: str, spellings: dict[str, float] | None) -> Iterator[Guess]:
        def copy(text: str) -> str:
            return "".join(self.transliteration.get(char, char) for char in text) or text

        found: dict[str, dict[str, float]] = defaultdict(dict)
        found[copy(word)]["copied"] = 1
        if spellings is not None:
            root, suffix, known = analyse(word, self.stems, self.suffixes)
            if known or (suffix and not self.may_drop):
                ending = self.suffixes[suffix][0] if suffix else ""
                inflected = (self.stems[root][0] if known else copy(root)) + ending
                found[inflected] |= {"inflected": 1, "inflection": known * len(root) / len(word)}
            for spelling, score in spellings.items():
                found[spelling] |= {"respelled": 1, "respelling": score}
        shared = {"guessed": 1, "guessed_known": float(word in self.counts)}
        yield from (([text], features | shared) for text, features in found.items())
        if spellings is not None and self.may_drop:
            yield [], {"dropped": 1} | shared

    def options(
        self,
        text: Ragged,
        vocabulary: Vocabulary,
        model: PhraseModel,
        character_model: PhraseModel | None,
    ) -> list[Options]:
        """Every word gets at least a copy, so that every sentence can be translated."""
        numbers, kinds = number_distinct(text.values)
        words = list(map(vocabulary.words.__getitem__, numbers.tolist()))
        rare = [
            word
            for word in words
            if self.counts.get(word, 0) <= MAX_RARE_COUNT and len(word) <= MAX_GUESSED_LETTERS
            if is_word(word) and not any(map(str.isdigit, word))
        ]
        spellings: dict[str, dict[str, float]] = {word: {} for word in rare}
        if character_model and rare:
            spellings = self._respelled(character_model, rare)
        guesses = [
            (kind, *guess)
            for kind, word in enumerate(words)
            for guess in self._guesses(word, spellings.get(word))
        ]
        owners, targets, features = zip(*guesses, strict=True)
        guessed = one_for_one(np.array(owners), vocabulary.encode(targets))
        for row, values in zip(guessed.features, features, strict=True):
            for name, value in values.items():
                row[COLUMN[name]] = value

        neighbours = [
            (kind, *found)
            for kind, word in enumerate(words)
            if word in spellings
            for found in self._neighbours(word)
        ]
        borrowed = model.options(vocabulary.encode([other] for _, other, _ in neighbours))
        borrowed.features[:, COLUMN["borrowed"]] = 1
        borrowed.features[:, COLUMN["similarity"]] = np.array([entry[2] for entry in neighbours])[
            borrowed.starts
        ]
        borrowed = borrowed._replace(
            starts=np.array([entry[0] for entry in neighbours], int)[borrowed.starts]
        )
        return [_for_each_occurrence(found, kinds) for found in (guessed, borrowed)]


def _for_each_occurrence(options: Options, kinds: np.ndarray) -> Options:
    """`options.starts` holds the kinds of word, in order."""
    firsts, counts = equal_ranges(options.starts, kinds)
    return options.select(concatenated_ranges(firsts, counts))._replace(starts=row_numbers(counts))

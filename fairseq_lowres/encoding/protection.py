"""Keeping from a model what it must not change, in training and in translating alike.

Marks are taken out, and put back by the word links. Literals, numbers of several parts, names and
unseen characters are hidden behind a placeholder, which the model copies. Plain numbers stay
visible, because the words around them inflect, and are checked afterwards.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import regex

from fairseq_lowres.caches import word_cache
from fairseq_lowres.corpus.records import Pair, Sentence, Word, shared_word, text_of, texts_of
from fairseq_lowres.encoding import casing
from fairseq_lowres.encoding.conventions import MIN_SYMBOL_COUNT, SYMBOLS, Conventions, kind_of_name
from fairseq_lowres.encoding.marks import PAIRED_SIGNS, Mark, marks_in
from fairseq_lowres.encoding.orthography import SPACE
from fairseq_lowres.encoding.terms import FindTerms, Term
from fairseq_lowres.encoding.word_tokens import GLUE
from fairseq_lowres.encoding.wordlists import (
    WORD,
    Wordlists,
    common_stems,
    count_parts,
    usual_forms,
)
from fairseq_lowres.text.markup import LITERAL, MARK, replace_markup
from fairseq_lowres.text.normalization import PLACEHOLDER
from fairseq_lowres.text.numbers import DIGITS, NUMBER, WHOLE_NUMBER, in_digits
from fairseq_lowres.text.subwords import WORD_START

_LATIN_WORD = r"(?<![\p{L}\p{M}])\p{Latin}(?:[\p{Latin}0-9]|[-.'&_/:+=?#%]+(?=[\p{Latin}0-9]))*"
_CODE_WORD = r"(?<!\p{L})[A-Za-z]++-?\d[A-Za-z0-9]*+(?:[-.]\d++)*+"  # such as A4 or COVID-19
_JOINED = regex.compile(r"[\p{Latin}\d]")
_LETTER = regex.compile(r"[\p{L}\p{M}]")

# Anything longer is a key, a rule of dashes or the like.
MAX_WORD_LETTERS = 400
MAX_VISIBLE_DIGITS = 6
# Punctuation is learned from fewer examples than a symbol is.
MIN_PUNCTUATION_COUNT = 5
# What the training targets copy less often than this is left for the model to translate.
MIN_COPY_RATE = 0.75
# One training pair in so many is given a placeholder, as real ones may be too few to learn from.
TEACHING_INTERVAL = 30

# What a span is: markup that comes out exactly, a number, a word that is copied, or the
# translation of a term.
VERBATIM, NUMERIC, COPIED, TERM = range(4)
Hidden = tuple[str, int]


class Span(NamedTuple):
    text: str
    kind: int
    word: int  # the place of its word in the protected sentence


@dataclass
class Protected:
    original: Sentence
    sentence: Sentence = field(default_factory=list)  # as the model sees it
    hidden: list[Span] = field(default_factory=list)  # one for each placeholder
    marks: list[Mark] = field(default_factory=list)
    case: str = casing.ORDINARY
    translatable: bool = False

    @property
    def hidden_terms(self) -> list[str]:
        return [span.text for span in self.hidden if span.kind == TERM]


@dataclass
class Protector:
    alphabet: str
    carry_latin: bool
    # The Latin words that the targets translate, and the numbers that they spell out.
    translated: list[str]
    conventions: Conventions
    words: Wordlists

    @classmethod
    def learn(cls, pairs: Sequence[Pair]) -> "Protector":
        sources, targets = [text_of(pair.source) for pair in pairs], [pair.target for pair in pairs]
        conventions = Conventions.learn(sources, targets)
        sides = [
            [way.to_model(replace_markup(line, " ")) for line in side]
            for side, way in ((sources, conventions.source), (targets, conventions.target))
        ]
        known = {
            char
            for char, count in count_parts(sides[0], iter).items()
            if _LETTER.match(char)
            or count >= (MIN_SYMBOL_COUNT if char in SYMBOLS else MIN_PUNCTUATION_COUNT)
        }
        alphabet = "".join(sorted(known - {WORD_START, GLUE, SPACE}))
        words = Wordlists.of(source=usual_forms(sides[0]), target=usual_forms(sides[1]))
        protector = cls(alphabet, conventions.source.script != "Latin", [], conventions, words)
        seen: Counter[str] = Counter()
        copied: Counter[str] = Counter()
        doubtful = set(
            filter(protector._find_doubtful, set(chain.from_iterable(map(str.split, sources))))
        )
        for line, target in zip(sources, targets, strict=True):
            for word in filter(doubtful.__contains__, line.split()):
                for text in protector._doubtful(word):
                    seen[text] += 1
                    copied[text] += _find(text, target) is not None
        rare = (
            text
            for text, count in seen.items()
            if count > 1 and copied[text] < MIN_COPY_RATE * count
        )
        return replace(protector, translated=sorted(rare))

    def knowing(self, words: Sequence[str], letters: Iterable[str]) -> "Protector":
        """One that leaves these words, and other words of these letters, to the model."""
        wider = replace(self, alphabet="".join(sorted(set(self.alphabet).union(letters, *words))))
        units = (text for word in words for text in wider._doubtful(word) if not text.isdecimal())
        wider = replace(wider, translated=sorted({*self.translated, *units}))
        wider._exempt = frozenset(part.lower() for word in words for part in WORD.findall(word))
        return wider

    def __post_init__(self) -> None:
        self._known, self._translated = frozenset(self.alphabet), frozenset(self.translated)
        self._exempt: frozenset[str] = frozenset()
        small = sum(char.islower() and char > "\u024f" for char in self.alphabet)
        self._has_case = not self.carry_latin or small > 15
        self._literals = word_cache(self._hide_literals)
        self._unknowns = word_cache(self._hide_unknowns)
        self._doubtful = word_cache(self._find_doubtful)
        self._is_plain = word_cache(self._hides_nothing)

    @cached_property
    def _markup(self) -> regex.Pattern[str]:
        unseen = regex.escape("".join(sorted(set(PAIRED_SIGNS) - self._known)) + PLACEHOLDER)
        return regex.compile(f"(?P<mark>{MARK})|{LITERAL}|(?P<mark>[{unseen}])")

    @cached_property
    def _units(self) -> regex.Pattern[str]:
        always = "|".join([_CODE_WORD, *[_LATIN_WORD] * self.carry_latin])
        return regex.compile(rf"(?P<always>{always})|(?P<number>{NUMBER})|{WORD.pattern}|\X")

    def _hide_literals(self, word: str) -> tuple[str, list[str], list[tuple[int, str]]]:
        """The word with placeholders, what they hide, and where each of its marks stood."""
        text, literals, marks, done = "", [], [], 0
        for found in self._markup.finditer(word):
            text, done = text + word[done : found.start()], found.end()
            if found["mark"]:
                marks.append((len(text), found[0]))
            else:
                text += PLACEHOLDER
                literals.append(found[0])
            if len(text) + len(marks) > MAX_WORD_LETTERS:
                break
        if len(text) + len(marks) + len(word) - done > MAX_WORD_LETTERS:
            return PLACEHOLDER, [word], []
        return self.conventions.source.to_model(text + word[done:]), literals, marks

    def _hide_unknowns(self, word: str, first: bool) -> tuple[str, list[Hidden]]:
        """Likewise. A placeholder that the word already has stands for a literal."""
        text, hidden = "", []
        for unit in self._units.finditer(word):
            if (kind := self._kind(unit, first)) is None:
                text += unit[0]
            else:
                text += PLACEHOLDER
                hidden.append((unit[0], kind))
        return text, hidden

    def _hides_nothing(self, word: str) -> bool:
        if not word or self._hide_literals(word) != (word, [], []):
            return False
        return not (self._hide_unknowns(word, False)[1] or self._hide_unknowns(word, True)[1])

    def _kind(self, unit: regex.Match[str], first: bool) -> int | None:
        text = unit[0]
        if text[0] == PLACEHOLDER:
            return VERBATIM
        if unit["number"]:
            plain = text.isdecimal() and len(text) <= MAX_VISIBLE_DIGITS
            copied = self._known.issuperset(text) and text not in self._translated
            return None if plain and copied else NUMERIC
        if text in self._translated:
            return None
        unknown = unit["always"] or not self._known.issuperset(text)
        return COPIED if unknown or self._is_name(text, first) else None

    def _is_name(self, text: str, first: bool) -> bool:
        names, key = self.conventions.names, text.lower()
        if not names or not _LETTER.match(text) or key in self.words.source or key in self._exempt:
            return False
        return kind_of_name(text, first, self.words.source_stems) in names

    def is_new(self, word: str) -> bool:
        """Whether the corpus is known to lack the word."""
        listed = self.words.source
        return word.lower() not in listed if listed else bool(self._unknowns(word, False)[1])

    def _find_doubtful(self, word: str) -> list[str]:
        """The Latin words and the numbers, which the targets may copy or translate."""
        units = self._units.finditer(self._hide_literals(word)[0])
        return [unit[0] for unit in units if unit["always"] or unit[0].isdecimal()]

    def segment(self, sentence: Sentence) -> Sentence:
        """Cuts text without spaces into words. Doing it again changes nothing."""
        way = self.conventions.source
        if not way.segmenter:
            return sentence
        return [shared_word(text, tags) for word, tags in sentence for text in way.segment(word)]

    def protect(self, sentence: Sentence, find_terms: FindTerms | None = None) -> Protected:
        result, words = Protected(sentence), self.segment(sentence)
        given = texts_of(words)
        plain = not find_terms and all(map(self._is_plain, given))
        texts = given if plain else [self._literals(word)[0] for word in given]
        if self._has_case:
            result.case, texts = self._recase(texts)
        if plain and texts == given:  # as most sentences are
            result.sentence, result.translatable = list(words), any(map(_LETTER.search, given))
            return result
        parts = list(map(self._literals, given))
        spans = [(literal, VERBATIM) for _, own, _ in parts for literal in own]
        if find_terms and (terms := find_terms(line := " ".join(texts))):
            texts = self._hide_terms(line, terms, spans)
        literals = iter(spans)
        for word, text, (bare, _, marks) in zip(words, texts, parts, strict=True):
            if marks:
                _add_marks(result, bare, marks)
            if not text:
                continue
            text, hidden = self._unknowns(text, not result.translatable)
            if hidden:
                _add_word(result, Word(text, word.tags), hidden, literals)
            else:
                result.sentence.append(word if text == word.text else shared_word(text, word.tags))
            result.translatable = result.translatable or bool(_LETTER.search(text))
        return result

    def _hide_terms(self, line: str, terms: list[Term], spans: list[Hidden]) -> list[str]:
        """Adds to `spans`. A term takes the place of its last word, and leaves the rest empty."""
        for start, end, forms, hidden, _ in reversed(terms):
            words = line[start:end].split(" ")
            if hidden or any(self._unknowns(word, not start)[1] for word in words):
                spans.insert(line.count(PLACEHOLDER, 0, start), (forms[0], TERM))
                line = line[:start] + "\0" * (len(words) - 1) + PLACEHOLDER + line[end:]
        joined = line.split(" ")
        return [text for one in joined for text in (*[""] * one.count("\0"), one.replace("\0", ""))]

    def _recase(self, words: list[str]) -> tuple[str, list[str]]:
        line = " ".join(words)
        case = casing.find_case(line, lambda: self.words.source)
        if case in (casing.CAPITALS, casing.TITLE):
            line = casing.in_ordinary_case(line, case, self.words.source, self.words.source_stems)
            if not self.conventions.capitalizes:
                line = casing.with_case(line, casing.LOWER, lambda: self.words.source)
            return case, line.split(" ")
        if case == casing.QUOTED:
            return case, casing.with_plain_quotes(line, self.words.source).split(" ")
        if case == casing.LOWER and not self.conventions.capitalizes:
            return casing.ORDINARY, words
        return case, words

    def protect_pair(self, pair: Pair) -> Pair:
        """Hides on both sides what the source hides and the target copies, and drops marks."""
        source, target = self.protect(pair.source), _without_marks(pair.target)
        if not (source.sentence and target):
            return Pair(_words_of(text_of(pair.source), pair.source), " ".join(pair.target.split()))
        sentence = [[word.text] for word in source.sentence] if source.hidden else []
        for span in source.hidden:
            at = _find(span.text, target)
            if at is not None:
                target = target[:at] + PLACEHOLDER + target[at + len(span.text) :]
            own = sentence[span.word]
            before, _, own[-1] = own[-1].partition(PLACEHOLDER)
            own[-1:-1] = before, span.text if at is None else PLACEHOLDER
        if source.case in (casing.CAPITALS, casing.TITLE):
            target = self._in_ordinary_case(target)
        words = source.sentence
        if source.hidden:
            shown = zip(map("".join, sentence), words, strict=True)
            words = [new for text, word in shown for new in _words_of(text, [word])]
        return Pair(words, self.conventions.target.target_to_model(target))

    def protect_target(self, line: str) -> str:
        """For text with no source: hides what a source would have had hidden."""
        line = replace_markup(_without_marks(line), PLACEHOLDER)
        line = WHOLE_NUMBER.sub(
            lambda found: found[0] if found[0].isdecimal() else PLACEHOLDER, line
        )
        return self.conventions.target.target_to_model(line)

    def _in_ordinary_case(self, target: str) -> str:
        case = casing.find_case(target, lambda: self.words.target)
        if case not in (casing.CAPITALS, casing.TITLE) or not any(
            map(str.islower, self._target_stems)
        ):
            return target
        return casing.in_ordinary_case(target, case, self.words.target, self._target_stems)

    @cached_property
    def _target_stems(self) -> Counter[str]:
        return common_stems(self.words.target.values())


def _add_marks(result: Protected, word: str, found: list[tuple[int, str]]) -> None:
    """A mark that stands alone leans on the word before it if it closes, and else on the next."""
    place = len(result.sentence)
    for mark in marks_in(word, found, place):
        if not word and mark.closes and place:
            mark = Mark(" " * (mark.text == found[0][1]) + mark.text, place - 1, True, True)
        elif not word:
            mark = Mark(mark.text + " " * (mark.text == found[-1][1]), place, False, True)
        result.marks.append(mark)


def _add_word(
    result: Protected, word: Word, hidden: list[Hidden], literals: Iterator[Hidden]
) -> None:
    """A run of hidden things, such as a full name, is one placeholder."""
    sentence, spans, (text, *between) = result.sentence, result.hidden, word.text.split(PLACEHOLDER)
    parted = result.marks and result.marks[-1].word >= len(sentence) - 1
    gap = ""
    if sentence and sentence[-1].text[-1] == PLACEHOLDER and not (text or parted):
        text, gap = sentence.pop().text, " "
    for (own, kind), after in zip(hidden, between, strict=True):
        if kind == VERBATIM:
            literal, kind = next(literals)
            own = literal + own[1:]
        if text.endswith(PLACEHOLDER) and spans[-1].kind == kind != TERM:
            spans[-1] = spans[-1]._replace(text=spans[-1].text + gap + own)
        else:
            if gap:
                sentence.append(Word(text, word.tags))
                text = ""
            spans.append(Span(own, kind, len(sentence)))
            text += PLACEHOLDER
        text, gap = text + after, ""
    sentence.append(Word(text, word.tags))


def _words_of(text: str, like: Sentence) -> Sentence:
    return [shared_word(part, like[0].tags) for part in text.split()]


def _without_marks(target: str) -> str:
    return " ".join(replace_markup(target, lambda found: "" if found["mark"] else found[0]).split())


def _find(text: str, target: str) -> int | None:
    """Where the target has the text on its own. A number may be in other digits."""
    if DIGITS.search(text):
        text, target = in_digits(text), in_digits(target)
    at = -1
    while (at := target.find(text, at + 1)) >= 0:
        if not _JOINED.search(target[max(at - 1, 0) : at] + target[at + len(text) :][:1]):
            return at
    return None


def teach_placeholder(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """Now and then, hide a word that both sides share, or else add a placeholder to both."""
    generator = random.Random(0)
    for number, pair in enumerate(pairs, 1):
        if number % TEACHING_INTERVAL or PLACEHOLDER in pair.target:
            yield pair
            continue
        source, target = list(pair.source), pair.target.split()
        shared = [at for at, word in enumerate(source) if target.count(word.text) == 1]
        if shared:
            at = generator.choice(shared)
            target[target.index(source[at].text)] = PLACEHOLDER
            source[at] = Word(PLACEHOLDER, source[at].tags)
        else:
            side = generator.randrange(2)
            source.insert(side * len(source), Word(PLACEHOLDER, generator.choice(source).tags))
            target.insert(side * len(target), PLACEHOLDER)
        yield Pair(source, " ".join(target))

"""The last check of a translation, and putting back what was kept from the model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property

import regex

from fairseq_lowres.caches import word_cache
from fairseq_lowres.corpus.records import text_of, texts_of
from fairseq_lowres.encoding import casing
from fairseq_lowres.encoding.conventions import QUOTES
from fairseq_lowres.encoding.linking import Link, link_words
from fairseq_lowres.encoding.marks import (
    BRACKETS,
    QUOTE,
    Mark,
    gap_for,
    is_balanced,
    place_marks,
    signs_in,
)
from fairseq_lowres.encoding.protection import COPIED, NUMERIC, TERM, Protected, Protector, Span
from fairseq_lowres.encoding.wordlists import WORD
from fairseq_lowres.text.markup import around_markup
from fairseq_lowres.text.normalization import PLACEHOLDER
from fairseq_lowres.text.numbers import DIGITS, WHOLE_NUMBER, in_digits
from fairseq_lowres.text.scripts import script_of_letter, transliteration

FindLinks = Callable[[], list[Link] | None] | None

_BRACKET_SIGNS = "".join([*BRACKETS, *BRACKETS.values()])
_LATIN_PUNCTUATION = str.maketrans("،؛؟۔।॥。", ",;?....")
_FILLED = rf"[\d{PLACEHOLDER}]"
# Where a model has joined two things that would then be read as one number or one word.
_JOINT = regex.compile(
    rf"(?<={_FILLED})[-–—/.,:×](?={_FILLED})|(?<=[\p{{Latin}}\d{PLACEHOLDER}])(?={PLACEHOLDER})"
    rf"|(?<={PLACEHOLDER})(?=[\p{{Latin}}\d])|(?<=^|\s)[-+](?={_FILLED})"
)
_STUTTER = regex.compile(r"(?<!\S)(\p{L}[\p{L}\p{M}]*+) \1(?![\w'’-])|,[,.]")
_LONE_SIGN = regex.compile(r"(?<!\S)(?=\p{M})[\p{InSC=Vowel_Dependent}\p{InSC=Virama}]")
_EMPTY_PAIR = regex.compile(rf"\(\)|\[\]|[{QUOTES}]{{2}}")


class Restorer:
    def __init__(self, protector: Protector) -> None:
        self.words, self.conventions = protector.words, protector.conventions
        source, target = self.conventions.source.script, self.conventions.target.script
        self._foreign_script = source if source != target else ""
        self.is_foreign = word_cache(self._is_foreign)
        # The symbols that a model can neither have been shown nor have learned to write.
        self.symbols = "".join(set(self.conventions.rare_symbols) - set(protector.alphabet))
        signs = re.escape(PLACEHOLDER + _BRACKET_SIGNS + self.symbols)
        # For every word of every option. `regex` would wait for the other threads at each call.
        self._conserved = re.compile(rf"\d+|[{signs}]")
        self._delicate = regex.compile(rf"[\d{signs}{QUOTES}]")

    def _is_foreign(self, word: str) -> bool:
        script = self._foreign_script
        if script and self.conventions.target.script == "Latin":  # its marks and punctuation too
            names = (unicodedata.name(char, "") for char in word if not char.isdecimal())
            if any(name.startswith(script.upper()) for name in names):
                return True
        return bool(script) and script in map(script_of_letter, word)

    def conserved(self, text: str) -> list[str]:
        """What a translation must have exactly as often as its source."""
        if not self._conserved.search(text):
            return []
        return sorted(map(in_digits, self._conserved.findall(text)))

    def spelt_numbers(self, source: str) -> list[str]:
        """The numbers that a translation may add, as the source has them in words."""
        known = self.conventions.number_words
        return (
            [known[word] for word in WORD.findall(source.lower()) if word in known] if known else []
        )

    def faults(self, source: str, translation: str) -> int:
        """How many things are lost, doubled or invented, or left in the source's script."""
        faults = sum(map(self.is_foreign, translation.split())) if self._foreign_script else 0
        wanted, found = self.conserved(source), self.conserved(translation)
        if wanted != found:
            lost, added = Counter(wanted) - Counter(found), Counter(found) - Counter(wanted)
            faults += lost.total() + (added - Counter(self.spelt_numbers(source))).total()
        return faults

    def transliterate(self, text: str) -> str:
        """Words of the source's script. Latin ones stay, as there is no table to respell them."""
        source, target = self._foreign_script, self.conventions.target.script
        if source and target == "Latin":
            from anyascii import anyascii

            text = WORD.sub(
                lambda word: anyascii(word[0]) if self.is_foreign(word[0]) else word[0], text
            )
            return text.translate(_LATIN_PUNCTUATION)
        return text.translate(_table(source, target)) if source else text

    def restore(self, translation: str, source: Protected, links: FindLinks = None) -> str:
        way, shown = self.conventions.target, text_of(source.sentence)
        if terms := source.hidden and source.hidden_terms:
            translation = translation if source.translatable else shown
        elif not source.translatable or (translation == shown and not self._foreign_script):
            return self._copy(source)
        if source.case:
            translation = casing.with_case(translation, source.case, lambda: self.words.target)
        words = translation.split()
        if self._foreign_script and any(map(self.is_foreign, words)):
            words = list(map(self.transliterate, words))
        if source.marks or self._delicate.search(shown) or self._delicate.search(translation):
            words = _Mending(self, source, words, links).finish()
        text = _LONE_SIGN.sub(_as_letter, way.from_model(way.join(words)))
        if _STUTTER.search(text) and not any(
            map(_STUTTER.search, (text_of(source.original), *terms))
        ):
            keep = self.conventions.reduplicates
            text = _STUTTER.sub(
                lambda found: (found[0] if keep else found[1]) if found[1] else found[0][1], text
            )
        return text

    def _copy(self, source: Protected) -> str:
        """A sentence that the model has left as it was, or was never shown."""

        def convert(prose: str) -> str:
            return WHOLE_NUMBER.sub(lambda found: self.number(found[0]), self.transliterate(prose))

        return around_markup(text_of(source.original), convert)

    def number(self, text: str) -> str:
        return in_digits(text, self.conventions.zero)


def _as_letter(sign: regex.Match[str]) -> str:
    """No word starts with a vowel sign or a virama, so it becomes the vowel's letter, or goes."""
    script, is_vowel, vowel = unicodedata.name(sign[0]).partition(" VOWEL SIGN ")
    try:
        return unicodedata.lookup(f"{script} LETTER {vowel}") if is_vowel else ""
    except KeyError:
        return sign[0]


@cache
def _table(source: str, target: str) -> dict[int, str]:
    return str.maketrans(transliteration(source, target))


class _Mending:
    """One translation's words. Until the end, a word that goes leaves an empty one behind."""

    def __init__(
        self, restorer: Restorer, source: Protected, words: list[str], links: FindLinks
    ) -> None:
        self._restorer, self._source, self._find_links = restorer, source, links
        self._shown, self._words = texts_of(source.sentence), words
        self._as_given = words.copy()
        self._lost: list[tuple[int, str]] = []
        self._settled: dict[int, int] = {}  # the source word of some target words

    @cached_property
    def _links(self) -> set[Link]:
        return set((self._find_links and self._find_links()) or ())

    def finish(self) -> list[str]:
        self._mend_numbers()
        self._part_joints()
        marks = self._mend_signs()
        self._fill_placeholders()
        if not (marks or self._lost):
            return list(filter(None, self._words))
        lexicon = self._restorer.words.translations
        partners = link_words(self._shown, self._as_given, self._links, lexicon)
        kept = [at for at, word in enumerate(self._words) if word]
        words = [self._words[at] for at in kept]
        sources = [self._settled.get(at, partners[at]) for at in kept]
        length = len(self._shown)
        for word, text in sorted(self._lost):
            gap = gap_for(sources, word + (word == length - 1 > 0), length, True)
            if gap == len(words) and words and (end := regex.search(r"[.!?।۔。]+$", words[-1])):
                words[-1], text = words[-1][: end.start()], text + end[0]
            words.insert(gap, text)
            sources.insert(gap, word)
        if marks and words:
            return list(filter(None, place_marks(words, sources, marks, length)))
        return list(filter(None, words)) or [mark.text.strip() for mark in marks]

    def _part_joints(self) -> None:
        shown = " ".join(self._shown)
        for at, word in enumerate(self._words):
            if _JOINT.search(word):
                self._words[at] = _JOINT.sub(lambda joint: _parted(joint, shown), word)

    def _mend_numbers(self) -> None:
        """A number that the source lacks stands where the model garbled one, or else it goes."""
        restorer, words = self._restorer, self._words
        missing = [
            (at, in_digits(number))
            for at, word in enumerate(self._shown)
            for number in DIGITS.findall(word)
        ]
        allowed, spare = restorer.spelt_numbers(" ".join(self._shown)), []
        for at, word in enumerate(words):
            for found in DIGITS.finditer(word):
                value = in_digits(found[0])
                if own := next((one for one in missing if one[1] == value), None):
                    missing.remove(own)
                    self._settled[at] = own[0]
                elif value in allowed:
                    allowed.remove(value)
                else:
                    spare.append((at, found))
        stand_ins, self._lost = missing[: len(spare)], missing[len(spare) :]
        for order, (at, found) in reversed(list(enumerate(spare))):
            before, after = words[at][: found.start()], words[at][found.end() :]
            if order < len(stand_ins):
                self._settled[at], value = stand_ins[order]
                words[at] = before + value + after
            else:
                before = regex.sub(r"(?:-|(?<=\d)[.,:])$", "", before)
                self._drop(at, before, regex.sub(r"^(?:[.,:](?=\d)|[\p{L}\p{M}%-]*)", "", after))
        self._lost = [(at, restorer.number(number)) for at, number in self._lost]
        for at, word in enumerate(words):
            if not word.isalpha():
                words[at] = restorer.number(word) if DIGITS.search(word) else word
                if any(sign in word for sign in restorer.symbols):
                    self._drop(at, words[at].translate(dict.fromkeys(map(ord, restorer.symbols))))

    def _drop(self, at: int, before: str, after: str = "") -> None:
        """Keeps what stood around something. Punctuation that is left alone joins its neighbour."""
        left = _EMPTY_PAIR.sub("", before + after).strip()
        earlier = next((place for place in range(at - 1, -1, -1) if self._words[place]), None)
        if regex.fullmatch(r"[.,;:!?।۔،؟]*", left):
            if earlier is not None and self._words[earlier][-1] not in ".,;:!?।۔،؟":
                self._words[earlier] += left[-1:]
            left = ""
        self._words[at] = left

    def _mend_signs(self) -> list[Mark]:
        """Brackets or quotation marks that do not answer the source's give way to those."""
        wanted, found = signs_in(self._shown), signs_in(self._words)
        added: list[Mark] = []
        for name in dict.fromkeys(mark.name for mark in (*wanted, *found)):
            own, given = ([mark for mark in some if mark.name == name] for some in (wanted, found))
            if name == QUOTE:
                # A quotation that goes on in another line has nothing to be checked against.
                right = not is_balanced(own) or (is_balanced(given) and bool(given) >= bool(own))
            else:
                right = [mark.text for mark in own] == [mark.text for mark in given]
            if not right:
                for mark in given:
                    self._drop(mark.word, self._words[mark.word].replace(mark.text, "", 1))
                quotes = self._restorer.conventions.quotes if name == QUOTE else ""
                added += (
                    mark._replace(text=quotes[mark.after]) if quotes else mark for mark in own
                )
        # Signs go outside the tags of the same word.
        marks = [*(one for one in added if not one.after), *self._source.marks]
        marks += (one for one in added if one.after)
        return sorted(marks, key=lambda mark: (mark.word, mark.after)) if added else marks

    def _fill_placeholders(self) -> None:
        """Each goes where the links say, or else they keep their order."""
        spans, words = self._source.hidden, self._words
        slots = [at for at, word in enumerate(words) for _ in range(word.count(PLACEHOLDER))]
        links = self._links if max(len(spans), len(slots)) > 1 else set()
        offers = sorted(
            ((span.word, word) not in links, abs(own - slot), own, slot)
            for own, span in enumerate(spans)
            for slot, word in enumerate(slots)
        )
        texts, left = [""] * len(slots), dict(enumerate(spans))
        for _, _, own, slot in offers:
            if own in left and not texts[slot]:
                texts[slot] = self._text_of(span := left.pop(own), not (slot or slots[slot]))
                self._settled[slots[slot]] = span.word
        self._lost += ((span.word, self._text_of(span)) for span in left.values())
        fillings = iter(texts)
        for at in dict.fromkeys(slots):
            first, *rest = words[at].split(PLACEHOLDER)
            own_texts = [next(fillings) for _ in rest]
            words[at] = first + "".join(map(str.__add__, own_texts, rest))
            if not any(own_texts):
                self._drop(at, words[at])

    def _text_of(self, span: Span, first: bool = False) -> str:
        if span.kind == TERM:
            case = self._source.case
            if case in (casing.CAPITALS, casing.TITLE):
                return casing.with_case(span.text, case, dict)
            start = WORD.search(text_of(self._source.original))
            raised = first and start and start[0][0].isupper() and span.text.split()[0].islower()
            return casing.capitalized(span.text) if raised else span.text
        if span.kind != COPIED:
            return self._restorer.number(span.text) if span.kind == NUMERIC else span.text
        text = self._restorer.conventions.source.from_model(span.text)
        return self._restorer.transliterate(
            text.upper() if self._source.case == casing.CAPITALS else text
        )


def _parted(joint: regex.Match[str], source: str) -> str:
    """Unless the source has the same joint."""
    around = joint.string[max(joint.start() - 1, 0) : joint.end() + 1]
    if around in source and (joint.start() or f" {around}" in f" {source}"):
        return joint[0]
    return f"{joint[0]} " if joint[0] in ",.:" else " " * bool(joint.start())

"""Applying rules to a sentence.

Written rules claim their words first and induced ones after them, each by longest match.
What is left goes through the lexicon, then stem and suffix, and is otherwise carried over.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, count, product
from typing import NamedTuple

from fairseq_lowres.alignment.morphology import analyse
from fairseq_lowres.caches import word_cache
from fairseq_lowres.encoding.word_tokens import is_word
from fairseq_lowres.parts.rules.syntax import (
    ANY_STEM,
    LISTED_STEM,
    Rule,
    Tokens,
    has_wildcard,
    is_wildcard,
)
from fairseq_lowres.text.scripts import attach

_WITHOUT_STAR = {"stems": slice(-1), "suffixes": slice(1, None), "lexicon": slice(None)}


class Step(NamedTuple):
    size: int
    target: Tokens
    rules: tuple[Rule, ...]


class _Filed(NamedTuple):
    order: int
    tokens: Tokens
    anchor: int  # the place of the two tokens under which it is filed
    rule: Rule


def _rank(rule: Rule, order: int) -> tuple[object, ...]:
    """The lowest goes first."""
    exact = not has_wildcard(rule.before + rule.source + rule.after)
    context = len(rule.before) + len(rule.after)
    return bool(rule.count), -len(rule.source), -context, not exact, -rule.count, order


def _key(token: str) -> str:
    """A wildcard is filed under its last letter."""
    return ANY_STEM + token[1:][-1:] if is_wildcard(token) else token


class Transfer:
    def __init__(
        self, rules: Iterable[Rule], transliteration: dict[str, str], copy_stems: bool
    ) -> None:
        """Without `copy_stems`, a suffix is changed only after a listed stem."""
        self._transliteration, self._copy_stems = str.maketrans(transliteration), copy_stems
        self._lexicon: dict[str, Rule] = {}
        self._stems: dict[str, Rule] = {}
        self._suffixes: dict[str, Rule] = {}
        # By the keys of two neighbouring tokens of each.
        self._patterns: dict[Tokens, list[_Filed]] = {}
        self._orders = count()
        tables = {"stems": self._stems, "suffixes": self._suffixes, "lexicon": self._lexicon}
        # Written rules first, then the commonest.
        for rule in sorted(rules, key=lambda rule: -rule.count or -math.inf):
            if (kind := rule.kind) in tables:
                tables[kind].setdefault(rule.source[0][_WITHOUT_STAR[kind]], rule)
            else:
                self._file(rule)
        self._written = {word for word, rule in self._lexicon.items() if not rule.count}
        self._written_stems = {stem for stem, rule in self._stems.items() if not rule.count}
        self._written_suffixes = {end for end, rule in self._suffixes.items() if not rule.count}
        self._word = word_cache(self._translate_word)
        self._starting = word_cache(self._patterns_at)

    def add_patterns(self, rules: Iterable[Rule]) -> None:
        """Of several words each. They come after the equal rules that it has."""
        for rule in rules:
            self._file(rule)
        self._starting = word_cache(self._patterns_at)

    def _file(self, rule: Rule) -> None:
        tokens, anchor = rule.before + rule.source + rule.after, 0
        key = tokens[:2]
        if has_wildcard(tokens):
            anchor = min(
                range(len(tokens) - 1),
                key=lambda at: sum(map(is_wildcard, tokens[at : at + 2])),
                default=0,
            )
            key = _key(tokens[anchor]), _key(tokens[anchor + 1]) if tokens[1:] else ANY_STEM
        self._patterns.setdefault(key, []).append(_Filed(next(self._orders), tokens, anchor, rule))

    def _patterns_at(self, token: str, following: str) -> list[_Filed]:
        keys = ({word, ANY_STEM + word[-1:], ANY_STEM} for word in (token, following))
        return [found for key in product(*keys) for found in self._patterns.get(key, ())]

    def _fits(self, wanted: str, token: str) -> bool:
        if not is_wildcard(wanted):
            return wanted == token
        stem = token.removesuffix(wanted[1:])
        listed = wanted[0] != LISTED_STEM or stem in self._written_stems
        return token.endswith(wanted[1:]) and is_word(stem) and listed

    def _copy(self, text: str) -> str:
        return text.translate(self._transliteration) or text

    def _stem(self, stem: str) -> tuple[str, tuple[Rule, ...]]:
        if rule := self._stems.get(stem):
            return rule.target[0].removesuffix(ANY_STEM), (rule,)
        return self._copy(stem), ()

    def _translate_word(self, token: str) -> Step:
        if rule := self._lexicon.get(token) or self._lexicon.get(token.lower()):
            return Step(1, rule.target, (rule,))
        stem, suffix, known = analyse(token, self._written_stems, self._written_suffixes)
        if not (known and suffix):
            stem, suffix, known = analyse(token, self._stems, self._suffixes)
        if not is_word(token) or not (known or self._copy_stems):
            return Step(1, (self._copy(token),), ())
        text, used = self._stem(stem)
        if suffix:
            rule = self._suffixes[suffix]
            text, used = attach(text, rule.target[0][1:]), (*used, rule)
        return Step(1, (text,), used)

    def _apply(self, rule: Rule, tokens: Sequence[str]) -> Step:
        for wanted, token in zip(rule.source, tokens, strict=True):
            if is_wildcard(wanted):
                stem, used = self._stem(token.removesuffix(wanted[1:]))
                target = (attach(stem, new[1:]) if is_wildcard(new) else new for new in rule.target)
                return Step(len(tokens), tuple(target), (rule, *used))
        return Step(len(tokens), rule.target, (rule,))

    def steps(self, tokens: Sequence[str]) -> list[Step]:
        matches = []
        for at, patterns in enumerate(map(self._starting, tokens, [*tokens[1:], ""])):
            for order, wanted, anchor, rule in patterns:
                found = tuple(tokens[max(at - anchor, 0) : at - anchor + len(wanted)])
                if found == wanted or (
                    len(found) == len(wanted) and all(map(self._fits, wanted, found))
                ):
                    matches.append((_rank(rule, order), at - anchor + len(rule.before), rule))
        steps: list[Step | None] = list(map(self._word, tokens))
        claimed = bytearray(len(tokens))
        for _, start, rule in sorted(matches):
            end = start + len(rule.source)
            words = tokens[start:end]
            if not any(claimed[start:end]) and (not rule.count or self._written.isdisjoint(words)):
                claimed[start:end] = b"\1" * len(words)
                steps[start:end] = [self._apply(rule, words), *[None] * (len(words) - 1)]
        return list(filter(None, steps))

    def translate(self, tokens: Sequence[str]) -> list[str]:
        return [token for step in self.steps(tokens) for token in step.target]

    def other_readings(self, tokens: Sequence[str]) -> list[list[str]]:
        """Word by word, and then also with the words that the lexicon lacks left as they are."""
        steps = list(map(self._word, tokens))
        listed = (
            step.target if step.rules and step.rules[0].kind == "lexicon" else (self._copy(token),)
            for token, step in zip(tokens, steps, strict=True)
        )
        return [[word for step in steps for word in step.target], [*chain.from_iterable(listed)]]

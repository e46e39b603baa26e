"""Rules, and the plain text in which they are kept.

A line is a pattern, a tab, a translation and, if the rule is induced, a tab and its count.
"""

import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from fairseq_lowres.caches import word_cache
from fairseq_lowres.corpus.dictionaries import typed_rows
from fairseq_lowres.corpus.lines import write_lines
from fairseq_lowres.encoding.conventions import Conventions
from fairseq_lowres.encoding.word_tokens import GLUE, is_word, split_word
from fairseq_lowres.errors import UserError
from fairseq_lowres.progress import tracked
from fairseq_lowres.text.languages import find_language
from fairseq_lowres.text.normalization import PLACEHOLDER, fold, normalize

ANY_STEM, LISTED_STEM = "*", "+"
NOTHING = "∅"
_WILDCARDS, _first_letter = frozenset([ANY_STEM, LISTED_STEM]), itemgetter(0)
_RESERVED = re.compile(rf"[][*+#{NOTHING}{PLACEHOLDER}]")
_CLOSING = re.compile("[.,;:!?।॥۔،؛؟]")
_PATTERN = re.compile(r"(?:\[([^][]+)\])?([^][]+)(?:\[([^][]+)\])?")

Tokens = tuple[str, ...]


class Rule(NamedTuple):
    before: Tokens
    source: Tokens
    after: Tokens
    target: Tokens
    count: int = 0  # type: ignore[assignment]  # 0 if a person wrote it
    origin: str = ""

    @property
    def pattern(self) -> str:
        before, after = (
            f"[{' '.join(side)}]" if side else "" for side in (self.before, self.after)
        )
        return f"{before} {' '.join(self.source)} {after}".strip()

    @property
    def is_stem(self) -> bool:
        return _is_stem(self.source[0])

    @property
    def is_suffix(self) -> bool:
        alone = len(self.source) == 1 and not self.before and not self.after
        return alone and self.source[0][0] == ANY_STEM

    @property
    def kind(self) -> str:
        if self.is_stem:
            return "stems"
        if has_wildcard(self.source):
            return "suffixes" if self.is_suffix else "constructions"
        if self.before or self.after:
            return "contexts"
        return "collocations" if len(self.source) > 1 else "lexicon"

    def __str__(self) -> str:
        return f"{self.pattern} → {' '.join(self.target) or NOTHING}"


def is_wildcard(token: str) -> bool:
    return token[0] in _WILDCARDS


def has_wildcard(tokens: Tokens) -> bool:
    return not _WILDCARDS.isdisjoint(map(_first_letter, tokens))


def _is_stem(token: str) -> bool:
    return token.endswith(ANY_STEM) and is_word(token)


def is_plain(tokens: Iterable[str]) -> bool:
    """Whether the tokens mean themselves in a rule."""
    return not _RESERVED.search("".join(tokens))


def tokens_of(text: str) -> Tokens:
    tokens: list[str] = []
    for word in text.split():
        if GLUE in word or is_wildcard(word) or _is_stem(word):
            tokens.append(word)
        elif word != NOTHING:
            tokens += split_word(word)
    return tuple(tokens)


def source_tokens_of(text: str) -> Tokens:
    """A stop in a source always leans on the word before it."""
    return tuple(GLUE + token if _CLOSING.fullmatch(token) else token for token in tokens_of(text))


def _parse(cells: list[str], source_tokens: Callable[[str], Tokens], origin: str) -> Rule:
    parts = _PATTERN.fullmatch(cells[0])
    if not parts or len(cells) not in (2, 3) or not all(map(str.isdecimal, cells[2:])):
        raise ValueError(f"write a pattern, a tab and a translation, or {NOTHING} for none")
    before, source, after = (source_tokens(part) if part else () for part in parts.groups())
    rule = Rule(
        before, source, after, tokens_of(cells[1]), int(cells[2]) if cells[2:] else 0, origin
    )
    if not source:
        raise ValueError("the pattern has no word outside its brackets")
    wildcards = [sum(map(is_wildcard, side)) for side in (source, rule.target)]
    if not wildcards[1] <= wildcards[0] <= 1:
        raise ValueError(f"a pattern may have one {ANY_STEM}, and only then may its translation")
    if rule.is_suffix and (len(rule.target) != 1 or not wildcards[1]):
        raise ValueError("write a suffix rule as *old, a tab and *new")
    if any(map(_is_stem, (*before, *source, *after, *rule.target))) and not (
        len((*before, *source, *after)) == len(rule.target) == 1 and rule.is_stem
    ):
        raise ValueError("write a stem as old*, a tab and new*")
    return rule


def read_rules(path: Path, source_lang: str, letters: Conventions | None = None) -> list[Rule]:
    """`letters` says which signs are letters in each language."""
    letters = letters or Conventions()
    spellings = letters.source.to_model, letters.target.to_model
    language, rules = find_language(source_lang), []
    source_tokens = word_cache(lambda text: source_tokens_of(fold(text, language)))
    for number, cells in tracked([*typed_rows(path)], f"reading {path.name}"):
        try:
            cells[:2] = (spell(cell) for spell, cell in zip(spellings, cells, strict=False))
            origin = f"{path.name}:{number}"
            rules.append(_parse(list(map(normalize, cells)), source_tokens, origin))
        except ValueError as mend:
            raise UserError(f"{path}, line {number}: {mend}") from None
    return rules


def format_rule(rule: Rule) -> str:
    return f"{rule.pattern}\t{' '.join(rule.target) or NOTHING}" + f"\t{rule.count}" * bool(
        rule.count
    )


def write_rules(path: Path, heading: str, rules: Iterable[Rule]) -> None:
    write_lines(path, [*(f"# {line}" for line in heading.splitlines()), *map(format_rule, rules)])

"""What a corpus shows about how its two languages are written, and about what is copied."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any

import regex

from fairseq_lowres.encoding.orthography import Orthography
from fairseq_lowres.encoding.wordlists import STEM_LETTERS, WORD, common_stems, count_parts
from fairseq_lowres.text.numbers import DIGITS, in_digits, zero_of

QUOTES = '"“”„«»'
SYMBOLS = "=|*+<>^~\\_@#&%$/"
# A model does not learn what a symbol means, or when to write one, from fewer examples.
MIN_SYMBOL_COUNT = 20
# A kind of unknown word is copied if the targets copy this share of the rare words of that kind.
MIN_NAME_COPY_RATE = 0.3
MAX_SHORT_LETTERS = 4
# Below this share of the lines, a word that stands twice in a row is a fault.
MIN_REDUPLICATION_RATE = 0.004
MAX_SAMPLED_LINES = 50_000
_DOUBLED = regex.compile(r"(?<!\S)(\S+) \1(?!\S)")


def kind_of_name(word: str, first: bool, stems: Counter[str], own: int = 0) -> str:
    """Empty for a word that begins like a common one. `own` is its share in `stems`."""
    if word[0].isupper():
        return "" if stems[word.lower()[:STEM_LETTERS]] else "first" if first else "capital"
    caseless = word.lower() == word.upper()
    return "short" if caseless and len(word) <= MAX_SHORT_LETTERS and stems[word[:3]] <= own else ""


@dataclass
class Conventions:
    source: Orthography = field(default_factory=Orthography)
    target: Orthography = field(default_factory=Orthography)
    zero: str = ""  # of the digits that the targets use, if that is known
    quotes: str = ""  # the targets' opening and closing quotation mark, if they have any
    rare_symbols: str = ""  # in the targets
    capitalizes: bool = False  # whether a source usually starts with a capital
    reduplicates: bool = True  # whether the targets write a word twice in a row
    names: list[str] = field(default_factory=list)  # the kinds of unknown word that are copied
    number_words: dict[str, str] = field(default_factory=dict)  # what the targets write in digits

    @classmethod
    def learn(cls, sources: Sequence[str], targets: Sequence[str]) -> "Conventions":
        # What is rare is judged by the whole corpus, and what is usual by a sample.
        rare = "".join(sign for sign in SYMBOLS if _is_rare(sign, targets))
        step = len(sources) // MAX_SAMPLED_LINES + 1
        sources, targets = sources[::step], targets[::step]
        source, target = Orthography.learn(sources), Orthography.learn(targets)
        text = "\n".join(targets)
        zeros = Counter(map(zero_of, regex.findall(r"\d", text)))
        quotes = [
            Counter(regex.findall(pattern, text)).most_common(1)
            for pattern in (rf"(?<!\S)[{QUOTES}](?=\w)", rf"(?<=\S)[{QUOTES}](?!\w)")
        ]
        return cls(
            source,
            target,
            max(sorted(zeros), key=zeros.__getitem__, default="0" * (target.script == "Latin")),
            "".join(found[0][0] for found in quotes) if all(quotes) else "",
            rare,
            2 * sum(line.lstrip(f"{QUOTES}¿¡(")[:1].isupper() for line in sources) > len(sources),
            len(_DOUBLED.findall(text)) >= MIN_REDUPLICATION_RATE * len(targets),
            _copied_kinds(sources, targets) if source.script == target.script else [],
            _number_words(zip(sources, targets, strict=True)),
        )

    @classmethod
    def load(cls, settings: dict[str, Any]) -> "Conventions":
        sides: Any = {side: Orthography(**settings.get(side, {})) for side in ("source", "target")}
        return cls(**settings | sides)


def _is_rare(sign: str, lines: Sequence[str]) -> bool:
    return sum(map(methodcaller("count", sign), lines)) < MIN_SYMBOL_COUNT


def _copied_kinds(sources: Sequence[str], targets: Sequence[str]) -> list[str]:
    """Words that occur once stand in for those that never do."""
    forms = count_parts(sources, WORD.findall)
    stems, seen, copied = common_stems(forms), Counter[str](), Counter[str]()
    for source, target in zip(sources, targets, strict=True):
        for at, word in enumerate(WORD.findall(source)):
            if forms[word] == 1 and (word == word.lower() or word.lower() not in forms):
                seen[kind := kind_of_name(word, not at, stems, own=1)] += 1
                copied[kind] += bool(kind) and word in WORD.findall(target)
    return sorted(kind for kind in seen if copied[kind] >= MIN_NAME_COPY_RATE * seen[kind])


def _number_words(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The source words that mostly come with one number that only the target has."""
    uses: Counter[str] = Counter()
    together: Counter[tuple[str, str]] = Counter()
    for source, target in pairs:
        uses.update(words := set(WORD.findall(source.lower())))
        if numbers := DIGITS.findall(target):
            added = set(map(in_digits, numbers)) - set(map(in_digits, DIGITS.findall(source)))
            together.update((word, number) for word in words for number in added)
    return {
        word: number
        for (word, number), count in sorted(together.items())
        if count >= 3 and 2 * count > uses[word]
    }

"""Case is kept apart from the words: a model reads ordinary case, and the input's is put back."""

from collections.abc import Callable, Collection, Mapping

import regex

from fairseq_lowres.encoding.wordlists import STEM_LETTERS, WORD, starts_sentence

CAPITALS, TITLE, LOWER, QUOTED, ORDINARY = "capitals", "title", "lower", "quoted", ""
_OPENER = '["“„«‘]'
_OPENING_QUOTE = regex.compile(rf"(?<=\s{_OPENER})\p{{L}}")
# Title case may leave out the short words.
MAX_MINOR_LETTERS = 4


def find_case(text: str, forms: Callable[[], Mapping[str, str]]) -> str:
    """`forms` gives the usual form of each known word, by its lower case."""
    if text.lower() == text.upper():
        return ORDINARY
    every = WORD.findall(text)
    words = [word for word in every if word.lower() != word.upper()]
    if 2 * len(words) <= len(every):  # such as an acronym in a script without case
        return ORDINARY
    if words[0].islower():
        return LOWER

    def is_common(word: str) -> bool:
        return len(word) > 1 and forms().get(word.lower(), "" if forms() else "a").islower()

    small = [word for word in words if word[0].islower()]
    if text.isupper() and (len(words) > 2 or any(map(is_common, words))):
        return CAPITALS
    if all(len(word) <= MAX_MINOR_LETTERS for word in small) and len(words) > 2 * len(small):
        raised = sum(word[0].isupper() and is_common(word) for word in words[1:])
        if raised > len(small) and (forms() or len(words) > 3):
            return TITLE
    quoted = _OPENING_QUOTE.findall(text)
    return QUOTED if quoted and "".join(quoted).isupper() else ORDINARY


def in_ordinary_case(text: str, case: str, forms: Mapping[str, str], stems: Collection[str]) -> str:
    """An unknown word is taken for a name, unless it begins like a common one."""

    def recase(found: regex.Match[str]) -> str:
        word, start = found[0], starts_sentence(text, found.start())
        lower = word.lower()
        if case == TITLE and not word.istitle():
            return word
        if regex.match(r"(?r)\p{L}['’]", text, endpos=found.start()) or not forms:
            usual = lower
        else:
            usual = forms.get(lower) or (lower if lower[:STEM_LETTERS] in stems else word.title())
        return capitalized(usual) if start else usual

    return WORD.sub(recase, text)


def with_plain_quotes(text: str, forms: Mapping[str, str]) -> str:
    """A quotation's first word loses a capital that is not its own."""

    def lowered(found: regex.Match[str]) -> str:
        lower = found[0].lower()
        return lower if found[0].istitle() and forms.get(lower) == lower else found[0]

    return regex.sub(rf"(?<=\s{_OPENER}){WORD.pattern}", lowered, text)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def with_case(text: str, case: str, forms: Callable[[], Mapping[str, str]]) -> str:
    """A model's output in the case of its input. `forms` are the target's."""
    if case == CAPITALS:
        return text.upper()
    if case == TITLE:
        return regex.sub(r"(?<=(?:^|\s)\p{P}*)\p{Ll}", lambda found: found[0].upper(), text)
    if case == QUOTED:
        return _OPENING_QUOTE.sub(lambda found: found[0].upper(), text)
    first = WORD.search(text) if case == LOWER else None
    if first and first[0].istitle() and forms().get(first[0].lower(), "").islower():
        return text[: first.start()] + first[0].lower() + text[first.end() :]
    return text

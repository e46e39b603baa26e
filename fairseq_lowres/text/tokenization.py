"""Word tokens for scoring."""

from collections.abc import Callable
from functools import cache

import regex

from fairseq_lowres.text.languages import Language

# Marks belong to their word, as do an inner apostrophe and a separator between digits.
_TOKEN = regex.compile(
    r"(?:[\p{L}\p{M}\p{N}\u200c\u200d]|(?<=[\p{L}\p{M}])['’](?=\p{L})|(?<=\d)[.,:/](?=\d))+"
    r"|(?=\S)\X"
)


@cache
def _tokenizer_13a() -> Callable[[str], str]:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return Tokenizer13a()


def tokenize(text: str, language: Language) -> list[str]:
    if language.tokenizer == "13a":
        return _tokenizer_13a()(text).split()
    return _TOKEN.findall(text)

"""Word tokens for scoring."""

import regex

from fairseq_lowres.text.languages import Language

# Marks belong to their word, as do an inner apostrophe and a separator between digits.
_TOKEN = regex.compile(
    r"(?:[\p{L}\p{M}\p{N}\u200c\u200d]|(?<=[\p{L}\p{M}])['’](?=\p{L})|(?<=\d)[.,:/](?=\d))+"
    r"|(?=\S)\X"
)


def tokenize(text: str, language: Language) -> list[str]:
    if language.tokenizer == "13a":
        from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

        return Tokenizer13a()(text).split()
    return _TOKEN.findall(text)

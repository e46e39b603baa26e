"""A CRF tagger, so that a factored model can translate untagged text."""

import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pycrfsuite
import regex

from fairseq_lowres.caches import word_cache
from fairseq_lowres.corpus.records import Sentence
from fairseq_lowres.errors import UserError
from fairseq_lowres.text.languages import LANGUAGES, Language
from fairseq_lowres.text.normalization import fold

# Bounds the training time on large corpora.
MAX_TRAINING_WORDS = 200_000
_PUNCTUATION_AROUND = regex.compile(r"\p{P}*+(.*?)(\p{P}*)", regex.DOTALL)
# A treebank does not say its language, and must be read like the text that is tagged later.
_ANY_LANGUAGE = Language(
    "", "", variants=tuple(dict.fromkeys(pair for row in LANGUAGES for pair in row.variants))
)


@word_cache
def _cut(word: str) -> tuple[str, str]:
    """A word without its punctuation, and the punctuation that ends it."""
    word = fold(word, _ANY_LANGUAGE) or word
    core, closing = _PUNCTUATION_AROUND.fullmatch(word).groups()  # type: ignore[union-attr]
    return core or word, closing


def core_of(word: str) -> str:
    return _cut(word)[0]


@word_cache
def _describe(text: str) -> tuple[list[str], list[str], list[str]]:
    """A word's features as seen from itself, from the next word and from the one before."""
    core = core_of(text)
    word = core.lower()
    # Or a word of one letter would be taken for punctuation.
    length = min(len(word), 10) if any(map(str.isalnum, word)) else 0
    own = ["bias", f"word={word}", f"length={length}"]
    own += [f"suffix={word[-size:]}" for size in range(1, min(len(word), 7))]
    own += [f"prefix={word[:size]}" for size in range(1, min(len(word), 5))]
    shapes = {"digit": core[0].isdigit(), "capital": core[0].isupper()}
    own += [shape for shape, present in shapes.items() if present]
    context = [f"word={word}", f"suffix={word[-3:]}"]
    return own, [f"-{feature}" for feature in context], [f"+{feature}" for feature in context]


def _features(words: Sequence[str]) -> list[list[str]]:
    """The same whether punctuation stands alone, as in a treebank, or not, as in raw text."""
    features = []
    for at, word in enumerate(words):
        before = _cut(words[at - 1])[1] or words[at - 1] if at else ""
        after = _cut(word)[1] or (words[at + 1] if at + 1 < len(words) else "")
        left = _describe(before)[1] if before else ["first"]
        features.append(_describe(word)[0] + left + (_describe(after)[2] if after else ["last"]))
    return features


class Tagger:
    """Predicts one factor."""

    file_ending = "crfsuite"

    def __init__(self, model: bytes) -> None:
        self.model = model  # CRFsuite reads from this buffer without copying it
        self._crf = pycrfsuite.Tagger()
        self._crf.open_inmemory(model)

    @classmethod
    def learn(cls, sentences: Sequence[Sentence], factor: int) -> "Tagger":
        trainer = pycrfsuite.Trainer("lbfgs", {"c1": 0.05, "c2": 0.01, "max_iterations": 50}, False)
        words = 0
        for sentence in random.Random(0).sample(sentences, len(sentences)):
            trainer.append(
                _features([word.text for word in sentence]),
                [word.tags[factor] for word in sentence],
            )
            words += len(sentence)
            if words >= MAX_TRAINING_WORDS:
                break
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            trainer.train(str(path))
            model = path.read_bytes()
        # CRFsuite ignores a failed write. The header holds the size that it meant to write.
        if len(model) < 8 or int.from_bytes(model[4:8], "little") != len(model):
            raise UserError(f"{tempfile.gettempdir()} is full; make room, and run this again")
        return cls(model)

    def tag(self, words: Sequence[str]) -> list[str]:
        return self._crf.tag(_features(words))

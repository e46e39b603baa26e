"""A CRF tagger, so that a factored model can translate untagged text."""

import random
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pycrfsuite
import regex

from fairseq_lowres.corpus.records import Sentence

# Bounds the training time on large corpora.
MAX_TRAINING_WORDS = 200_000
_OUTER_PUNCTUATION = regex.compile(r"^\p{P}+|\p{P}+$")


@lru_cache(maxsize=2**16)
def _describe(text: str) -> tuple[list[str], list[str], list[str]]:
    """A word's features as seen from itself, from the next word and from the one before."""
    # Raw text has its punctuation attached, whether or not the tagged text did.
    core = _OUTER_PUNCTUATION.sub("", text) or text
    word = core.lower()
    own = ["bias", f"word={word}", f"length={min(len(word), 10)}"]
    own += [f"suffix={word[-size:]}" for size in range(1, min(len(word), 7))]
    own += [f"prefix={word[:size]}" for size in range(1, min(len(word), 5))]
    shapes = {"digit": core[0].isdigit(), "capital": core[0].isupper(), "cut": core[-1] != text[-1]}
    own += [shape for shape, present in shapes.items() if present]
    context = [f"word={word}", f"suffix={word[-3:]}"]
    return own, [f"-{feature}" for feature in context], [f"+{feature}" for feature in context]


def _features(words: Sequence[str]) -> list[list[str]]:
    described = [([], ["first"], []), *map(_describe, words), ([], [], ["last"])]
    return [
        described[at][0] + described[at - 1][1] + described[at + 1][2]
        for at in range(1, len(words) + 1)
    ]


class Tagger:
    """Predicts one factor."""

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
            return cls(path.read_bytes())

    def tag(self, words: Sequence[str]) -> list[str]:
        return self._crf.tag(_features(words))

"""Named factors, each with what tags raw text for it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairseq_lowres.corpus.records import Sentence, shared_word
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.classes import WordClasses
from fairseq_lowres.factors.tagger import Tagger

# A CRF's time grows with the square of this.
MAX_TAGS = 1000


@dataclass
class Factor:
    name: str
    tags: list[str]
    tagger: Tagger | WordClasses


def learn_factors(sentences: Sequence[Sentence], names: Sequence[str]) -> list[Factor]:
    factors = []
    for index, name in enumerate(names):
        tags = tags_in(sentences, index)
        if len(tags) > MAX_TAGS:
            raise UserError(
                f"the factor {name} has {len(tags):,} tags, such as {tags[-1]!r}, and the limit is "
                f"{MAX_TAGS:,}; write the tag before its word, as in NN|word, or use fewer tags"
            )
        factors.append(Factor(name, tags, Tagger.learn(sentences, index)))
    return factors


def tags_in(sentences: Sequence[Sentence], factor: int) -> list[str]:
    return sorted({word.tags[factor] for sentence in sentences for word in sentence})


def apply_factors(factors: Sequence[Factor], sentence: Sentence) -> Sentence:
    words = [word.text for word in sentence]
    columns = [factor.tagger.tag(words) for factor in factors]
    return list(map(shared_word, words, zip(*columns, strict=True)))


def shuffle_tags(sentences: Sequence[Sentence]) -> list[Sentence]:
    """A control: the tags keep their frequencies and lose their meaning."""
    tags = [word.tags for sentence in sentences for word in sentence]
    random.Random(0).shuffle(tags)
    return [[shared_word(word.text, tags.pop()) for word in sentence] for sentence in sentences]


def save_factors(factors: Sequence[Factor], folder: Path) -> dict[str, list[str]]:
    """Returns what `load_factors` needs."""
    for index, factor in enumerate(factors):
        (folder / f"tagger{index}.{factor.tagger.file_ending}").write_bytes(factor.tagger.model)
    return {factor.name: factor.tags for factor in factors}


def load_factors(folder: Path, tags: dict[str, list[str]]) -> list[Factor]:
    def tagger(index: int) -> Tagger | WordClasses:
        induced = (folder / f"tagger{index}.{WordClasses.file_ending}").exists()
        kind = WordClasses if induced else Tagger
        return kind((folder / f"tagger{index}.{kind.file_ending}").read_bytes())

    return [Factor(name, known, tagger(index)) for index, (name, known) in enumerate(tags.items())]
